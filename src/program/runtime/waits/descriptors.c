#include "program/runtime/waits/descriptors.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/wire/digits.h"
#include "program/runtime/waits/addresses.h"
#include "program/runtime/waits/touches.h"

#define TABLE_SIZE 4096u
#define STANDARD_STREAMS 3
#define LIFETIME_MILLISECONDS 128

/* One word, so that no thread sees half of another's store. */
union entry {
    uint64_t word;
    struct {
        uint64_t id : CHANNEL_ID_BITS;
        uint64_t medium : 4;
        uint64_t is_known : 1, is_locked : 1, has_no_inode : 1;
        uint64_t round : 8;  /* the descriptor divided by the table's size */
        uint64_t epoch : 13; /* when the kernel was asked */
    };
};

_Static_assert(sizeof(union entry) == sizeof(uint64_t) && MEDIUM_MUTEX <= 16, "one word");

static _Atomic uint64_t standard[STANDARD_STREAMS], table[TABLE_SIZE] BULKY;
static _Atomic unsigned used_size;

static _Atomic uint64_t *place_of(unsigned descriptor)
{
    return descriptor < STANDARD_STREAMS ? &standard[descriptor] : &table[descriptor % TABLE_SIZE];
}

static union entry load(unsigned descriptor)
{
    union entry entry = {atomic_load_explicit(place_of(descriptor), memory_order_relaxed)};
    return entry.round == descriptor / TABLE_SIZE ? entry : (union entry){0};
}

static void store(unsigned descriptor, union entry entry)
{
    unsigned index = descriptor % TABLE_SIZE;
    entry.round = descriptor / TABLE_SIZE;
    atomic_store_explicit(place_of(descriptor), entry.word, memory_order_relaxed);
    if (index >= atomic_load_explicit(&used_size, memory_order_relaxed))
        atomic_store_explicit(&used_size, index + 1, memory_order_relaxed);
}

static union entry entry_at(uint64_t now)
{
    uint64_t lifetime = ticks_in(LIFETIME_MILLISECONDS * 1000);
    return (union entry){.is_known = true, .epoch = now >> (63 - __builtin_clzll(lifetime | 1))};
}

static struct channel channel_without_inode(int descriptor, uint64_t now)
{
    static const struct {
        char link[24];
        enum medium medium;
    } kinds[] = {{"anon_inode:[eventfd]", MEDIUM_EVENTFD},
                 {"anon_inode:[pidfd]", MEDIUM_PROCESS_END},
                 {"anon_inode:[signalfd]", MEDIUM_SIGNAL},
                 {"anon_inode:[timerfd]", MEDIUM_TIMER}};
    char path[48], link[sizeof kinds->link] = "";
    put_number(put_text(path, "/proc/thread-self/fd/"), descriptor, 10);
    SYSTEM_CALL(readlinkat, AT_FDCWD, path, link, sizeof link - 1);
    struct channel channel = {MEDIUM_NONE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(link, kinds[i].link) == 0)
            channel.medium = kinds[i].medium;
    }
    if (channel.medium == MEDIUM_EVENTFD)
        channel.id = scatter(now + scatter(link_pid())) >> (64 - CHANNEL_ID_BITS);
    return channel;
}

static __attribute__((noinline)) union entry identify(int descriptor, union entry old, uint64_t now)
{
    struct stat status = {0};
    if (!may_call_kernel() || SYSTEM_CALL(fstat, descriptor, &status) < 0)
        return (union entry){0};
    union entry entry = entry_at(now);
    entry.has_no_inode = !(status.st_mode & S_IFMT);
    struct channel channel = {MEDIUM_NONE, status.st_ino ^ scatter(status.st_dev)};
    if (entry.has_no_inode)
        channel = old.has_no_inode ? (struct channel){old.medium, old.id}
                                   : channel_without_inode(descriptor, now);
    else if (S_ISSOCK(status.st_mode))
        channel = socket_channel(descriptor, status.st_ino);
    else if (!S_ISCHR(status.st_mode))
        channel.medium = S_ISFIFO(status.st_mode) ? MEDIUM_PIPE : MEDIUM_FILE;
    entry.medium = channel.medium;
    entry.id = channel.id;
    entry.is_locked = old.is_locked && old.id == entry.id;
    store(descriptor, entry);
    return entry;
}

static union entry look_up(int descriptor, uint64_t now)
{
    if (descriptor < 0)
        return (union entry){0};
    union entry entry = load(descriptor);
    return entry.is_known && entry.epoch == entry_at(now).epoch ? entry
                                                                : identify(descriptor, entry, now);
}

struct touch descriptor_touch(int descriptor, enum touch_role role)
{
    union entry entry = look_up(descriptor, link_ticks());
    return (struct touch){entry.id, entry.medium == MEDIUM_EVENTFD ? descriptor : 0, entry.medium,
                          role};
}

void descriptor_forget(int descriptor)
{
    if (load(descriptor).is_known)
        store(descriptor, (union entry){0});
}

void descriptor_note_process(int descriptor, int32_t pid)
{
    union entry entry = entry_at(link_ticks());
    entry.has_no_inode = true;
    entry.medium = MEDIUM_PROCESS_END;
    entry.id = pid;
    store(descriptor, entry);
}

void descriptor_note_lock(int descriptor)
{
    union entry entry = calls_reporter() ? look_up(descriptor, link_ticks()) : (union entry){0};
    entry.is_locked = true;
    if (entry.medium == MEDIUM_FILE)
        store(descriptor, entry);
}

/* Programs close descriptors by the thousand, so the kernel is asked only of the standard ones. */
void descriptors_report_closing(unsigned first, unsigned last)
{
    struct thread *thread = calls_reporter();
    unsigned known = atomic_load_explicit(&used_size, memory_order_relaxed);
    size_t end = first == last ? (size_t)first + 1
                               : smaller((size_t)last + 1,
                                         known > STANDARD_STREAMS ? known : STANDARD_STREAMS);
    for (size_t descriptor = first; descriptor < end; descriptor++) {
        bool asks = thread && descriptor < STANDARD_STREAMS;
        union entry entry = asks ? look_up(descriptor, link_ticks()) : load(descriptor);
        if (thread && (entry.is_locked || (entry.medium && entry.medium <= MEDIUM_IP_SOCKET)))
            touch_send((struct touch){entry.id, 0, entry.medium, ROLE_CLOSE});
        descriptor_forget(descriptor);
    }
    /* Its number may be given out again at once. */
    for (size_t i = 0; thread && i < COUNT_OF(thread->calls.touches); i++)
        thread->calls.touches[i].key = 0;
}
