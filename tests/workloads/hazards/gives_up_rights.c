/*
 * gives_up_rights HOW: a parent works with a mark on its stack. Its child changes its user or
 * enters a sandbox, and then says whether the memory that it shares with the recorder holds that
 * mark.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "check.h"

#define SEARCHED_SIZE (4 << 20)

static void write_mark(volatile char *mark)
{
    for (int i = 0; i < 32; i++)
        mark[i] = (char)(i * 37 + 11);
}

static FRAME void in_parent(void)
{
    volatile char mark[32];
    write_mark(mark);
    burn(30);
    usleep(5000);
}

static FRAME void in_child(void)
{
    burn(60);
}

static bool sees_mark(void)
{
    char *mark = malloc(32), line[512];
    write_mark(mark);
    bool is_seen = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        void *start = (void *)strtoul(line, NULL, 16);
        void *all = strstr(line, " rw-s 00000000 ")
                        ? mremap(start, 0, SEARCHED_SIZE, MREMAP_MAYMOVE)
                        : MAP_FAILED;
        is_seen |= all != MAP_FAILED && memmem(all, SEARCHED_SIZE, mark, 32);
    }
    CHECK(maps && fclose(maps) == 0);
    free(mark);
    return is_seen;
}

static bool give_up_rights(const char *how)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    if (!strcmp(how, "user"))
        return setuid(65534) == 0;
    if (!strcmp(how, "namespace"))
        return unshare(CLONE_NEWUSER) == 0;
    if (!strcmp(how, "filter"))
        return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
               prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0;
    return true;
}

int main(int count, char **arguments)
{
    int ends[2];
    CHECK(count > 1 && pipe(ends) == 0);
    if (!strcmp(arguments[1], "image")) {
        report("image", sees_mark());
        return 0;
    }
    pid_t child = fork_child();
    if (child == 0) {
        if (!give_up_rights(arguments[1]))
            _exit(77);
        in_child();
        CHECK(read(ends[0], &(char){0}, 1) == 1);
        report("child", sees_mark());
        execl(arguments[0], arguments[0], "image", NULL);
    }
    in_parent();
    CHECK(write(ends[1], "", 1) == 1);
    return WEXITSTATUS(wait_for(child));
}
