#include "record/rings/errands.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/proc/proc.h"
#include "common/wire/arena.h"
#include "common/wire/records.h"
#include "record/rings/image.h"

#define STACK_SIZE (256u << 10)

struct errand_runner {
    struct arena_header *header; /* a mapping of its own, which never moves */
    struct census *census;
    pthread_t thread;
    atomic_bool should_stop;
};

static void answer(struct errand *errand, struct census *census)
{
    uint64_t answers[2] = {WIRE_UNKNOWN, WIRE_UNKNOWN};
    char text[PROC_TEXT_SIZE];
    if (errand->kind == ERRAND_OBSTACLE) {
        g_snprintf(text, sizeof text, "/proc/%d/root%.*s", errand->pid, ERRAND_PATH_SIZE,
                   errand->path);
        answers[0] = image_obstacle(text);
    } else if (errand->kind == ERRAND_PEAK_MEMORY) {
        if (proc_read(text, sizeof text, "/proc/%d/status", errand->pid) > 0)
            proc_number(text, "VmHWM:", &answers[0]);
    } else if (errand->kind == ERRAND_CENSUS || errand->kind == ERRAND_CENSUS_OF_REGIONS) {
        if (census)
            census_take(census, errand->pid, errand->kind == ERRAND_CENSUS_OF_REGIONS);
    } else if (proc_read(text, sizeof text, "/proc/%d/io", errand->pid) > 0 &&
               proc_number(text, "wchar:", &answers[1])) {
        proc_number(text, "rchar:", &answers[0]);
    }
    errand->answers[0] = answers[0];
    errand->answers[1] = answers[1];
}

static void *run(void *context)
{
    struct errand_runner *runner = context;
    struct errands *errands = &runner->header->errands;
    for (uint32_t heard = 0; !runner->should_stop;) {
        syscall(SYS_futex, &errands->bell, FUTEX_WAIT, heard, NULL);
        heard = errands->bell;
        errands->is_deaf = false;
        for (struct errand *errand = errands->desks; errand < errands->desks + ERRAND_DESKS;
             errand++) {
            uint32_t ticket = errand->asked;
            if (ticket == errand->answered)
                continue;
            answer(errand, runner->census);
            errand->answered = ticket;
            syscall(SYS_futex, &errand->answered, FUTEX_WAKE, INT32_MAX);
        }
    }
    return NULL;
}

struct errand_runner *errand_runner_start(int arena_file, struct census *census)
{
    struct errand_runner *runner = g_new0(struct errand_runner, 1);
    runner->census = census;
    runner->header =
        mmap(NULL, ARENA_HEADER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, arena_file, 0);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    bool has_started =
        runner->header != MAP_FAILED && pthread_create(&runner->thread, &small, run, runner) == 0;
    pthread_attr_destroy(&small);
    if (has_started)
        return runner;
    munmap(runner->header, ARENA_HEADER_SIZE);
    g_free(runner);
    return NULL;
}

void errand_runner_stop(struct errand_runner *runner)
{
    runner->should_stop = true;
    runner->header->errands.bell++;
    syscall(SYS_futex, &runner->header->errands.bell, FUTEX_WAKE, INT32_MAX);
    pthread_join(runner->thread, NULL);
    munmap(runner->header, ARENA_HEADER_SIZE);
    g_free(runner);
}
