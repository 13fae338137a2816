/* unjoined HOW PROGRAM: runs `PROGRAM work` in its place, in a way that keeps the runtime out. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "check.h"

static FRAME void rest(void)
{
    CHECK(usleep(100000) == 0);
}

static void limit(int resource, rlim_t amount)
{
    CHECK(setrlimit(resource, &(struct rlimit){amount, amount}) == 0);
}

int main(int count, char **arguments)
{
    const char *how = arguments[1];
    if (count == 2) {
        if (!strcmp(how, "retitle")) {
            memset(arguments[0], 'x', strlen(arguments[0]));
            prctl(PR_SET_NAME, "title");
        }
        rest();
        sampled_work();
        printf("limit %ld\n", sysconf(_SC_OPEN_MAX));
        return 0;
    }
    /* Behind any filter, an image must make an arena of its own. */
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0);
    char *command[] = {arguments[2], "work", NULL};
    if (!strcmp(how, "raw_exec"))
        syscall(SYS_execve, command[0], command, (char *[]){NULL});
    else if (!strcmp(how, "tiny_files"))
        limit(RLIMIT_FSIZE, 0);
    else /* enough for the loader, but not for both a socket and an arena */
        limit(RLIMIT_NOFILE, 4);
    execv(command[0], command);
    return 1;
}
