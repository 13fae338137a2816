/* The file is mapped whole, and handed out from its start in blocks whose sizes are powers of two.
 */
#include "common/base/scratch.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SMALLEST_ORDER 4
/* A block of this size lies on pages of its own. It is not used again, but given back to the disk.
 */
#define LARGE_ORDER 20
#define LARGE ((size_t)1 << LARGE_ORDER)

static struct scratch {
    char *start; /* NULL if there is no mapping */
    int file;    /* -1 once it has moved to memory */
    size_t size, reserved, used;
    size_t block_count;
    size_t touched;                 /* since the last rest */
    void *free_blocks[LARGE_ORDER]; /* each starts with the address of the next */
} scratch;

/* Only a local disk has extents: statfs() would miss a tmpfs under an overlay. */
static int open_on_disk(const char *directory)
{
    int file = open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0)
        return -1;
    ioctl(file, FS_IOC_SETFLAGS, &(int){FS_NOCOW_FL}); /* refused where nothing is touched */
    if (ioctl(file, FS_IOC_FIEMAP, &(struct fiemap){.fm_length = 1}) == 0 &&
        fallocate(file, 0, 0, LARGE) == 0)
        return file;
    close(file);
    return -1;
}

static uint64_t half_of_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur / 2 : 0;
}

void scratch_open(uint64_t most, const char *neighbour)
{
    size_t size = MIN(most, MIN(half_of_limit(RLIMIT_FSIZE), half_of_limit(RLIMIT_AS) / 4));
    if (scratch.start || size < LARGE)
        return;
    g_autofree char *beside = neighbour ? g_path_get_dirname(neighbour) : NULL;
    const char *directories[] = {beside, g_get_tmp_dir(), "/var/tmp"};
    int file = -1;
    for (size_t i = !beside; file < 0 && i < G_N_ELEMENTS(directories); i++)
        file = open_on_disk(directories[i]);
    if (file < 0)
        return;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED) {
        close(file);
        return;
    }
    madvise(start, size, MADV_DONTFORK);
    /* Reading ahead makes large folios, and each first write to one costs its whole size. */
    madvise(start, size, MADV_RANDOM);
    scratch = (struct scratch){start, file, size, LARGE};
}

static size_t whole_pages(size_t size)
{
    return (size + LARGE - 1) / LARGE * LARGE;
}

/*
 * A page that finds the disk full is a SIGBUS, so no byte is handed out before it has its place on
 * the disk. As much again is left to the program and the profile.
 */
static bool reserve(size_t end)
{
    struct statvfs disk;
    if (end <= scratch.reserved)
        return true;
    end = whole_pages(end);
    if (end > scratch.size || fstatvfs(scratch.file, &disk) < 0 ||
        (uint64_t)disk.f_bavail * disk.f_frsize < end + (end - scratch.reserved) ||
        fallocate(scratch.file, 0, scratch.reserved, end - scratch.reserved) < 0)
        return false;
    scratch.reserved = end;
    return true;
}

static unsigned order_of(size_t size)
{
    return MAX(g_bit_storage(size - 1), SMALLEST_ORDER);
}

/* NULL if the file has no room. */
static void *take(unsigned order)
{
    void **reused = order < LARGE_ORDER ? scratch.free_blocks[order] : NULL;
    if (reused) {
        scratch.free_blocks[order] = *reused;
        scratch.block_count++;
        return reused;
    }
    size_t at = order < LARGE_ORDER ? scratch.used : whole_pages(scratch.used);
    if (!scratch.start || !reserve(at + ((size_t)1 << order)))
        return NULL;
    scratch.used = at + ((size_t)1 << order);
    scratch.block_count++;
    return scratch.start + at;
}

static void give_back(void *block, unsigned order)
{
    if (--scratch.block_count == 0) {
        munmap(scratch.start, scratch.size);
        if (scratch.file >= 0)
            close(scratch.file);
        scratch = (struct scratch){0};
    } else if (order >= LARGE_ORDER) {
        madvise(block, (size_t)1 << order, scratch.file < 0 ? MADV_DONTNEED : MADV_REMOVE);
    } else {
        *(void **)block = scratch.free_blocks[order];
        scratch.free_blocks[order] = block;
    }
}

void *scratch_resize(void *block, size_t size, size_t new_size)
{
    bool is_here = (uintptr_t)block - (uintptr_t)scratch.start < scratch.size;
    if (block && !is_here)
        return g_realloc(block, new_size);
    char *moved = new_size ? take(order_of(new_size)) ?: g_malloc(new_size) : NULL;
    for (size_t at = 0, kept = MIN(size, new_size); at < kept; at += LARGE) {
        memcpy(moved + at, (char *)block + at, MIN(kept - at, LARGE));
        scratch_touch(MIN(kept - at, LARGE));
    }
    if (block)
        give_back(block, order_of(size));
    return moved;
}

void scratch_rest(void)
{
    scratch.touched = 0;
    if (scratch.start && scratch.file >= 0)
        madvise(scratch.start, scratch.reserved, MADV_DONTNEED);
}

void scratch_touch(size_t bytes)
{
    if (scratch.start && (scratch.touched += bytes) >= 2 * LARGE)
        scratch_rest();
}

bool scratch_move_to_memory(void)
{
    if (!scratch.start || scratch.file < 0)
        return false;
    char *copy = mmap(NULL, scratch.reserved, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    /* The holes are most of the file, and need no memory. */
    for (off_t at = 0, end; (at = lseek(scratch.file, at, SEEK_DATA)) >= 0; at = end) {
        end = lseek(scratch.file, at, SEEK_HOLE);
        memcpy(copy + at, scratch.start + at, end - at);
    }
    if (mremap(copy, scratch.reserved, scratch.reserved, MREMAP_MAYMOVE | MREMAP_FIXED,
               scratch.start) == MAP_FAILED) {
        munmap(copy, scratch.reserved);
        return false;
    }
    munmap(scratch.start + scratch.reserved, scratch.size - scratch.reserved);
    scratch.size = scratch.reserved;
    close(scratch.file);
    scratch.file = -1;
    return true;
}
