#include "program/runtime/arenas.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "common/wire/digits.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/shield.h"
#include "program/runtime/safe/timer.h"
#include "program/runtime/sockets.h"

#define LEAST_ARENA (2 * ARENA_UNIT)
/* A segment is attached whole for a moment, and under mlockall() filled with pages. */
#define LARGEST_SEGMENT (1u << 30)
#define LARGEST_LOCKED_SEGMENT (8u << 20)

static bool map_header(int file, uint64_t size)
{
    long header =
        size < LEAST_ARENA
            ? -1
            : SYSTEM_CALL(mmap, membership.header, ARENA_HEADER_SIZE, PROT_READ | PROT_WRITE,
                          MAP_SHARED | (membership.header ? MAP_FIXED : 0), file, 0);
    if (header < 0)
        return false;
    membership.header = (struct arena_header *)header;
    membership.arena_units = smaller(size, ARENA_MAX_SIZE) / ARENA_UNIT;
    return true;
}

/*
 * Gives its size, or 0. The kernel lets a process reach another's descriptor only if it might also
 * inspect that process, so not after a change of user, or from a user namespace or a Landlock
 * domain.
 */
static uint64_t find_common_arena(char path[48])
{
    const struct session *session = &membership.session;
    char *end = put_number(put_text(path, "/proc/"), session->recorder.pid, 10);
    put_number(put_text(end, "/fd/"), session->arena_descriptor, 10);
    /* The pid may be another's by now or in here, whose files are not even to be opened. */
    struct stat found = {0};
    bool is_there =
        session->arena_inode && SYSTEM_CALL(newfstatat, AT_FDCWD, path, &found, 0) == 0 &&
        S_ISREG(found.st_mode) && !found.st_nlink && found.st_ino == session->arena_inode;
    return is_there ? found.st_size : 0;
}

bool arenas_join_common(const struct status *status)
{
    char path[48];
    uint64_t size = status->is_nested || status->filters != membership.session.filters
                        ? 0
                        : find_common_arena(path);
    if (!size)
        return false;
    long file = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return false;
    membership.is_nested = false;
    membership.is_common = map_header(file, size) && link_open(file, NULL);
    SYSTEM_CALL(close, file);
    return membership.is_common;
}

/* A file beyond the limit on file sizes would bring SIGXFSZ. */
static uint64_t largest_file(void)
{
    struct rlimit limit = {RLIM_INFINITY};
    SYSTEM_CALL(prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    return smaller(limit.rlim_cur, ARENA_MAX_SIZE) / ARENA_UNIT * ARENA_UNIT;
}

static int share_file(int connection, int file)
{
    uint64_t size = largest_file();
    int result = SYSTEM_CALL(ftruncate, file, size);
    if (result == 0)
        result = SYSTEM_CALL(fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    if (result < 0 || !map_header(file, size))
        return result ?: -ENOMEM;
    arena_header_init(membership.header, membership.session.state);
    return link_open(file, NULL) ? sockets_send_arena(connection, file) : -ENOMEM;
}

int arenas_join_own(void)
{
    membership.is_common = false;
    int connection = sockets_connect_to_join(&membership.is_nested), result = connection;
    if (connection >= 0) {
        char name[32];
        put_number(put_text(name, ARENA_NAME_PREFIX), membership.session.recorder.pid, 10);
        int file = result = SYSTEM_CALL(memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
        if (file >= 0) {
            result = share_file(connection, file);
            SYSTEM_CALL(close, file);
        }
        SYSTEM_CALL(close, connection);
    }
    if (result < 0)
        link_abandon();
    return result;
}

struct segment {
    int32_t id;
    size_t size;
    struct arena_header *header; /* where all of it is attached */
};

static long create_segment(size_t size)
{
    long id = -EEXIST;
    for (uint32_t i = 0, first = scatter(link_ticks()) >> 32; i < ARENA_KEYS && id == -EEXIST; i++)
        id = SYSTEM_CALL(shmget, ARENA_KEY_PREFIX + (first + i) % ARENA_KEYS, size,
                         IPC_CREAT | IPC_EXCL | SHM_NORESERVE | S_IRUSR | S_IWUSR);
    return id;
}

static bool attach_segment(struct segment *segment)
{
    for (size_t size = memory_is_locked() ? LARGEST_LOCKED_SEGMENT : LARGEST_SEGMENT;
         size >= LEAST_ARENA; size /= 4) {
        long id = create_segment(size), address = id < 0 ? id : SYSTEM_CALL(shmat, id, 0, 0);
        if (address >= 0) {
            *segment = (struct segment){id, size, (struct arena_header *)address};
            return true;
        }
        if (id >= 0)
            SYSTEM_CALL(shmctl, id, IPC_RMID, 0);
    }
    return false;
}

/* One that is marked for removal goes with its last user, who may end before the recorder looks. */
static bool recorder_will_remove_segment(void)
{
    struct stat namespace = {0};
    char path[48];
    return !membership.is_nested && SYSTEM_CALL(geteuid) == membership.session.uid &&
           SYSTEM_CALL(newfstatat, AT_FDCWD, "/proc/thread-self/ns/ipc", &namespace, 0) == 0 &&
           namespace.st_ino == membership.session.ipc_namespace && find_common_arena(path);
}

static void announce_move(const struct segment *segment)
{
    struct arena_header *old = membership.header;
    union arena_move move = {.segment = segment->id, .token = scatter(link_ticks()) >> 32 | 1};
    segment->header->token = move.token;
    uint64_t none = 0;
    bool is_posted = atomic_compare_exchange_strong(
        &old->moves[old->move_count++ % ARENA_MAX_MOVES], &none, move.word);
    /* A recorder that ends looks once more after it has said so. */
    if (!is_posted || !recorder_will_remove_segment() || old->state == WIRE_ENDED)
        SYSTEM_CALL(shmctl, segment->id, IPC_RMID, 0);
}

static bool move_to(struct link *link, const struct segment *segment)
{
    arena_header_init(segment->header, link_state());
    announce_move(segment);
    int timers = link->first_label->timers;
    link_close(link);
    SYSTEM_CALL(munmap, (char *)segment->header + ARENA_HEADER_SIZE,
                segment->size - ARENA_HEADER_SIZE);
    if (SYSTEM_CALL(mremap, segment->header, ARENA_HEADER_SIZE, ARENA_HEADER_SIZE,
                    MREMAP_MAYMOVE | MREMAP_FIXED, membership.header) < 0) {
        SYSTEM_CALL(munmap, segment->header, ARENA_HEADER_SIZE);
        return false;
    }
    membership.is_common = false;
    membership.arena_units = segment->size / ARENA_UNIT;
    if (!link_open(-1, NULL))
        return false;
    timers_count(timers);
    return true;
}

bool arenas_move(void)
{
    static _Atomic int32_t mover;
    SHIELDED;
    struct link *link = link_current();
    if (!link || (!membership.is_common && membership.header->members == 1) ||
        atomic_exchange(&mover, link->name.pid) == link->name.pid)
        return true;
    struct segment segment;
    bool has_moved =
        link_state() != WIRE_ENDED && attach_segment(&segment) && move_to(link, &segment);
    mover = 0;
    return has_moved;
}
