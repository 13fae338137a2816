// What deadlocks or crashes an unwinder in a signal handler, all at once: storms PLUGIN
#include <dlfcn.h>
#include <execinfo.h>
#include <stdexcept>
#include <thread>
#include <vector>

#include "check.h"

static const char *plugin;

static void load()
{
    void *handle = dlopen(plugin, RTLD_NOW);
    CHECK(handle && dlclose(handle) == 0);
}

static void unwind()
{
    void *frames[16];
    try {
        throw std::runtime_error("thrown");
    } catch (const std::exception &) {
        CHECK(backtrace(frames, 16) > 1);
    }
}

static void allocate()
{
    std::vector<std::vector<char>> blocks;
    for (size_t size = 1; size < 300000; size *= 3)
        blocks.emplace_back(size);
}

static void make_thread()
{
    std::thread(allocate).join();
}

static void make_process()
{
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    CHECK(wait_for(child) == 7 << 8);
}

static void repeat(void (*step)())
{
    for (double end = wall_ms() + 300; wall_ms() < end;)
        step();
}

int main(int argc, char **argv)
{
    plugin = argv[argc - 1];
    std::vector<std::thread> threads;
    for (auto step : {load, unwind, allocate, make_thread, make_process})
        threads.emplace_back(repeat, step);
    for (auto &thread : threads)
        thread.join();
    sampled_work();
    puts("weathered");
}
