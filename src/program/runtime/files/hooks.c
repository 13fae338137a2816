/* The file operations that have no hook but for --io. Arguments are passed on in their registers.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/wire/sections.h"
#include "program/runtime/diversion.h"
#include "program/runtime/files/files.h"

static long of_int(long result)
{
    return (int)result < 0 ? -errno : (int)result;
}

static long of_size(long result)
{
    return result < 0 ? -errno : result;
}

static long of_stream(long stream)
{
    return stream ? fileno_unlocked((FILE *)stream) : -errno;
}

static long of_directory(long directory)
{
    return directory ? dirfd((DIR *)directory) : -errno;
}

static void note_way(const char *way, enum file_operation operation, long bytes)
{
    files_end(&(struct file_call){operation, 0, bytes, -1, way, true});
}

static void note_mapping(long result, long size, int access, int flags, int descriptor)
{
    struct stat status = {0};
    if (result != (long)MAP_FAILED && !(flags & MAP_ANONYMOUS) &&
        SYSTEM_CALL(fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink)
        note_way(PATH_MAPPED, flags & MAP_SHARED && access & PROT_WRITE ? FILE_WRITE : FILE_READ,
                 smaller(size, status.st_size));
}

void files_note_system_call(long number)
{
    if ((number == SYS_io_uring_setup || number == SYS_io_setup) && files_begin())
        note_way(number == SYS_io_setup ? PATH_AIO : PATH_IO_URING, FILE_READ, 0);
}

/* The name, the operation, how to read the result, the descriptor, and the path. */
/* clang-format off */
#define IN_BOTH_SIZES(X, name, ...) X(name, __VA_ARGS__) X(name##64, __VA_ARGS__)
#define FOR_EACH_FILE_CALL(X)                                                                      \
    IN_BOTH_SIZES(X, open, FILE_OPEN, of_int, AT_FDCWD, a)                                         \
    IN_BOTH_SIZES(X, openat, FILE_OPEN, of_int, a, b)                                              \
    X(__open_2, FILE_OPEN, of_int, AT_FDCWD, a) X(__open64_2, FILE_OPEN, of_int, AT_FDCWD, a)      \
    X(__openat_2, FILE_OPEN, of_int, a, b) X(__openat64_2, FILE_OPEN, of_int, a, b)                \
    IN_BOTH_SIZES(X, creat, FILE_OPEN, of_int, AT_FDCWD, a)                                        \
    IN_BOTH_SIZES(X, mkstemp, FILE_OPEN, of_int, AT_FDCWD, a)                                      \
    IN_BOTH_SIZES(X, mkostemp, FILE_OPEN, of_int, AT_FDCWD, a)                                     \
    IN_BOTH_SIZES(X, mkstemps, FILE_OPEN, of_int, AT_FDCWD, a)                                     \
    IN_BOTH_SIZES(X, fopen, FILE_OPEN, of_stream, AT_FDCWD, a)                                     \
    IN_BOTH_SIZES(X, freopen, FILE_OPEN, of_stream, AT_FDCWD, a)                                   \
    IN_BOTH_SIZES(X, tmpfile, FILE_OPEN, of_stream, -1, 0)                                         \
    X(opendir, FILE_OPEN, of_directory, AT_FDCWD, a)                                               \
    IN_BOTH_SIZES(X, stat, FILE_STAT, of_int, AT_FDCWD, a)                                         \
    IN_BOTH_SIZES(X, lstat, FILE_STAT, of_int, AT_FDCWD, a)                                        \
    IN_BOTH_SIZES(X, fstat, FILE_STAT, of_int, a, 0)                                               \
    IN_BOTH_SIZES(X, fstatat, FILE_STAT, of_int, a, b)                                             \
    IN_BOTH_SIZES(X, __xstat, FILE_STAT, of_int, AT_FDCWD, b)                                      \
    IN_BOTH_SIZES(X, __lxstat, FILE_STAT, of_int, AT_FDCWD, b)                                     \
    IN_BOTH_SIZES(X, __fxstat, FILE_STAT, of_int, b, 0)                                            \
    IN_BOTH_SIZES(X, __fxstatat, FILE_STAT, of_int, b, c)                                          \
    X(statx, FILE_STAT, of_int, a, b) X(faccessat, FILE_STAT, of_int, a, b)                        \
    X(access, FILE_STAT, of_int, AT_FDCWD, a) X(eaccess, FILE_STAT, of_int, AT_FDCWD, a)           \
    X(__pread_chk, FILE_READ, of_size, a, 0) X(__pread64_chk, FILE_READ, of_size, a, 0)            \
    IN_BOTH_SIZES(X, preadv, FILE_READ, of_size, a, 0)                                             \
    X(preadv2, FILE_READ, of_size, a, 0) X(preadv64v2, FILE_READ, of_size, a, 0)                   \
    IN_BOTH_SIZES(X, pwritev, FILE_WRITE, of_size, a, 0)                                           \
    X(pwritev2, FILE_WRITE, of_size, a, 0) X(pwritev64v2, FILE_WRITE, of_size, a, 0)               \
    X(sync_file_range, FILE_SYNC, of_int, a, 0) X(syncfs, FILE_SYNC, of_int, a, 0)
/* The name, and the descriptors that it copies from and to. */
#define FOR_EACH_COPY(X) X(copy_file_range, a, c) X(sendfile64, b, a)
/* liburing calls the kernel without libc. */
#define FOR_EACH_RING_CALL(X)                                                                      \
    X(io_uring_queue_init) X(io_uring_queue_init_params) X(io_uring_queue_init_mem)                \
    X(io_uring_setup)
/* clang-format on */

typedef long any_call(long, long, long, long, long, long);

#define DEFINE_HOOK(name, ending)                                                     \
    static void *next_##name;                                                         \
    static PASSES_ON long hook_##name(long a, long b, long c, long d, long e, long f) \
    {                                                                                 \
        uint64_t start = files_begin();                                               \
        long result = ((any_call *)next_##name)(a, b, c, d, e, f);                    \
        if (start)                                                                    \
            (ending);                                                                 \
        return result;                                                                \
    }
#define DEFINE_CALL(name, operation, outcome, descriptor, path)                        \
    DEFINE_HOOK(name, files_end(&(struct file_call){operation, start, outcome(result), \
                                                    (int)(descriptor), (const char *)(path)}))
#define DEFINE_COPY(name, from, to) \
    DEFINE_HOOK(name, files_end_copy(start, of_size(result), from, to))
FOR_EACH_FILE_CALL(DEFINE_CALL)
FOR_EACH_COPY(DEFINE_COPY)
#define DEFINE_RING_CALL(name) \
    DEFINE_HOOK(name, files_note_system_call((int)result < 0 ? -1 : SYS_io_uring_setup))
FOR_EACH_RING_CALL(DEFINE_RING_CALL)
DEFINE_HOOK(splice, (files_end_copy(start, of_size(result), a, c),
                     note_way(PATH_SPLICED, FILE_READ, of_size(result))))
DEFINE_HOOK(mmap, note_mapping(result, b, c, d, e))
DEFINE_HOOK(mmap64, note_mapping(result, b, c, d, e))

static __attribute__((noinline)) void divert(void)
{
    struct diversion list[] = {FOR_EACH_FILE_CALL(DIVERSION) FOR_EACH_COPY(DIVERSION)
                                   FOR_EACH_RING_CALL(DIVERSION) DIVERSION(splice) DIVERSION(mmap)
                                       DIVERSION(mmap64)};
    diversions_apply(list, COUNT_OF(list), NULL);
}

void files_start(uint64_t own_bytes)
{
    static bool is_diverted;
    if (!(membership.session.flags & SESSION_FOLLOWS_FILES))
        return;
    if (!is_diverted && getauxval(AT_BASE))
        divert();
    is_diverted = true;
    /* What a process that starts its own recording has done before is not to count. */
    if (membership.session.flags & SESSION_FROM_LIBRARY)
        files_report_kernel_count();
    else
        files_report_own_reading(own_bytes);
}
