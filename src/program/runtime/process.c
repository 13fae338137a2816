#include "program/runtime/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/wire/environment.h"
#include "common/wire/own_calls.h"
#include "program/runtime/arenas.h"
#include "program/runtime/callbacks.h"
#include "program/runtime/caller.h"
#include "program/runtime/environ.h"
#include "program/runtime/errands.h"
#include "program/runtime/files/files.h"
#include "program/runtime/heap/heap.h"
#include "program/runtime/ids.h"
#include "program/runtime/languages/languages.h"
#include "program/runtime/names.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/safe/sample.h"
#include "program/runtime/safe/sampler.h"
#include "program/runtime/safe/signal_stack.h"
#include "program/runtime/safe/timer.h"
#include "program/runtime/sockets.h"
#include "program/runtime/thread_life.h"
#include "program/runtime/waits/descriptors.h"
#include "program/runtime/waits/touches.h"
#include "program/runtime/waits/waiting.h"

int __cxa_atexit(void (*handler)(void *), void *argument, void *object);

/* In KiB: a process that is known to have stayed below this is not worth an errand. */
#define SMALL_PEAK (8 << 10)

static struct process_entry entry;
static atomic_bool has_exited, has_session;
static uint64_t inherited_peak; /* in KiB: getrusage() starts from the image before */
static bool has_run_destructors, exit_awaits_destructors;

/* What the forking thread knew of itself, which its child can no longer look up. */
static __thread struct {
    uint64_t ticks, hidden_signals;
    uintptr_t stack_low, stack_high;
    int32_t pid, tid;
} forking __attribute__((tls_model("initial-exec")));

const uint32_t *process_gate(void)
{
    static const uint32_t closed;
    if (!membership.header)
        membership.header = memory_map(NULL, ARENA_HEADER_SIZE);
    return membership.header ? (const uint32_t *)&membership.header->gate : &closed;
}

bool process_owns_recorder(void)
{
    const struct link *link = link_current();
    return link && (membership.session.flags & SESSION_FROM_LIBRARY) &&
           membership.session.recorder.root_pid == link->name.pid;
}

bool process_has_session(void)
{
    return has_session && membership.header->state != WIRE_ENDED;
}

const char *process_preload_path(void)
{
    return entry.preload_path;
}

static int begin_modules(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)first, (void)size, (void)unused;
    modules_begin(&(struct module_roots){getauxval(AT_PHDR), getauxval(AT_PHNUM),
                                         (const char *)getauxval(AT_EXECFN),
                                         getauxval(AT_SYSINFO_EHDR)});
    return true;
}

/* Under Yama only an ancestor may read a sleeping thread's stack, unless the process allows it. */
static void admit_recorder(void)
{
    if (membership.session.flags & SESSION_FROM_LIBRARY)
        SYSTEM_CALL(prctl, PR_SET_PTRACER, membership.session.recorder.pid);
}

static bool wants_timers(void)
{
    return membership.session.timer_interval &&
           (stack_has_notes() || !(membership.session.flags & SESSION_TIMES_ONLY_SCRIPTS));
}

static void start_sampling(uint64_t caught_signals)
{
    if (!wants_timers())
        report_sampler(OBSTACLE_NONE);
    else if (modules_program_is_go())
        report_sampler(OBSTACLE_GO);
    else
        sampler_start(caught_signals);
}

void process_look_for_interpreter(uintptr_t code)
{
    KEEP_ERRNO;
    bool wanted_timers = wants_timers();
    if (code)
        languages_notice_caller(code);
    else
        languages_prepare_thread();
    if (!wanted_timers && wants_timers())
        start_sampling(UINT64_MAX);
}

void process_isolate(void)
{
    if (!link_is_own())
        return;
    modules_report_new(false); /* while their files and /proc are within reach */
    if (arenas_move())
        return;
    report_sampler(OBSTACLE_NO_ARENA);
    sampler_stop();
    link_abandon();
}

void process_prepare_fork(void)
{
    KEEP_ERRNO;
    const struct link *link = link_current();
    const struct thread *thread = link ? thread_self() : thread_locals.thread;
    forking.hidden_signals = may_call_kernel() ? sampler_hidden_signals(thread) : 0;
    forking.stack_low = thread ? thread->stack_low : 0;
    forking.stack_high = thread ? thread->stack_high : 0;
    forking.tid = thread ? thread->tid : 0;
    forking.pid = link && link_state() != WIRE_ENDED ? link->name.pid : 0;
    forking.ticks = link_ticks();
    if (forking.pid)
        membership.header->members++;
    modules_report_new(false);
}

static bool join_as_child(struct link *inherited, bool is_isolated)
{
    if (!forking.pid || !may_call_kernel())
        return false;
    /* The first process of a new pid namespace has no parent there. */
    if (SYSTEM_CALL(getppid) == 0)
        membership.is_nested = true;
    /* The kernel has wiped it, unless it is too old to, or an emulator. */
    return link_open(-1,
                     inherited && !__atomic_exchange_n(&inherited->name.pid, 0, __ATOMIC_RELAXED)
                         ? inherited
                         : NULL) &&
           (!is_isolated || arenas_move());
}

void process_continue_in_child(bool is_isolated)
{
    KEEP_ERRNO;
    struct link *inherited = atomic_exchange(&membership.link, NULL);
    has_exited = false;
    inherited_peak = 0;
    memory_reset_after_fork();
    waiting_reset_after_fork();
    control_lock_reset_after_fork();
    threads_reset_after_fork();
    modules_reset_after_fork();
    names_reset_after_fork();
    ids_reset();
    struct thread *thread = join_as_child(inherited, is_isolated) ? thread_claim() : NULL;
    relay_continue_in_child();
    if (!thread) {
        link_abandon();
        sampler_stop();
        if (forking.hidden_signals)
            signal_mask_change(SIG_BLOCK, forking.hidden_signals);
        return;
    }
    thread->hidden_signals = forking.hidden_signals;
    thread->stack_low = forking.stack_low;
    thread->stack_high = forking.stack_high;
    struct record_start start = {
        .birth_ticks = forking.ticks, .parent_pid = forking.pid, .parent_tid = forking.tid};
    report_start(RECORD_PROCESS_START, thread->tid, &start);
    admit_recorder();
    heap_continue_in_child();
    files_reset_after_fork();
    sampler_enter(thread);
}

static void continue_after_fork(void)
{
    process_continue_in_child(false);
}

static uint64_t peak_of_any_image(void)
{
    struct rusage usage = {0};
    SYSTEM_CALL(getrusage, RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void report_peak_memory(void)
{
    uint64_t peak[2] = {peak_of_any_image()};
    if (peak[0] <= inherited_peak && inherited_peak < SMALL_PEAK)
        return;
    if (peak[0] <= inherited_peak)
        errand_run(ERRAND_PEAK_MEMORY, NULL, peak);
    if (peak[0] != WIRE_UNKNOWN)
        report_value(RECORD_PEAK_MEMORY, link_pid(), (int64_t)peak[0] << 10);
}

static void report_end(int wait_status)
{
    SHIELDED;
    modules_report_last();
    descriptors_report_closing(0, UINT_MAX);
    const struct thread *self = thread_claim();
    for (struct thread *thread = NULL; (thread = thread_next(thread));) {
        if (thread != self && link_state() != WIRE_ENDED)
            thread_report_other(thread);
    }
    if (self)
        thread_report_last_state(self);
    report_value(RECORD_EXIT, link_pid(), wait_status);
}

static void end_process(int wait_status)
{
    if (!link_is_own() || atomic_exchange(&has_exited, true))
        return;
    files_report_kernel_count();
    report_peak_memory();
    if (membership.session.allocation_interval || membership.session.flags & SESSION_FOLLOWS_FILES)
        errand_run(heap_has_regions() ? ERRAND_CENSUS_OF_REGIONS : ERRAND_CENSUS, NULL,
                   (uint64_t[2]){0});
    if (thread_locals.thread && thread_locals.thread->tid != link_pid())
        touch_report_end(MEDIUM_PROCESS_END, 0, ROLE_GIVE);
    report_end(wait_status);
    if (process_owns_recorder()) {
        static struct reply_message reply BULKY; /* the stack may be a signal handler's */
        if (sockets_request(COMMAND_EXIT, NULL, &reply) < 0 && reply.text[0])
            complain(reply.text);
    }
}

void process_exit(int exit_code)
{
    end_process((exit_code & 0xff) << 8);
}

static void finish(int wait_status)
{
    bool is_linked = !entry.is_preloaded;
    exit_awaits_destructors = is_linked && !has_run_destructors;
    if (exit_awaits_destructors)
        return;
    if (link_state() != WIRE_ENDED && callbacks_were_added() && control_try_lock()) {
        callbacks_reach(link_state());
        if (link_state() != WIRE_STOPPED)
            callbacks_tell(SETAE_EXITING);
        control_unlock();
    }
    end_process(wait_status);
}

static void handle_exit(int exit_code, void *unused)
{
    (void)unused;
    finish((exit_code & 0xff) << 8);
}

static void handle_exit_without_code(void *unused)
{
    (void)unused;
    finish(-1);
}

static void add_exit_handler(void)
{
    if (on_exit(handle_exit, NULL) != 0) /* musl has none */
        __cxa_atexit(handle_exit_without_code, NULL, NULL);
}

/*
 * Linked statically or opened late, the library registers its exit handler after libc has
 * registered the destructors, and so is called before them. A handler added now comes after all.
 */
static __attribute__((destructor)) void note_destructors(void)
{
    has_run_destructors = true;
    if (exit_awaits_destructors)
        add_exit_handler();
}

static int join(const struct status *status)
{
    membership.uses_counter = membership.session.flags & SESSION_USES_COUNTER;
    filter_forbid(membership.session.lethal_calls);
    timers_learn_limit(status->queued_signals, status->signal_limit);
    int result = arenas_join_common(status) ? 0 : arenas_join_own();
    if (result < 0)
        return result;
    has_session = true;
    admit_recorder();
    struct thread *thread = thread_claim();
    if (thread)
        thread_learn_stack(thread);
    return 0;
}

static void describe(void)
{
    /* Only for the loader's lock, which it holds during the call. */
    dl_iterate_phdr(begin_modules, NULL);
    languages_join();
    entry.install_hooks();
}

static void sample(const struct status *status)
{
    if (status->threads != 1 && membership.session.timer_interval)
        thread_life_find_existing();
    start_sampling(status->threads == 1 ? status->caught_signals : UINT64_MAX);
    files_start(status->size);
    heap_start(membership.session.allocation_interval && modules_program_is_go());
    /* Last, because until now the recorder has taken its names from /proc. */
    names_report_all();
}

static void join_as_new_image(const struct status *status)
{
    int result = join(status);
    struct image_facts image = {(const char *)getauxval(AT_EXECFN), entry.arguments};
    if (result < 0) {
        if (result != -ESRCH)
            sockets_tell_absence(&image);
        return;
    }
    inherited_peak = peak_of_any_image();
    if (status->caught_signals || status->threads != 1)
        shield_raise();
    else
        shield_assume();
    /* Whoever started it may have been unable to say so. A repeat does no harm. */
    struct record_start start = {.age = thread_run_time(0), .parent_pid = SYSTEM_CALL(getppid)};
    start.birth_ticks = link_ticks();
    report_start(RECORD_PROCESS_START, link_pid(), &start);
    image.ticks = link_ticks();
    report_image(RECORD_IMAGE, link_pid(), &image);
    describe();
    shield_lower();
    sample(status);
}

/*
 * A filter that neither the recorder nor a hook has seen may kill for any call. Valgrind objects to
 * the runtime's ways of reading memory, and shows it only its own signals and mappings.
 */
static bool may_enter(struct status *status)
{
    const struct session *session = &membership.session;
    if (strstr(environ_get("LD_PRELOAD") ?: "", "/vgpreload_core-") ||
        session->lethal_calls & ((1u << LEAST_OWN_CALLS) - 1))
        return false;
    return status_read(0, status)
               ? status->filters <= session->filters + session->mild_filters
               : session->vouched_for == program_digest((const char *)getauxval(AT_EXECFN) ?: "");
}

bool process_init(const struct process_entry *given)
{
    KEEP_ERRNO;
    entry = *given;
    thread_life_init(entry.arguments);
    pthread_atfork(process_prepare_fork, NULL, continue_after_fork);
    add_exit_handler();
    const char *hidden = environ_get(HIDDEN_SESSION_VARIABLE);
    const char *text = hidden ?: environ_get(SESSION_VARIABLE);
    struct session session;
    bool is_named = text && session_parse(text, &session);
    if (hidden)
        environ_change(
            &(struct environment_change){.removes_session = true, .removes_preload = true});
    if (!is_named)
        return false;
    membership.session = session;
    struct status status;
    if (may_enter(&status))
        join_as_new_image(&status);
    else
        filter_forbid_all();
    /* A child that outlives a library's recording has its variables, and would replace its file. */
    return has_session || !may_call_kernel() || (session.flags & SESSION_FROM_LIBRARY);
}

int process_join_own(const char *welcome)
{
    struct session session;
    if (!session_parse(welcome, &session))
        return -EPROTO;
    membership.session = session;
    struct status status;
    status_read(0, &status);
    int result = join(&status);
    if (result < 0)
        return result;
    const char *path = strchr(welcome, ' ');
    if (!entry.preload_path && path && path[1])
        entry.preload_path = strdup(path + 1);
    static char session_entry[sizeof SESSION_VARIABLE + SESSION_TEXT_SIZE] BULKY;
    session_format(&session, stpcpy(session_entry, SESSION_VARIABLE "="));
    environ_change(&(struct environment_change){.session_entry = session_entry});
    describe();
    sample(&status);
    return 0;
}

void process_leave(void)
{
    has_session = false;
    sampler_stop();
    link_abandon();
}
