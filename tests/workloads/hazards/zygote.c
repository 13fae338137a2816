/*
 * As a browser does: an exec in new namespaces, an empty root, a process made by clone(), and a
 * filter that kills for all but a few calls.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "check.h"

#define ALLOW(name)                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static FRAME void in_zygote(void)
{
    report("in_zygote", burn(100));
}

static FRAME int in_renderer(void *unused)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(write),
        ALLOW(clock_gettime),
        ALLOW(exit),
        ALLOW(getpid),
        ALLOW(gettid),
        ALLOW(rt_sigaction),
        ALLOW(rt_sigprocmask),
        ALLOW(rt_sigreturn),
        ALLOW(clock_nanosleep),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    prctl(PR_SET_NAME, "renderer");
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
    sleep_ms(20);
    report("in_renderer", burn(300));
    return unused != NULL;
}

static void write_text(const char *path, const char *format, int id)
{
    FILE *file = fopen(path, "w");
    CHECK(file && fprintf(file, format, id) > 0 && fclose(file) == 0);
}

int main(int count, char **arguments)
{
    if (count == 1) {
        int user = getuid();
        if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
            return 77;
        write_text("/proc/self/uid_map", "0 %d 1", user);
        execl(arguments[0], arguments[0], "zygote", NULL);
    }
    in_zygote();
    mkdir("empty", 0700);
    CHECK(chroot("empty") == 0 && chdir("/") == 0);
    char stack[32 << 10];
    CHECK(wait_for(clone(in_renderer, stack + sizeof stack, CLONE_NEWPID | SIGCHLD, NULL)) == 0);
    return 0;
}
