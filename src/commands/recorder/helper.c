#include "commands/recorder/helper.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/proc/proc.h"

sigset_t signals_block_all(void)
{
    sigset_t all;
    memset(&all, 0xff, sizeof all);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, NSIG / 8);
    return all;
}

int32_t helper_fork(const char *name, const int *kept, size_t count)
{
    long pid = syscall(SYS_clone, 0, 0, 0, 0, 0); /* with no exit signal */
    if (pid != 0)
        return pid;
    signals_block_all();
    prctl(PR_SET_NAME, name);
    close(STDIN_FILENO); /* which the listing leaves out, and can then be read through */
    g_autoptr(GArray) descriptors = proc_list_ids("/proc/self/fd");
    for (unsigned i = 0; i < descriptors->len; i++) {
        int descriptor = g_array_index(descriptors, int32_t, i);
        bool is_kept = false;
        for (size_t k = 0; k < count; k++)
            is_kept |= kept[k] == descriptor;
        if (!is_kept)
            close(descriptor);
    }
    return 0;
}

void helper_wait(int32_t pid)
{
    if (pid > 0)
        waitpid(pid, NULL, __WALL);
}
