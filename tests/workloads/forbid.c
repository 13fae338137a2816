/* forbid kill|trap CALL COMMAND...: runs it under a seccomp filter to which the call is fatal. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    const char *name;
    unsigned number;
} calls[] = {{"perf_event_open", SYS_perf_event_open},
             {"process_vm_readv", SYS_process_vm_readv},
             {"pidfd_open", SYS_pidfd_open},
             {"socket", SYS_socket},
             {"prctl", SYS_prctl},
             {"timer_create", SYS_timer_create},
             {"getpid", SYS_getpid},
             {"sched_getattr", SYS_sched_getattr}};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 3 && i < sizeof calls / sizeof *calls; i++) {
        struct sock_filter filter[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1),
            BPF_STMT(BPF_RET | BPF_K,
                     strcmp(argv[1], "trap") == 0 ? SECCOMP_RET_TRAP : SECCOMP_RET_KILL_PROCESS),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
        if (strcmp(argv[2], calls[i].name) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
            execvp(argv[3], argv + 3);
    }
    perror("forbid");
    return 99;
}
