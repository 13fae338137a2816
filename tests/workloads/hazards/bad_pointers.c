/* Prints what each hooked call says to a pointer that libc hands straight to the kernel. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "check.h"

#define TRY(call) (errno = 0, show(#call, (long)(call)))

static void *volatile bad = (void *)8;

static void show(const char *call, long result)
{
    printf("%s: %ld, errno %d\n", call, result, errno);
}

static pid_t ended_child(void)
{
    pid_t child = fork_child();
    if (child == 0)
        _exit(0);
    return child;
}

int main(void)
{
    char *good[] = {"true", NULL}, *with_bad[] = {"A=1", bad, NULL};
    pid_t pid;
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    TRY(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, bad}));
    TRY(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, bad));
    TRY(prctl(PR_SET_NAME, bad));
    TRY(execve(bad, good, good));
    TRY(execve("/bin/true", bad, good));
    TRY(execve("/bin/true", good, bad));
    TRY(execve("/bin/true", good, with_bad));
    TRY(execv("/sbin/ldconfig", with_bad));
    TRY(posix_spawn(&pid, bad, NULL, NULL, good, good));
    TRY(posix_spawn(&pid, "/bin/true", NULL, NULL, good, with_bad));
    TRY(signalfd(-1, bad, 0));
    TRY(sigaltstack(bad, NULL));
    TRY(sigaltstack(NULL, bad));
    TRY(sigprocmask(SIG_BLOCK, NULL, bad));
    TRY(waitpid(ended_child(), bad, 0));
    TRY(wait4(ended_child(), NULL, 0, bad));
    TRY(waitid(P_PID, ended_child(), bad, WEXITED));

    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], "1", 1) == 1);
    TRY(read(ends[0], bad, 1));
    TRY(writev(ends[0], bad, 1));
    TRY(recvmsg(ends[0], bad, 0));
    TRY(connect(ends[0], bad, 8));
    TRY(poll(bad, 1, 1));
    TRY(select(5, bad, NULL, NULL, NULL));
    TRY(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], bad));
    TRY(nanosleep(bad, NULL));
    TRY(open(bad, O_RDONLY));
    TRY(stat(bad, &(struct stat){0}));
    TRY(fcntl(ends[0], F_SETLKW, bad));
    sampled_work();
    return 0;
}
