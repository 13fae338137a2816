#include "program/runtime/thread_life.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/wire/digits.h"
#include "program/runtime/caller.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sampler.h"
#include "program/runtime/safe/symbols.h"
#include "program/runtime/status.h"
#include "program/runtime/waits/touches.h"

/* Room above our frame for those of libc that call a start routine. */
#define ROOT_FRAMES_SIZE 2048
/* The sanitizers take the last round of destructors for themselves. */
#define END_ROUNDS (PTHREAD_DESTRUCTOR_ITERATIONS - 1)
/* The kernel keeps at least this much free below the first thread's stack. */
#define FIRST_STACK_GAP (128u << 20)
#define SLOW_START 250 /* microseconds */

static uintptr_t first_stack_top;

static void report_own_totals(const struct thread *thread)
{
    struct record_accounting totals = thread_own_totals();
    report_totals(thread->tid, &totals);
}

void thread_report_last_state(const struct thread *thread)
{
    char name[16] = "";
    if (!thread->has_chosen_name && SYSTEM_CALL(prctl, PR_GET_NAME, name) == 0)
        report_text(RECORD_THREAD_NAME, thread->tid, name);
    report_own_totals(thread);
}

/* Only the kernel knows whether one that stands still outside the hooks is asleep or starving. */
void thread_report_other(const struct thread *thread)
{
    int32_t tid = thread->tid;
    uint64_t earlier = thread_run_time(tid);
    struct record_accounting totals = {
        .run_time = thread_run_time(tid), .sleeps = WIRE_UNKNOWN, .cpu = -1};
    totals.run_state = totals.run_time != earlier ? WIRE_RUNNABLE
                       : thread->calls.is_in_call ? WIRE_ASLEEP
                                                  : WIRE_OFF_CPU;
    totals.header.ticks = link_ticks();
    report_totals(tid, &totals);
}

static void end_thread(void *record)
{
    struct thread *thread = record;
    if (thread != thread_locals.thread || !thread->tid)
        return; /* from before a fork */
    /* Other destructors may still run the program's code. */
    if (++thread->end_rounds < END_ROUNDS) {
        thread_postpone_end(thread);
        return;
    }
    thread_locals.has_ended = true;
    thread_stop_waiting(thread);
    thread_scratch(0);
    if (may_call_kernel()) {
        sampler_leave(thread);
        if (link_current())
            thread_report_last_state(thread);
    }
    touch_report_end(MEDIUM_THREAD_END, (uintptr_t)pthread_self(), ROLE_GIVE);
    report_value(RECORD_THREAD_END, thread->tid, 0);
    thread_locals.thread = NULL;
    thread_release(thread);
}

void thread_life_init(char *const *arguments)
{
    first_stack_top = (uintptr_t)arguments;
    threads_init(end_thread);
}

struct thread *thread_self(void)
{
    bool is_new = !thread_locals.thread;
    struct thread *thread = thread_claim();
    if (!thread || !is_new)
        return thread;
    /* No hook saw its birth, and it may end before the recorder finds it. */
    if (link_current()) {
        struct record_start start = {.age = thread_run_time(0), .birth_ticks = link_ticks()};
        SYSTEM_CALL(prctl, PR_GET_NAME, start.name);
        report_start(RECORD_THREAD_START, thread->tid, &start);
    }
    sampler_enter(thread);
    return thread;
}

static size_t planned_stack_size(const pthread_attr_t *attributes)
{
    size_t size = 0;
    pthread_attr_t defaults;
    if (attributes) {
        pthread_attr_getstacksize(attributes, &size);
    } else if (pthread_attr_init(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &size);
        pthread_attr_destroy(&defaults);
    }
    return size;
}

struct thread *thread_prepare(const pthread_attr_t *attributes, void *(*routine)(void *),
                              void *argument)
{
    const struct thread *creator =
        link_state() != WIRE_ENDED && may_call_kernel() ? thread_self() : NULL;
    struct thread *thread = creator ? thread_take() : NULL;
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
        thread->stack_size = planned_stack_size(attributes);
        thread->start =
            (struct record_start){.birth_ticks = link_ticks(), .parent_tid = creator->tid};
    }
    return thread;
}

/* glibc keeps a thread's descriptor at the top of its stack, above its thread-local storage. */
static void note_new_stack(struct thread *thread, uintptr_t frame)
{
    uintptr_t top = (uintptr_t)pthread_self();
    if (top > frame && top - frame < thread->stack_size) {
        thread->stack_low = top - thread->stack_size + SMALL_PAGE;
        thread->stack_high = smaller(top, frame + ROOT_FRAMES_SIZE);
    }
}

static __attribute__((noinline)) void begin_thread(struct thread *thread)
{
    note_new_stack(thread, (uintptr_t)__builtin_frame_address(0));
    thread_bind(thread);
    SYSTEM_CALL(prctl, PR_GET_NAME, thread->start.name);
    report_start(RECORD_THREAD_START, thread->tid, &thread->start);
    /* Or its wait for a first CPU could not be told from later ones. */
    if (link_current() && link_ticks() - thread->start.birth_ticks > ticks_in(SLOW_START))
        report_own_totals(thread);
    sampler_enter(thread);
}

void *thread_run(void *prepared)
{
    struct thread *thread = prepared;
    begin_thread(thread);
    return thread->routine(thread->argument);
}

bool thread_life_is_alone(void)
{
    const char *flag = symbol_find("__libc_single_threaded"); /* from glibc 2.32 */
    if (flag)
        return *flag;
    /* The directory has two links of its own, and one for each thread. */
    struct stat tasks = {0};
    SYSTEM_CALL(newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0);
    return tasks.st_nlink == 3;
}

void thread_life_find_existing(void)
{
    long directory = SYSTEM_CALL(openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[1024] = "";
    for (long size; (size = SYSTEM_CALL(getdents64, directory, entries, sizeof entries)) > 0;) {
        const struct dirent64 *entry;
        for (long at = 0; at < size; at += entry->d_reclen) {
            entry = (const void *)(entries + at);
            const char *name = entry->d_name;
            int32_t tid = take_number(&name, 10);
            /* /proc may be that of another pid namespace. */
            struct thread *thread =
                tid && thread_run_time(tid) != WIRE_UNKNOWN ? thread_find_or_add(tid) : NULL;
            struct status status;
            if (thread)
                thread->masked_signals = status_read(tid, &status)
                                             ? status.blocked_signals | thread->hidden_signals
                                             : UINT64_MAX;
        }
    }
    SYSTEM_CALL(close, directory);
}

void thread_learn_stack(struct thread *thread)
{
    KEEP_ERRNO;
    if (thread->stack_high || is_sandboxed)
        return;
    struct rlimit limit = {0};
    SYSTEM_CALL(prlimit64, 0, RLIMIT_STACK, 0, &limit);
    /* The kernel puts these bytes above the lists of arguments and variables. */
    uintptr_t end = getauxval(AT_RANDOM), size = smaller(limit.rlim_cur, FIRST_STACK_GAP);
    void *low;
    pthread_attr_t attributes;
    if (end - (uintptr_t)__builtin_frame_address(0) < size / 2) {
        /* Asking libc about the first thread makes it parse /proc/self/maps. */
        thread->stack_low = end - size / 2;
        thread->stack_high = first_stack_top ?: end;
    } else if (thread->tid != SYSTEM_CALL(getpid) &&
               pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
        thread->stack_low = (uintptr_t)low;
        thread->stack_high = (uintptr_t)low + size;
    }
}
