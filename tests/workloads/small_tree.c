/* Needs only libc. A parent waits for a child that executes this program again, and computes. */
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) static void compute(void)
{
    for (volatile long step = 0; step < 30000000; step++)
        continue;
}

int main(int count, char **arguments)
{
    if (count > 1) {
        compute();
        return 0;
    }
    pid_t child = fork();
    if (child == 0)
        _exit(execlp(arguments[0], arguments[0], "child", (char *)NULL));
    int status = 1;
    return child < 0 || waitpid(child, &status, 0) < 0 || status != 0;
}
