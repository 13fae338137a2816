/* The records of calls that wait, and of those that end another's wait. */
#include <sys/syscall.h>

#include "common/base/clock.h"
#include "common/proc/system_call.h"
#include "record/rings/decoder.h"
#include "record/rings/ids.h"

#define LONGEST_WEIGHT (10 * SECOND)
#define MOST_EVENTFDS 65536

static bool is_valid(const struct touch *touch)
{
    return touch->medium < MEDIUM_COUNT && touch->role < ROLE_COUNT;
}

/*
 * Processes that got an eventfd by other ways than a fork, and its duplicates, go by other numbers.
 * The first look decides, so a number that could not be looked up stays the same too.
 */
static struct touch with_kernels_number(const struct decoder *decoder, const struct member *member,
                                        struct touch touch)
{
    if (touch.medium != MEDIUM_EVENTFD)
        return touch;
    void *known;
    if (!g_hash_table_lookup_extended(decoder->eventfds, (void *)touch.id, NULL, &known)) {
        char text[256];
        uint64_t number;
        bool is_found = proc_read(text, sizeof text, "/proc/%d/fdinfo/%d", member->pid,
                                  (int)touch.detail) > 0 &&
                        proc_number(text, "eventfd-id:", &number);
        known = (void *)(is_found ? number : touch.id | UINT64_C(1) << 63);
        if (g_hash_table_size(decoder->eventfds) >= MOST_EVENTFDS)
            g_hash_table_remove_all(decoder->eventfds);
        g_hash_table_insert(decoder->eventfds, (void *)touch.id, known);
    }
    return (struct touch){(uint64_t)known, 0, touch.medium, touch.role};
}

bool decode_touch(const struct decoder *decoder, struct member *member, struct record_cursor cursor,
                  struct event *event)
{
    const struct record_touch *record = record_take(&cursor, sizeof *record);
    if (!record || !is_valid(&record->touch))
        return false;
    event->type = EVENT_TOUCH;
    event->touch = with_kernels_number(decoder, member, record->touch);
    if (record->touch.medium == MEDIUM_SIGNAL && !member_shares_ids(member))
        event->touch.id = (int32_t)record->touch.id == member->name.pid ? member->pid : 0;
    if (record->touch.medium == MEDIUM_PROCESS_END && !member_shares_ids(member))
        event->touch.id = member_child(member, record->touch.id);
    return true;
}

/* The descriptor may lead elsewhere by now, so /proc only adds a name to what the record says. */
static struct wait_object descriptor_of(const struct record_call *record, const struct event *event,
                                        enum object_kind kind, char name[PATH_MAX])
{
    struct wait_object object = {kind, record->descriptor, record->flags & CALL_IS_OUTPUT,
                                 record->inode};
    if (kind == OBJECT_PIPE || kind == OBJECT_EVENTFD)
        return object;
    struct wait_object now = descriptor_describe(event->pid, event->pid, record->descriptor, name);
    if (now.id == record->inode || (!now.id && kind == OBJECT_DESCRIPTOR)) {
        object.name = now.name;
        object.kind = kind == OBJECT_DESCRIPTOR ? now.kind : kind;
    }
    return object;
}

static struct wait_object subject_of(struct member *member, const struct record_call *record,
                                     const struct event *event, char name[PATH_MAX])
{
    static const enum object_kind kinds[MEDIUM_COUNT] = {
        [MEDIUM_PIPE] = OBJECT_PIPE,           [MEDIUM_UNIX_SOCKET] = OBJECT_SOCKET,
        [MEDIUM_IP_SOCKET] = OBJECT_SOCKET,    [MEDIUM_LISTENER] = OBJECT_SOCKET,
        [MEDIUM_EVENTFD] = OBJECT_EVENTFD,     [MEDIUM_FILE] = OBJECT_FILE,
        [MEDIUM_TIMER] = OBJECT_TIME,          [MEDIUM_PROCESS_END] = OBJECT_CHILD,
        [MEDIUM_SIGNAL] = OBJECT_SIGNAL,       [MEDIUM_THREAD_END] = OBJECT_THREAD,
        [MEDIUM_MUTEX] = OBJECT_MUTEX,         [MEDIUM_RWLOCK] = OBJECT_RWLOCK,
        [MEDIUM_CONDITION] = OBJECT_CONDITION, [MEDIUM_SEMAPHORE] = OBJECT_SEMAPHORE,
        [MEDIUM_FUTEX] = OBJECT_FUTEX,         [MEDIUM_BARRIER] = OBJECT_BARRIER};
    const struct touch *subject = &record->subject;
    struct wait_object object = {kinds[subject->medium], -1, .id = subject->id};
    if (object.kind == OBJECT_FILE &&
        (record->system_call == SYS_flock || record->system_call == SYS_fcntl))
        object.kind = OBJECT_FILE_LOCK;
    if (object.kind == OBJECT_CHILD)
        object.id = member_child(member, subject->id);
    else if (object.kind == OBJECT_THREAD)
        object.id = member_thread(member, subject->id);
    else if (record->descriptor >= 0 && object.kind != OBJECT_TIME && object.kind != OBJECT_SIGNAL)
        object = descriptor_of(record, event, object.kind ?: OBJECT_DESCRIPTOR, name);
    return object;
}

static enum wait_ending ending_of(const struct touch *cause)
{
    return cause->medium == MEDIUM_TIMER    ? ENDED_BY_TIMEOUT
           : cause->medium == MEDIUM_SIGNAL ? ENDED_BY_SIGNAL
           : cause->role == ROLE_CLOSE      ? ENDED_BY_HANGUP
                                            : ENDED_BY_OBJECT;
}

/* 0 if it is unknown. */
static uint64_t deadline_of(const struct record_call *record, uint64_t start, uint64_t end)
{
    if (!(record->flags & (CALL_IS_DUE_FROM_START | CALL_IS_DUE_FROM_END)))
        return 0;
    uint64_t from = record->flags & CALL_IS_DUE_FROM_START ? start : end;
    return record->deadline < 0 ? MAX(excess(from, -(uint64_t)record->deadline), start)
                                : from + record->deadline;
}

bool decode_call(const struct decoder *decoder, struct member *member, struct record_cursor cursor,
                 struct event *event, const struct event_sink *sink)
{
    const struct record_call *record = record_take(&cursor, sizeof *record);
    struct snapshot snapshot;
    if (!record || !is_valid(&record->subject) || !is_valid(&record->cause) ||
        !record_take_snapshot(&cursor, &record->stack, &snapshot))
        return false;
    snapshot.time = event->time;
    snapshot.in_kernel = record->flags & CALL_WAS_RUNNING;
    snapshot.callee = record->function;
    snapshot.awaited = medium_is_in_memory(record->subject.medium) ? record->subject.id : 0;
    double weight = (double)record->weight_ticks * decoder->clock.nanoseconds_per_tick;
    struct event_call call = {
        .start = MIN(tick_clock_time(&decoder->clock, record->start_ticks), event->time),
        .weight = MIN(weight, LONGEST_WEIGHT),
        .stands_for_starved = record->flags & CALL_WAS_STARVED,
        .stands_for_running = record->flags & CALL_WAS_RUNNING,
        .totals = decoder_totals(decoder, record->run_time, record->sleeps),
        .running = record->running,
        .cause = with_kernels_number(decoder, member, record->cause),
    };
    uint64_t deadline = deadline_of(record, call.start, event->time);
    if (record->cause.medium == MEDIUM_TIMER)
        call.due_at = MIN(deadline, event->time);
    char name[PATH_MAX];
    struct wait_object object = subject_of(member, record, event, name);
    bool is_for_task = object.kind == OBJECT_CHILD || object.kind == OBJECT_THREAD;
    event->type = EVENT_CALL;
    event->wait = (struct event_wait){
        .kind = object.kind == OBJECT_FILE    ? WAIT_DISK
                : object_is_lock(object.kind) ? WAIT_LOCK
                                              : WAIT_SLEEP,
        .ending = ending_of(&record->cause),
        .object_count = object.kind != OBJECT_UNKNOWN,
        .peer_tid = is_for_task ? (int32_t)object.id : 0,
        .snapshot = &snapshot,
        .system_call = system_call_name(record->system_call),
        .objects = &object,
        .call = &call,
        .deadline = deadline,
    };
    event_emit(sink, event);
    return true;
}
