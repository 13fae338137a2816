#include "record/rings/arena.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/base/keys.h"
#include "common/proc/optional_call.h"

/* The first units are taken again and again, so they keep their pages. */
#define WARM_UNITS 128
#define ORPHAN_AGE 2 /* seconds */

int arena_file_create(void)
{
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    g_autofree char *name = g_strdup_printf(ARENA_NAME_PREFIX "%d", getpid());
    int file = optional_system_call(SYS_memfd_create, (long)name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || (ftruncate(file, (off_t)MIN(limit.rlim_cur, ARENA_MAX_SIZE)) == 0 &&
                     fchmod(file, S_IRUSR | S_IWUSR) == 0 &&
                     fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0))
        return file;
    close(file);
    return -1;
}

static struct arena *create(void *header, size_t size, uint64_t inode)
{
    struct arena arena = {header, ARENA_HEADER_SIZE, MIN(size, ARENA_MAX_SIZE), inode,
                          .members = g_hash_table_new(key_hash, NULL)};
    return g_memdup2(&arena, sizeof arena);
}

/* Touching a file that shrank, or huge pages that ran out, would raise SIGBUS in the recorder. */
static bool is_safe_to_map(int file, struct stat *status)
{
    struct statfs filesystem;
    int seals = fcntl(file, F_GET_SEALS);
    return seals >= 0 && (seals & F_SEAL_SHRINK) && fstatfs(file, &filesystem) == 0 &&
           filesystem.f_type == TMPFS_MAGIC && fstat(file, status) == 0 &&
           status->st_size >= (off_t)2 * ARENA_UNIT;
}

struct arena *arena_map(int file)
{
    struct stat status;
    void *header = is_safe_to_map(file, &status)
                       ? mmap(NULL, ARENA_HEADER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    return header == MAP_FAILED ? NULL : create(header, status.st_size, status.st_ino);
}

/* The id may be anybody's segment, which is then left as it is. */
static struct arena *attach(union arena_move move)
{
    struct shmid_ds status;
    if (shmctl(move.segment, IPC_STAT, &status) < 0 || status.shm_segsz < 2 * (size_t)ARENA_UNIT ||
        !((status.shm_perm.mode & SHM_DEST) ||
          (uint32_t)status.shm_perm.__key - ARENA_KEY_PREFIX < ARENA_KEYS))
        return NULL;
    struct arena_header *header = shmat(move.segment, NULL, 0);
    if (header == MAP_FAILED)
        return NULL;
    if (header->token != move.token) {
        shmdt(header);
        return NULL;
    }
    shmctl(move.segment, IPC_RMID, NULL);
    munmap((char *)header + ARENA_HEADER_SIZE, status.shm_segsz - ARENA_HEADER_SIZE);
    return create(header, status.shm_segsz, move.segment);
}

/* A recorder that runs takes up a segment long before it is this old. */
void arena_remove_orphans(void)
{
    g_autofree char *table = NULL;
    g_file_get_contents("/proc/sysvipc/shm", &table, NULL, NULL);
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        int key, id;
        struct shmid_ds status;
        if (sscanf(line, "%d %d", &key, &id) == 2 &&
            (uint32_t)key - ARENA_KEY_PREFIX < ARENA_KEYS &&
            optional_system_call(SYS_shmctl, id, IPC_STAT, (long)&status) == 0 &&
            status.shm_nattch == 0 && status.shm_segsz % ARENA_UNIT == 0 &&
            status.shm_perm.cuid == geteuid() && status.shm_ctime + ORPHAN_AGE <= time(NULL))
            shmctl(id, IPC_RMID, NULL);
    }
}

struct arena *arena_take_move(struct arena *arena)
{
    struct arena_header *header = arena_header(arena);
    for (size_t i = 0; i < ARENA_MAX_MOVES && arena->moves_taken != header->move_count; i++) {
        _Atomic uint64_t *place = &header->moves[i];
        union arena_move move = {*place ? atomic_exchange(place, 0) : 0};
        if (!move.word)
            continue;
        arena->moves_taken++;
        struct arena *next = attach(move);
        if (next)
            return next;
    }
    return NULL;
}

void arena_destroy(struct arena *arena)
{
    arena_set_state(arena, WIRE_ENDED);
    munmap(arena->memory, arena->mapped_size);
    g_hash_table_unref(arena->members);
    g_free(arena);
}

void arena_set_state(struct arena *arena, enum wire_state state)
{
    struct arena_header *header = arena_header(arena);
    /* Every member reads these all the time, so they are not written for nothing. */
    if (header->state != state || header->gate != (state == WIRE_ACTIVE)) {
        header->state = state;
        header->gate = state == WIRE_ACTIVE;
    }
}

static bool reach(struct arena *arena, uint32_t end_unit)
{
    size_t size = (size_t)end_unit * ARENA_UNIT;
    if (size <= arena->mapped_size)
        return true;
    void *memory = size <= arena->size
                       ? mremap(arena->memory, arena->mapped_size, size, MREMAP_MAYMOVE)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
        return false;
    arena->memory = memory;
    arena->mapped_size = size;
    return true;
}

static bool read_label(struct arena *arena, uint32_t unit, struct found_ring *ring)
{
    if (!unit || !reach(arena, unit + 1))
        return false;
    /* Volatile, so that what is checked here is what gets used. */
    const volatile struct ring_label *label = arena_label(arena, unit);
    *ring = (struct found_ring){label->member, label->kind, unit, label->units};
    return ring->member.pid > 0 && ring->kind >= RING_LANE && ring->kind <= RING_TALLIES &&
           ring->units && ring->units <= ARENA_GROUP_UNITS - unit % ARENA_GROUP_UNITS &&
           reach(arena, unit + ring->units);
}

unsigned arena_find_rings(struct arena *arena, GArray *rings)
{
    unsigned unsound = 0;
    uint32_t groups = arena_header(arena)->group_count;
    for (uint32_t number = 0; number < MIN(groups, ARENA_MAX_GROUPS); number++) {
        _Atomic uint64_t *opened = &arena_header(arena)->groups[number].opened;
        /* Pairs with the last store in the runtime's open_ring(). */
        for (uint64_t bits = *opened ? atomic_exchange(opened, 0) : 0; bits; bits &= bits - 1) {
            struct found_ring ring;
            if (read_label(arena, number * ARENA_GROUP_UNITS + __builtin_ctzll(bits), &ring))
                g_array_append_val(rings, ring);
            else
                unsound++;
        }
    }
    return unsound;
}

void arena_free_ring(struct arena *arena, uint32_t unit, uint32_t units)
{
    if (units > 1 || unit >= WARM_UNITS)
        madvise(arena_label(arena, unit), (size_t)units * ARENA_UNIT, MADV_REMOVE);
    arena_header(arena)->groups[unit / ARENA_GROUP_UNITS].taken &= ~unit_bits(unit, units);
}

bool arena_ring_is_mapped_by(const struct arena *arena, uint32_t unit, int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *maps = NULL;
    g_autofree char *pattern = g_strdup_printf(" rw-s 0*%" PRIx64 " \\S+ %" PRIu64 " ",
                                               (uint64_t)unit * ARENA_UNIT, arena->inode);
    return g_file_get_contents(path, &maps, NULL, NULL) &&
           g_regex_match_simple(pattern, maps, G_REGEX_RAW, 0);
}
