#include "record/rings/member.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/wire/records.h"

/* Touching a file that shrank, or huge pages that ran out, would raise SIGBUS in the recorder. */
static bool is_safe_to_map(int file, struct stat *status)
{
    struct statfs filesystem;
    int seals = fcntl(file, F_GET_SEALS);
    return seals >= 0 && (seals & F_SEAL_SHRINK) && fstatfs(file, &filesystem) == 0 &&
           filesystem.f_type == TMPFS_MAGIC && fstat(file, status) == 0 &&
           status->st_size >= ARENA_UNIT;
}

static struct member *create(void *arena, size_t file_size)
{
    struct member member = {.arena = arena,
                            .mapped_size = ARENA_UNIT,
                            .file_size = file_size,
                            .rings = g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&member, sizeof member);
}

struct member *member_create(int arena_file, int32_t pid, int32_t inner_pid)
{
    struct stat status;
    if (!is_safe_to_map(arena_file, &status))
        return NULL;
    void *arena = mmap(NULL, ARENA_UNIT, PROT_READ | PROT_WRITE, MAP_SHARED, arena_file, 0);
    if (arena == MAP_FAILED)
        return NULL;
    struct member *member = create(arena, MIN(status.st_size, ARENA_MAX_SIZE));
    member->pid = pid;
    member->inner_pid = inner_pid;
    member->inode = status.st_ino;
    member->guest_room =
        MIN((status.st_size - member->file_size) / GUEST_ARENA_SIZE, ARENA_MAX_GUESTS);
    return member;
}

struct member *member_create_guest(struct member *host, uint32_t number)
{
    uint64_t offset = guest_arena_offset(number);
    uint8_t *start = mremap(host->arena, 0, offset + ARENA_UNIT, MREMAP_MAYMOVE);
    if (start == MAP_FAILED)
        return NULL;
    munmap(start, offset);
    struct member *guest = create(start + offset, GUEST_ARENA_SIZE);
    guest->host = host;
    host->living_guests++;
    return guest;
}

void member_release_guest(struct member *guest)
{
    guest->host->living_guests--;
    if (guest->pid)
        madvise(guest->arena, guest->mapped_size, MADV_REMOVE);
}

void member_destroy(struct member *member)
{
    munmap(member->arena, member->mapped_size);
    g_ptr_array_unref(member->rings);
    g_clear_pointer(&member->schemas, g_hash_table_unref);
    g_clear_pointer(&member->outer_ids, g_hash_table_unref);
    g_free(member->tallied);
    g_free(member);
}

static void add_rings(struct member *member, size_t offset)
{
    while (offset < member->mapped_size && member->rings->len < ARENA_MAX_RINGS) {
        uint32_t shape = ((const struct ring *)(member->arena + offset))->shape;
        uint32_t size = ring_shape_size(shape), kind = shape - size;
        if (size == 0 || size > member->mapped_size - offset ||
            (kind != RING_LANE && kind != RING_MARKERS && kind != RING_TALLIES)) {
            member->corrupt_records++;
            return;
        }
        struct member_ring *ring = g_new(struct member_ring, 1);
        *ring = (struct member_ring){
            .member = member,
            .offset = offset,
            .kind = kind,
            .reader.capacity = size - sizeof(struct ring),
        };
        g_ptr_array_add(member->rings, ring);
        offset += size;
    }
}

static void follow_growth(struct member *member)
{
    /* Pairs with the store in the runtime's pass_ring(). */
    size_t used = atomic_load_explicit(&member_header(member)->used, memory_order_acquire);
    size_t known = member->mapped_size;
    if (used <= known || used > member->file_size || used % ARENA_UNIT)
        return;
    void *arena = mremap(member->arena, known, used, MREMAP_MAYMOVE);
    if (arena == MAP_FAILED)
        return;
    member->arena = arena;
    member->mapped_size = used;
    add_rings(member, known);
}

void member_collect(struct member *member)
{
    follow_growth(member);
    for (unsigned i = 0; i < member->rings->len; i++) {
        struct member_ring *ring = member->rings->pdata[i];
        bool is_broken = !ring_collect(&ring->reader, member_ring_memory(ring));
        member->corrupt_records += is_broken && !ring->is_broken;
        ring->is_broken = is_broken;
    }
}

bool member_ring_peek(struct member_ring *ring, struct record_header *header)
{
    enum ring_status status = ring_peek(&ring->reader, member_ring_memory(ring), header);
    if (status == RING_RECORD && record_size(header) > WIRE_MAX_RECORD) {
        ring->reader.position = ring->reader.end;
        status = RING_CORRUPT;
    }
    ring->member->corrupt_records += status == RING_CORRUPT;
    return status == RING_RECORD;
}

void member_ring_take(struct member_ring *ring, const struct record_header *header, void *copy)
{
    memcpy(copy, member_ring_memory(ring)->data + ring->reader.position, record_size(header));
    memcpy(copy, header, sizeof *header);
    ring_advance(&ring->reader, header);
}

void member_set_state(struct member *member, enum wire_state state)
{
    /* Lone flags, which publish nothing else. */
    struct arena_header *header = member_header(member);
    atomic_store_explicit(&header->state, state, memory_order_relaxed);
    atomic_store_explicit(&header->gate, state == WIRE_ACTIVE, memory_order_relaxed);
}
