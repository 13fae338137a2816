#include "program/runtime/files/known.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/wire/digits.h"

#define CUT_MARK "…"
#define LONGEST_PATH (FILE_PATH_SIZE - sizeof CUT_MARK)

/* How often each descriptor has been opened. Descriptors share these. */
static _Atomic uint32_t openings[1024] BULKY;

/* Returns its length. */
static size_t path_of_descriptor(int descriptor, char *path)
{
    char link[48];
    *put_number(put_text(link, "/proc/thread-self/fd/"), descriptor, 10) = '\0';
    long length = descriptor == AT_FDCWD
                      ? SYSTEM_CALL(getcwd, path, LONGEST_PATH) - 1
                      : SYSTEM_CALL(readlinkat, AT_FDCWD, link, path, LONGEST_PATH);
    if (length <= 0 || length == LONGEST_PATH)
        return copy_text(path + (length > 0 ? length : 0), CUT_MARK, sizeof CUT_MARK) - 1 - path;
    path[length] = '\0';
    return length;
}

/* A file that is used again keeps its tally. */
static void rename_known(struct known_file *file, const char *path)
{
    if (strcmp(file->path, path) == 0)
        return;
    copy_text(file->path, path, FILE_PATH_SIZE - 1);
    file->calls = 0;
    file->tally = NULL;
}

static struct known_file *by_descriptor(struct known_files *known, struct known_file *spare,
                                        int descriptor)
{
    struct stat status = {0};
    if (SYSTEM_CALL(fstat, descriptor, &status) < 0)
        return NULL;
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISBLK(status.st_mode))
        return known ? &known->no_file : spare;
    struct known_file *file = known ? &known->by_descriptor[descriptor % KNOWN_DESCRIPTORS] : spare;
    uint32_t opening = openings[descriptor % COUNT_OF(openings)];
    if (!*file->path || file->device != status.st_dev || file->inode != status.st_ino ||
        file->opening != opening) {
        file->device = status.st_dev;
        file->inode = status.st_ino;
        file->opening = opening;
        path_of_descriptor(descriptor, spare->path);
        rename_known(file, spare->path);
    }
    return file;
}

static void make_absolute(char *to, int directory, const char *path)
{
    size_t length = *path == '/' ? 0 : path_of_descriptor(directory, to);
    while (length && *path == '.' && (path[1] == '/' || !path[1]))
        path += path[1] ? 2 : 1;
    if (length && *path && length < LONGEST_PATH && to[length - 1] != '/')
        to[length++] = '/';
    if (length < LONGEST_PATH &&
        copy_text(to + length, path, LONGEST_PATH - length) > to + LONGEST_PATH)
        copy_text(to + LONGEST_PATH, CUT_MARK, sizeof CUT_MARK);
}

/* After any other error the kernel may not have looked at the pointer. */
static bool has_read_path(long result)
{
    return result >= 0 || result == -ENOENT || result == -ENOTDIR || result == -EACCES ||
           result == -EEXIST || result == -EISDIR || result == -ELOOP || result == -EROFS;
}

struct known_file *file_of_call(struct known_files *known, struct known_file *spare,
                                const struct file_call *call)
{
    spare->path[0] = '\0';
    spare->tally = NULL;
    if (call->operation == FILE_OPEN && call->result >= 0) {
        openings[call->result % COUNT_OF(openings)]++;
        return by_descriptor(known, spare, call->result);
    }
    if (call->path && !has_read_path(call->result))
        return NULL;
    if (!call->path || !*call->path)
        return by_descriptor(known, spare, call->descriptor);
    if (call->is_of_no_file)
        copy_text(spare->path, call->path, LONGEST_PATH);
    else
        make_absolute(spare->path, call->descriptor, call->path);
    if (known)
        rename_known(&known->by_path, spare->path);
    return known ? &known->by_path : spare;
}
