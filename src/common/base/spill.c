/* The heap is grown in advance, a file is mapped over the new part, and malloc gets it back. */
#include "common/base/spill.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/resident_limit.h"

#define ALLOWANCE (UINT64_C(12) << 20)
/* The most heap that a byte of history leads to, with the holes that growing tables leave. */
#define GROWTH 8
/* A machine refuses one allocation that is larger than its memory. */
#define PIECE ((size_t)16 << 20)

extern char end; /* of the program's data, which the heap follows */

static GPtrArray *pieces; /* the start of each mapping, or NULL if there is no file */

static bool is_within_half_of(int resource, uint64_t size)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && size <= limit.rlim_cur / 2;
}

/*
 * A page that finds the disk full is a SIGBUS, so all blocks are taken now, and must not be copied
 * on write. Half of the free space is left to the program and the profile. Only a local disk has
 * extents: statfs() would miss a tmpfs under an overlay.
 */
static bool reserve(int file, uint64_t size)
{
    struct statvfs disk;
    if (ioctl(file, FS_IOC_FIEMAP, &(struct fiemap){.fm_length = 1}) < 0 ||
        fstatvfs(file, &disk) < 0 || size > (uint64_t)disk.f_bavail * disk.f_frsize / 2)
        return false;
    ioctl(file, FS_IOC_SETFLAGS, &(int){FS_NOCOW_FL}); /* refused where nothing is copied */
    return fallocate(file, 0, 0, size) == 0;
}

static int open_reserved(const char *neighbour, uint64_t size)
{
    g_autofree char *beside = neighbour ? g_path_get_dirname(neighbour) : NULL;
    const char *directories[] = {beside, g_get_tmp_dir(), "/var/tmp"};
    for (size_t i = !beside; i < G_N_ELEMENTS(directories); i++) {
        int file = open(directories[i], O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
        if (file >= 0 && reserve(file, size))
            return file;
        if (file >= 0)
            close(file);
    }
    return -1;
}

static void map_over_heap(int file, uint64_t size)
{
    size_t page = getpagesize();
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_full(size / PIECE, free);
    pieces = g_ptr_array_sized_new(size / PIECE);
    for (uint64_t offset = 0; offset < size; offset += PIECE) {
        char *block = malloc(PIECE + page);
        g_ptr_array_add(blocks, block);
        /* Another allocator, which may take its pages for private ones, does not use the break. */
        if (block < &end || block > (char *)sbrk(0))
            return;
        char *start = block + -(uintptr_t)block % page;
        if (mmap(start, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, offset) ==
            MAP_FAILED)
            return;
        /* Reading ahead makes large folios, and each first write to one costs its whole size. */
        madvise(start, PIECE, MADV_RANDOM);
        g_ptr_array_add(pieces, start);
    }
}

bool spill_begin(uint64_t history_size, uint64_t spare, uint64_t most_resident,
                 const char *neighbour)
{
    uint64_t size = (history_size * GROWTH + PIECE - 1) / PIECE * PIECE;
    if (pieces || history_size * GROWTH <= spare + ALLOWANCE ||
        !is_within_half_of(RLIMIT_FSIZE, size) || !is_within_half_of(RLIMIT_AS, size) ||
        !is_within_half_of(RLIMIT_DATA, size))
        return false;
    int file = open_reserved(neighbour, size);
    if (file < 0)
        return false;
    /* Large blocks come from the heap too, and it keeps what is free. */
    if (mallopt(M_MMAP_MAX, 0) && mallopt(M_TRIM_THRESHOLD, -1))
        map_over_heap(file, size);
    close(file);
    if (!pieces || !pieces->len)
        return false;
    resident_limit_begin(pieces, PIECE, most_resident);
    return true;
}

bool spill_end(void)
{
    g_autoptr(GPtrArray) mapped = g_steal_pointer(&pieces);
    if (!mapped)
        return false;
    resident_limit_end();
    malloc_trim(0);
    size_t page = getpagesize();
    for (unsigned i = 0; i < mapped->len; i++) {
        char *start = mapped->pdata[i];
        uintptr_t top = ((uintptr_t)sbrk(0) + page - 1) / page * page;
        size_t size = MIN(excess(top, (uintptr_t)start), PIECE);
        char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (copy != MAP_FAILED)
            mremap(memcpy(copy, start, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
        malloc_trim(0); /* drops the part of the copy that is free */
    }
    return true;
}
