#include "commands/recorder/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/describe.h"
#include "commands/recorder/saves.h"
#include "common/base/error.h"

void inheritance_init(struct inheritance *inheritance)
{
    sigprocmask(SIG_SETMASK, NULL, &inheritance->signal_mask);
    /* Where SIGCHLD is ignored, no exit status can be collected. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->child_action);

    /* The listing includes the descriptor that it was read through. */
    inheritance->descriptors = proc_list_ids("/proc/self/fd");
    for (unsigned i = inheritance->descriptors->len; i-- > 0;) {
        int descriptor = g_array_index(inheritance->descriptors, int32_t, i);
        if (descriptor <= STDERR_FILENO || fcntl(descriptor, F_GETFD) != 0)
            g_array_remove_index_fast(inheritance->descriptors, i);
    }
    /* A closed stream stays closed for the command, but its number must not be given to a file. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

void inheritance_deinit(struct inheritance *inheritance)
{
    g_array_unref(inheritance->descriptors);
}

void launch_close_inherited(const struct inheritance *inheritance)
{
    for (unsigned i = 0; i < inheritance->descriptors->len; i++)
        close(g_array_index(inheritance->descriptors, int32_t, i));
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    close(null);
}

static _Noreturn void become_command(const struct recording *recording, char **environment,
                                     const struct inheritance *inheritance, int report)
{
    char **command = recording->options->command;
    environment = service_hand_over(&recording->service, environment);
    sigaction(SIGCHLD, &inheritance->child_action, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
    execvpe(command[0], command, environment);
    int code = errno;
    _exit(write(report, &code, sizeof code) < 0);
}

static void announce_root(struct recording *recording, uint64_t birth)
{
    struct pipeline *pipeline = recording->pipeline;
    int32_t pid = recording->root_pid;
    char **command = recording->options->command;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (char **word = command; *word; word++)
        g_byte_array_append(bytes, (const uint8_t *)*word, strlen(*word) + 1);
    struct event_arguments arguments = {(const char *)bytes->data, bytes->len};
    g_autofree char *name = g_path_get_basename(command[0]);

    struct event event = {EVENT_THREAD_START,
                          recording->perf ? ORIGIN_PERF : ORIGIN_PROC,
                          birth,
                          pid,
                          pid,
                          .start = {getpid(), getpid(), .name = name}};
    pipeline_accept(pipeline, &event);
    pipeline_accept(pipeline, &(struct event){EVENT_NEXT_ARGUMENTS, ORIGIN_RECORDER, birth, pid,
                                              .arguments = arguments});
    if (recording->perf) { /* whose records begin at the exec, when it has a CPU already */
        event.type = EVENT_SWITCH;
        event.context_switch = (struct event_switch){SWITCH_IN, -1};
        pipeline_accept(pipeline, &event);
    }
    if (recording->perf || !recording->obstacle)
        return;

    /* Neither engine will report this exec. */
    event = (struct event){EVENT_EXEC, ORIGIN_PROC, birth, pid, pid, .text = name};
    pipeline_accept(pipeline, &event);
    event =
        (struct event){EVENT_SAMPLER, ORIGIN_PROC, birth, pid, pid, .text = recording->obstacle};
    pipeline_accept(pipeline, &event);
}

bool launch_command(struct recording *recording, const struct inheritance *inheritance,
                    GError **error)
{
    char **command = recording->options->command;
    bool preloads = recording->options->engine != ENGINE_PERF ||
                    recording->options->allocation_interval || recording->options->follows_files;
    g_auto(GStrv) environment =
        runtime_source_environment(recording->runtime, command, preloads, &recording->obstacle);
    recording_announce_engine(recording);
    int report[2];
    if (pipe2(report, O_CLOEXEC) < 0)
        return fail_errno(error, errno, "cannot make a pipe");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    poller_discovery(recording->poller)->adopter = getpid();

    uint64_t birth = clock_now();
    pid_t pid = fork();
    if (pid == 0)
        become_command(recording, environment, inheritance, report[1]);
    int code = errno;
    close(report[1]);
    bool has_started = pid > 0 && read(report[0], &code, sizeof code) == 0;
    close(report[0]);
    if (pid < 0)
        return fail_errno(error, code, "cannot start a process");
    if (!has_started) {
        waitpid(pid, NULL, 0);
        bool is_missing = code == ENOENT || code == ENOTDIR;
        g_set_error(error, LAUNCH_ERROR, is_missing ? 127 : 126, "cannot run %s: %s", command[0],
                    code == ENOENT && !strchr(command[0], '/') ? "command not found"
                                                               : g_strerror(code));
        return false;
    }
    recording->root_pid = recording->parent.command = pid;
    announce_root(recording, birth);
    return true;
}

static void tell_end(struct recording *recording, int32_t pid, int wait_status)
{
    struct event event = {EVENT_EXIT_STATUS,         ORIGIN_PROC, clock_now(), pid, pid,
                          .wait_status = wait_status};
    event_queue_add(recording->queue, &event);
    event.type = EVENT_PROCESS_END;
    event_queue_add(recording->queue, &event);
}

static void end_command(struct recording *recording, int wait_status)
{
    struct service *service = &recording->service;
    /* Whatever it said before it ended may name another process in its place. */
    int32_t *command = &recording->parent.command, ended = *command;
    service_relay(service, command);
    if (*command != ended)
        return;
    bool has_successor = service->successor && process_parent(service->successor) == getpid();
    *command = has_successor ? service->successor : 0;
    service->successor = 0;
    recording->parent.wait_status = wait_status;
}

void launch_reap(struct recording *recording)
{
    struct parenthood *parent = &recording->parent;
    siginfo_t change = {0};
    if (waitid(P_PID, parent->command, &change, WSTOPPED | WCONTINUED | WNOHANG) < 0 ||
        change.si_pid)
        parent->stop_signal = change.si_code == CLD_STOPPED ? change.si_status : 0;
    for (;;) {
        siginfo_t child = {0};
        parent->has_no_children = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0;
        if (parent->has_no_children) /* a successor may have been reaped by its own parent */
            parent->command = 0;
        if (!child.si_pid)
            return;
        if (child.si_pid == recording->saver.pid) {
            saves_reap(recording);
            continue;
        }
        if (recording->phase != PHASE_OVER)
            poller_look_at_zombie(recording->poller, child.si_pid);
        int wait_status;
        waitpid(child.si_pid, &wait_status, 0);
        if (recording->phase != PHASE_OVER)
            tell_end(recording, child.si_pid, wait_status);
        if (child.si_pid == parent->command)
            end_command(recording, wait_status);
    }
}
