#include "program/runtime/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/wire/environment.h"
#include "program/runtime/callbacks.h"
#include "program/runtime/caller.h"
#include "program/runtime/environ.h"
#include "program/runtime/files/files.h"
#include "program/runtime/heap/heap.h"
#include "program/runtime/ids.h"
#include "program/runtime/languages.h"
#include "program/runtime/names.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/safe/sampler.h"
#include "program/runtime/safe/signal_stack.h"
#include "program/runtime/sockets.h"
#include "program/runtime/thread_life.h"
#include "program/runtime/waits/descriptors.h"

static struct process_entry entry;
static char session_entry[sizeof SESSION_VARIABLE + SESSION_TEXT_SIZE];
static char hidden_session_entry[sizeof HIDDEN_SESSION_VARIABLE + SESSION_TEXT_SIZE];
static atomic_bool has_exited, has_session;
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
        membership.header = memory_map(NULL, ARENA_UNIT);
    return membership.header ? (const uint32_t *)&membership.header->gate : &closed;
}

bool process_owns_recorder(void)
{
    const struct link *link = link_current();
    return link && (membership.session.flags & SESSION_FROM_LIBRARY) &&
           membership.session.recorder.root_pid == link->pid;
}

const char *process_hidden_session(void)
{
    return has_session && membership.header->state != WIRE_ENDED ? hidden_session_entry : NULL;
}

const char *process_preload_path(void)
{
    return entry.preload_path;
}

static int report_modules_once(struct dl_phdr_info *first, size_t size, void *roots)
{
    (void)first, (void)size;
    modules_report_all(roots, true);
    return true;
}

static struct module_roots find_roots(void)
{
    return (struct module_roots){getauxval(AT_PHDR), getauxval(AT_PHNUM),
                                 (const char *)getauxval(AT_EXECFN), getauxval(AT_SYSINFO_EHDR)};
}

/* Under Yama only an ancestor may read a sleeping thread's stack, unless the process allows it. */
static void admit_recorder(void)
{
    if (membership.session.flags & SESSION_FROM_LIBRARY)
        SYSTEM_CALL(prctl, PR_SET_PTRACER, membership.session.recorder.pid);
}

static void start_sampling(const struct module_roots *roots)
{
    entry.install_hooks();
    if (!membership.session.timer_interval || !languages_allow_timers()) {
        report_sampler(OBSTACLE_NONE);
    } else if (modules_program_is_go(roots)) {
        report_sampler(OBSTACLE_GO);
    } else {
        thread_life_find_existing();
        sampler_start();
    }
}

void process_look_for_interpreter(uintptr_t code)
{
    KEEP_ERRNO;
    if (languages_notice_caller(code) && (membership.session.flags & SESSION_TIMES_ONLY_SCRIPTS)) {
        struct module_roots roots = find_roots();
        start_sampling(&roots);
    }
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
    forking.pid = link && link_state() != WIRE_ENDED ? link->pid : 0;
    forking.ticks = link_ticks();
    modules_report_new(false);
}

void process_continue_in_child(void)
{
    KEEP_ERRNO;
    enum wire_state state = membership.header->state;
    membership.link = NULL;
    has_exited = false;
    control_lock_reset_after_fork();
    threads_reset_after_fork();
    modules_reset_after_fork();
    names_reset_after_fork();
    ids_reset();
    relay_continue_in_child();
    bool may_join = forking.pid && may_call_kernel();
    if (!may_join)
        link_abandon();
    struct thread *thread = may_join && sockets_join(state, true) == 0 ? thread_claim() : NULL;
    if (!thread) {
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

void process_exit(int exit_code)
{
    if (!link_is_own() || atomic_exchange(&has_exited, true))
        return;
    files_report_kernel_count();
    modules_report_new(false);
    descriptors_report_closing(0, UINT_MAX);
    const struct thread *self = thread_claim();
    for (struct thread *thread = NULL; (thread = thread_next(thread));) {
        if (thread != self && link_state() != WIRE_ENDED)
            report_accounting_of(thread->tid);
    }
    if (self)
        thread_report_last_state(self);
    report_peak_memory();
    report_value(RECORD_EXIT, SYSTEM_CALL(getpid), (exit_code & 0xff) << 8);
    if (process_owns_recorder()) {
        static struct reply_message reply; /* the stack may be a signal handler's */
        if (sockets_request(COMMAND_EXIT, NULL, &reply) < 0 && reply.text[0])
            complain(reply.text);
    }
}

static void handle_exit(int exit_code, void *unused)
{
    (void)unused;
    bool is_linked = !entry.is_preloaded;
    exit_awaits_destructors = is_linked && !has_run_destructors;
    if (exit_awaits_destructors)
        return;
    if (link_state() != WIRE_ENDED && control_try_lock()) {
        callbacks_reach(link_state());
        if (link_state() != WIRE_STOPPED)
            callbacks_tell(SETAE_EXITING);
        control_unlock();
    }
    process_exit(exit_code);
}

/*
 * Linked statically or opened late, the library registers its exit handler after libc has
 * registered the destructors, and so is called before them. A handler added now comes after all.
 */
static __attribute__((destructor)) void note_destructors(void)
{
    has_run_destructors = true;
    if (exit_awaits_destructors)
        on_exit(handle_exit, NULL);
}

static int join(const char *session_text)
{
    struct session session;
    if (!membership.header || !session_parse(session_text, &session))
        return -EPROTO;
    membership.session = session;
    membership.uses_counter = session.flags & SESSION_USES_COUNTER;
    size_t length = smaller(strcspn(session_text, " "), SESSION_TEXT_SIZE - 1);
    copy_text(stpcpy(session_entry, SESSION_VARIABLE "="), session_text, length);
    copy_text(stpcpy(hidden_session_entry, HIDDEN_SESSION_VARIABLE "="), session_text, length);
    int result = sockets_join(session.state, false);
    if (result < 0)
        return result;
    has_session = true;
    admit_recorder();
    struct thread *thread = thread_claim();
    if (thread)
        thread_learn_stack(thread);
    return 0;
}

static void describe_and_sample(bool is_new_image)
{
    struct module_roots roots = find_roots();
    /* Only for the loader's lock, which it holds during the call. */
    if (membership.session.flags & SESSION_REPORTS_MODULES)
        dl_iterate_phdr(report_modules_once, &roots);
    languages_join(entry.is_preloaded && is_new_image ? entry.arguments : NULL);
    start_sampling(&roots);
    files_start();
    heap_start(membership.session.allocation_interval && modules_program_is_go(&roots));
    /* Last, because until now the recorder has taken its names from /proc. */
    names_report_all();
}

static void report_own_image(void)
{
    report_image(RECORD_IMAGE, SYSTEM_CALL(getpid), (const char *)getauxval(AT_EXECFN),
                 entry.arguments, OBSTACLE_NONE);
}

void process_report_image(void)
{
    report_own_image();
    report_sampler(OBSTACLE_NONE);
    struct module_roots roots = find_roots();
    modules_report_all(&roots, false);
}

static void join_as_new_image(const char *session_text)
{
    int result = join(session_text);
    if (result < 0 && result != -EPROTO && result != -ESRCH)
        sockets_tell_absence((const char *)getauxval(AT_EXECFN), entry.arguments);
    if (result < 0)
        return;
    /* Whoever started it may have been unable to say so. A repeat does no harm. */
    struct record_start start = {.age = thread_run_time(0), .parent_pid = SYSTEM_CALL(getppid)};
    start.birth_ticks = link_ticks();
    report_start(RECORD_PROCESS_START, SYSTEM_CALL(getpid), &start);
    report_own_image();
    describe_and_sample(true);
}

bool process_init(const struct process_entry *given)
{
    KEEP_ERRNO;
    entry = *given;
    process_gate();
    thread_life_init();
    if (membership.header) {
        pthread_atfork(process_prepare_fork, NULL, process_continue_in_child);
        on_exit(handle_exit, NULL);
    }
    const char *hidden = environ_get(HIDDEN_SESSION_VARIABLE);
    const char *session = hidden ? hidden : environ_get(SESSION_VARIABLE);
    if (session)
        join_as_new_image(session);
    if (hidden)
        environ_change(
            &(struct environment_change){.removes_session = true, .removes_preload = true});
    /* A child that outlives a library's recording has its variables, and would replace its file. */
    return has_session || (membership.session.flags & SESSION_FROM_LIBRARY);
}

int process_join_own(const char *welcome)
{
    int result = join(welcome);
    if (result < 0)
        return result;
    const char *path = strchr(welcome, ' ');
    if (!entry.preload_path && path && path[1])
        entry.preload_path = strdup(path + 1);
    environ_change(&(struct environment_change){.session_entry = session_entry});
    describe_and_sample(false);
    return 0;
}

void process_leave(void)
{
    has_session = false;
    sampler_stop();
    link_abandon();
}
