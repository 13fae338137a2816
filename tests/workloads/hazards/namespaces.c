/* unshare(CLONE_NEWUSER) fails in a process that has a second thread. */
#include <sched.h>

#include "check.h"

int main(void)
{
    burn(10);
    printf("unshare: %s\n", unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0 ? "done" : strerror(errno));
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        sampled_work();
        _exit(getpid() == 1);
    }
    printf("child: %#x\n", wait_for(child));
    return 0;
}
