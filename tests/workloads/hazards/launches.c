/* Runs itself in every way that libc has, from an environment that it has scrubbed. */
#include <fcntl.h>
#include <spawn.h>

#include "check.h"

static char *own_environment[] = {"ONLY=this", NULL};

static int be_child(const char *way)
{
    burn(40);
    printf("%s:", way);
    for (char **entry = environ; *entry; entry++)
        printf(" %.*s", (int)strcspn(*entry, "="), *entry);
    putchar('\n');
    return 5;
}

static void exec_by(char *self, char *way)
{
    char *arguments[] = {self, way, NULL};
    if (!strcmp(way, "execve"))
        execve(self, arguments, own_environment);
    else if (!strcmp(way, "execvp"))
        execvp(self, arguments);
    else if (!strcmp(way, "execle"))
        execle(self, self, way, NULL, own_environment);
    else
        fexecve(open(self, O_RDONLY), arguments, own_environment);
    _exit(97);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return be_child(argv[1]);
    clearenv();
    char *self = argv[0], *ways[] = {"execve", "execvp", "execle", "fexecve"}, command[4096];
    pid_t child;
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        if ((child = fork()) == 0)
            exec_by(self, ways[i]);
        CHECK(wait_for(child) == 5 << 8);
    }
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is being tested */
    if ((child = vfork()) == 0) {
        execl(self, self, "vfork", NULL);
        _exit(97);
    }
    CHECK(wait_for(child) == 5 << 8);
    CHECK(posix_spawnp(&child, self, NULL, NULL, (char *[]){self, "posix_spawnp", NULL},
                       own_environment) == 0);
    CHECK(wait_for(child) == 5 << 8);
    snprintf(command, sizeof command, "'%s' system", self);
    CHECK(system(command) == 5 << 8);
    snprintf(command, sizeof command, "\"%s\" 'popen'", self);
    CHECK(pclose(popen(command, "w")) == 5 << 8);
    CHECK(!environ && !own_environment[1]);
    return 0;
}
