/*
 * Runs a command as the tests' set-ups need it: confine [--user ID] [--deny-perf] COMMAND...
 * Perf events are denied the way Docker does it, by a seccomp filter.
 */
#include <errno.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int deny_perf_events(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static int become(uid_t id)
{
    return setgroups(0, NULL) || setgid(id) || setuid(id);
}

int main(int argc, char **argv)
{
    int next = 1, failed = 0;
    if (next + 1 < argc && !strcmp(argv[next], "--user")) {
        failed = become(strtoul(argv[next + 1], NULL, 10));
        next += 2;
    }
    if (next < argc && !strcmp(argv[next], "--deny-perf")) {
        failed = failed || deny_perf_events();
        next++;
    }
    if (!failed && next < argc)
        execvp(argv[next], argv + next);
    perror("confine");
    return 99;
}
