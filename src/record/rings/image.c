#include "record/rings/image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/wire/search.h"
#include "common/wire/ticks.h"

/* The kernel's own limits on scripts. */
#define MAX_INTERPRETERS 4
#define FIRST_LINE_SIZE 256

static enum obstacle loader_obstacle(int file, const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != CPU_ELF_MACHINE)
        return OBSTACLE_ARCHITECTURE;
    Elf64_Phdr segment;
    for (unsigned i = 0; i < header->e_phnum; i++) {
        off_t offset = (off_t)(header->e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, offset) != sizeof segment)
            break;
        if (segment.p_type == PT_INTERP)
            return OBSTACLE_NONE;
    }
    return OBSTACLE_STATIC;
}

/* The loader ignores LD_PRELOAD in a program that runs with more rights than its real user. */
static bool runs_privileged(const char *path, const struct stat *status)
{
    uid_t user = getuid();
    bool is_setgid = (status->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
    bool gains = ((status->st_mode & S_ISUID) && status->st_uid != user) ||
                 (is_setgid && status->st_gid != getgid()) ||
                 (user != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
    if (gains && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1)
        return true;
    return geteuid() != user || getegid() != getgid();
}

static enum obstacle inspect(const char *path, int interpreters)
{
    struct stat status;
    if (interpreters > MAX_INTERPRETERS || !program_is_runnable(path, &status))
        return OBSTACLE_NONE;
    union {
        char line[FIRST_LINE_SIZE + 1];
        Elf64_Ehdr elf;
    } start = {""};
    enum obstacle obstacle = OBSTACLE_NONE;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file >= 0) {
        if (read(file, start.line, FIRST_LINE_SIZE) > 0 && !memcmp(start.line, ELFMAG, SELFMAG))
            obstacle = loader_obstacle(file, &start.elf);
        close(file);
    }
    if (memcmp(start.line, "#!", 2) != 0)
        return !obstacle && runs_privileged(path, &status) ? OBSTACLE_PRIVILEGED : obstacle;
    char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return inspect(interpreter, interpreters + 1);
}

enum obstacle image_obstacle(const char *path)
{
    return inspect(path, 0);
}

const char *obstacle_text(enum obstacle obstacle)
{
    static const char *const texts[OBSTACLE_COUNT] = {
        [OBSTACLE_STATIC] = "statically linked",
        [OBSTACLE_PRIVILEGED] = "setuid or otherwise privileged",
        [OBSTACLE_ARCHITECTURE] = "32-bit or built for another CPU",
        [OBSTACLE_NO_PRELOAD] = "cannot read libsetae-preload.so",
        [OBSTACLE_GO] = "a Go program, whose runtime owns the signals",
        [OBSTACLE_NO_TIMER] = "no CPU timer could be had",
        [OBSTACLE_SIGNALS_TAKEN] = "the program took over the sampling signal",
        [OBSTACLE_NO_SIGNAL_STACK] = "a thread could not be given a signal stack",
        [OBSTACLE_SECCOMP] = "confined by its own seccomp filter or prctl",
        [OBSTACLE_DISPATCH] = "the program intercepts its own system calls",
        [OBSTACLE_NO_ARENA] = "could not share memory with the recorder",
    };
    return texts[obstacle];
}
