#include "program/runtime/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "program/runtime/recorder_command.h"
#include "program/runtime/safe/sampler.h"
#include "program/runtime/sockets.h"

/* Around the vDSO lie pages at which madvise() gives up; around our frame, those that we need. */
#define SPARED_AROUND (256u << 10)
#define ADDRESS_LIMIT ((UINT64_C(1) << 47) - SPARED_AROUND)

static int32_t keeper_pid;

static long fork_quietly(void)
{
    return SYSTEM_CALL(clone, 0);
}

static void close_from(int first)
{
    if (SYSTEM_CALL(close_range, first, ~0u, 0) == 0)
        return;
    struct rlimit limit = {0};
    SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, 0, &limit);
    for (size_t descriptor = first; descriptor < smaller(limit.rlim_cur, 1 << 20); descriptor++)
        SYSTEM_CALL(close, descriptor);
}

static _Noreturn void run_recorder(const struct recorder_command *command)
{
    const uint64_t default_action[4] = {(uintptr_t)SIG_DFL};
    for (int signal = 1; signal <= 64; signal++)
        SYSTEM_CALL(rt_sigaction, signal, default_action, 0, sizeof(uint64_t));
    signal_mask_change(SIG_SETMASK, 0);
    struct {
        int32_t code;
        char text[32];
    } reply = {
        -SYSTEM_CALL(execve, command->arguments[0], command->arguments, command->environment),
        "cannot run the setae program"};
    SYSTEM_CALL(write, KEEPER_SOCKET, &reply, sizeof reply);
    for (;;)
        SYSTEM_CALL(exit_group, 127);
}

/* Gives back its copy of the program's memory, and so may touch nothing but its own frame. */
static _Noreturn __attribute__((noinline, no_sanitize("address", "thread", "undefined"))) void
wait_empty_handed(long recorder, uintptr_t vdso)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0), start = 0;
    uintptr_t spared[] = {frame < vdso ? frame : vdso, frame < vdso ? vdso : frame, ADDRESS_LIMIT};
    for (size_t i = 0; i < COUNT_OF(spared); i++) {
        uintptr_t middle = spared[i] - spared[i] % SPARED_AROUND;
        if (middle > start + SPARED_AROUND)
            cpu_system_call(SYS_madvise, start, middle - SPARED_AROUND - start, MADV_DONTNEED, 0, 0,
                            0);
        start = middle + 2 * SPARED_AROUND;
    }
    while (cpu_system_call(SYS_wait4, recorder, 0, __WALL, 0, 0, 0) == -EINTR)
        continue;
    for (;;)
        cpu_system_call(SYS_exit_group, 0, 0, 0, 0, 0, 0);
}

static _Noreturn void keep(const struct recorder_command *command, int socket, uintptr_t vdso)
{
    SYSTEM_CALL(setsid); /* out of the way of the terminal's signals */
    SYSTEM_CALL(prctl, PR_SET_NAME, "setae-keeper");
    if (socket != KEEPER_SOCKET)
        SYSTEM_CALL(dup3, socket, KEEPER_SOCKET, 0);
    SYSTEM_CALL(fcntl, KEEPER_SOCKET, F_SETFD, 0);
    close_from(KEEPER_SOCKET + 1);
    for (int descriptor = 0; descriptor < KEEPER_SOCKET; descriptor++) {
        SYSTEM_CALL(close, descriptor);
        SYSTEM_CALL(openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
    long recorder = fork_quietly();
    if (recorder == 0)
        run_recorder(command);
    close_from(0);
    SYSTEM_CALL(chdir, "/");
    wait_empty_handed(recorder, vdso);
}

static int fail(struct reply_message *reply, int code, const char *what)
{
    snprintf(reply->text, sizeof reply->text, "%s: %s", what, strerror(code));
    return -code;
}

static int await_welcome(int socket, struct reply_message *reply)
{
    while (sockets_receive(socket, reply)) {
        if (reply->code != REPLY_WARNING)
            return -reply->code;
        complain(reply->text);
    }
    return fail(reply, EPROTO, "the setae program ended without recording");
}

static int spawn(const struct recorder_command *command, struct reply_message *reply)
{
    int sockets[2] = {-1, -1};
    int result = SYSTEM_CALL(socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets);
    if (result < 0)
        return fail(reply, -result, "cannot start the recorder");
    uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
    /* The keeper must never run one of the program's handlers. */
    uint64_t mask = signal_mask_change(SIG_SETMASK, ~UINT64_C(0));
    long pid = fork_quietly();
    if (pid == 0)
        keep(command, sockets[1], vdso);
    signal_mask_change(SIG_SETMASK, mask);
    SYSTEM_CALL(close, sockets[1]);
    if (pid > 0) {
        keeper_pid = pid;
        SYSTEM_CALL(prctl, PR_SET_PTRACER, pid);
    }
    result =
        pid < 0 ? fail(reply, -pid, "cannot start the recorder") : await_welcome(sockets[0], reply);
    SYSTEM_CALL(close, sockets[0]);
    if (result < 0)
        keeper_reap();
    return result;
}

int keeper_start(const struct setae_options *options, struct reply_message *reply)
{
    struct recorder_command command;
    int result = recorder_command_init(&command, options);
    if (result == -ENOENT)
        fail(reply, ENOENT, "cannot find the setae program (set SETAE_RECORDER to its path)");
    else if (result < 0)
        fail(reply, -result, "cannot start the recorder");
    else
        result = spawn(&command, reply);
    recorder_command_deinit(&command);
    return result;
}

void keeper_reap(void)
{
    while (keeper_pid && SYSTEM_CALL(wait4, keeper_pid, 0, __WCLONE, 0) == -EINTR)
        continue;
    keeper_pid = 0;
}
