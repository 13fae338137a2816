/* launcher DIRECTORY PROGRAM: spawns the program from that directory, and exits as it does. */
#include <spawn.h>

#include "check.h"

int main(int count, char **arguments)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    CHECK(count > 2 && posix_spawn_file_actions_addchdir_np(&actions, arguments[1]) == 0);
    pid_t child;
    CHECK(posix_spawn(&child, arguments[2], &actions, NULL, arguments + 2, environ) == 0);
    return WEXITSTATUS(wait_for(child));
}
