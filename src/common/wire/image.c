#include "common/wire/image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/wire/digits.h"
#include "common/wire/ticks.h"

/* The kernel's own limits on scripts. */
#define MAX_INTERPRETERS 4
#define FIRST_LINE_SIZE 256

static bool read_at(int file, void *buffer, size_t size, uint64_t offset)
{
    return syscall(SYS_pread64, file, buffer, size, offset) == (long)size;
}

static bool read_segment(int file, const Elf64_Ehdr *header, unsigned index, Elf64_Phdr *segment)
{
    return index < header->e_phnum &&
           read_at(file, segment, sizeof *segment, header->e_phoff + index * sizeof *segment);
}

static bool find_segment(int file, const Elf64_Ehdr *header, uint32_t type, Elf64_Phdr *segment)
{
    for (unsigned i = 0; read_segment(file, header, i, segment); i++) {
        if (segment->p_type == type)
            return true;
    }
    return false;
}

static uint64_t offset_of_address(int file, const Elf64_Ehdr *header, uint64_t address)
{
    Elf64_Phdr segment;
    for (unsigned i = 0; read_segment(file, header, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    }
    return 0;
}

/* ASan insists on being the first library, so the first is the only one to look at. */
static bool needs_asan(int file, const Elf64_Ehdr *header)
{
    Elf64_Phdr dynamic;
    if (!find_segment(file, header, PT_DYNAMIC, &dynamic))
        return false;
    Elf64_Dyn entries[16];
    uint64_t strings = 0, first_needed = 0;
    for (uint64_t at = 0; at < dynamic.p_filesz && !(strings && first_needed);
         at += sizeof entries) {
        if (!read_at(file, entries, sizeof entries, dynamic.p_offset + at))
            return false;
        for (size_t i = 0; i < sizeof entries / sizeof *entries && entries[i].d_tag; i++) {
            if (entries[i].d_tag == DT_STRTAB)
                strings = entries[i].d_un.d_ptr;
            else if (entries[i].d_tag == DT_NEEDED && !first_needed)
                first_needed = entries[i].d_un.d_val;
        }
    }
    char name[24] = "";
    read_at(file, name, sizeof name - 1, offset_of_address(file, header, strings + first_needed));
    return strstr(name, "libasan.so") || strstr(name, "libclang_rt.asan");
}

static enum obstacle loader_obstacle(int file, const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != CPU_ELF_MACHINE)
        return OBSTACLE_ARCHITECTURE;
    Elf64_Phdr segment;
    if (!find_segment(file, header, PT_INTERP, &segment))
        return OBSTACLE_STATIC;
    char loader[256] = "";
    if (segment.p_filesz < sizeof loader)
        read_at(file, loader, segment.p_filesz, segment.p_offset);
    return strstr(loader, "/ld-linux") ? OBSTACLE_NONE : OBSTACLE_LIBC;
}

/* The loader ignores LD_PRELOAD in a program that runs with more rights than its real user. */
static bool runs_privileged(int file, const struct stat *status)
{
    uid_t user = getuid();
    bool is_setgid = (status->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
    bool gains = ((status->st_mode & S_ISUID) && status->st_uid != user) ||
                 (is_setgid && status->st_gid != getgid()) ||
                 (user != 0 && fgetxattr(file, "security.capability", NULL, 0) > 0);
    if (gains && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1)
        return true;
    return geteuid() != user || getegid() != getgid();
}

static bool is_runnable(int directory, const char *path, struct stat *status)
{
    return syscall(SYS_newfstatat, directory, path, status, 0) == 0 && S_ISREG(status->st_mode) &&
           syscall(SYS_faccessat, directory, path, X_OK) == 0;
}

union file_start {
    Elf64_Ehdr elf;
    char line[FIRST_LINE_SIZE + 1];
};

/* Returns the interpreter of a script, which lies in *start, or else NULL. */
static const char *inspect_file(int directory, const char *path, union file_start *start,
                                struct image *image)
{
    struct stat status;
    image->is_runnable = is_runnable(directory, path, &status);
    if (!image->is_runnable)
        return NULL;
    int file = syscall(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    memset(start, 0, sizeof *start);
    syscall(SYS_pread64, file, start->line, FIRST_LINE_SIZE, 0);

    char *interpreter = NULL;
    if (memcmp(start->line, "#!", 2) == 0) {
        interpreter = start->line + 2 + strspn(start->line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
    } else if (memcmp(start->line, ELFMAG, SELFMAG) == 0) {
        image->obstacle = loader_obstacle(file, &start->elf);
        image->needs_asan = !image->obstacle && needs_asan(file, &start->elf);
    }
    if (!interpreter && !image->obstacle && runs_privileged(file, &status))
        image->obstacle = OBSTACLE_PRIVILEGED;
    if (file >= 0)
        syscall(SYS_close, file);
    return interpreter;
}

struct image image_inspect(int directory, const char *path)
{
    char by_descriptor[32];
    if (!*path) {
        put_number(put_text(by_descriptor, "/proc/self/fd/"), (unsigned)directory, 10);
        path = by_descriptor;
    }
    struct image image = {0};
    union file_start start;
    for (int depth = 0; path && depth <= MAX_INTERPRETERS; depth++)
        path = inspect_file(depth ? AT_FDCWD : directory, path, &start, &image);
    return image;
}

const char *image_search(const char *name, const char *search_path, char buffer[PATH_MAX])
{
    if (strchr(name, '/'))
        return name;
    for (const char *entry = search_path ? search_path : "/bin:/usr/bin";; entry++) {
        size_t length = strcspn(entry, ":");
        if (length + strlen(name) + 2 <= PATH_MAX) {
            put_text(put_text(mempcpy(buffer, entry, length), length ? "/" : ""), name);
            struct stat status;
            if (is_runnable(AT_FDCWD, buffer, &status))
                return buffer;
        }
        entry += length;
        if (!*entry)
            return name;
    }
}
