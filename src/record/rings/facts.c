/* The records in lanes: timer samples, and what a process says of its life and its code. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "common/base/clock.h"
#include "record/rings/decoder.h"
#include "record/rings/ids.h"
#include "record/rings/image.h"
#include "record/rings/schemas.h"

#define MAX_PERIOD (60 * SECOND)

struct fact {
    struct decoder *decoder;
    struct member *member;
    const struct event_sink *sink;
    struct record_cursor cursor;
    struct event event; /* with the record's time and ids */
};

static void emit(struct fact *fact, enum event_type type)
{
    fact->event.type = type;
    event_emit(fact->sink, &fact->event);
}

static void emit_text(struct fact *fact, enum event_type type, const char *text)
{
    fact->event.text = text;
    emit(fact, type);
}

/* A signal that was blocked comes when a call unblocks it, or a handler returns to its call. */
static enum lateness_cause cause_of_lateness(const struct snapshot *snapshot)
{
    const uint64_t *registers = snapshot->registers;
    int64_t result = registers[0];
#ifdef __x86_64__
    /* The call's number is gone, but not its arguments, nor its return address in rcx. */
    uint64_t how = registers[5], size = registers[10];
    bool has_changed_mask =
        result == 0 && (how == SIG_UNBLOCK || how == SIG_SETMASK) && size == sizeof(uint64_t);
    if (registers[2] == snapshot->pc + 2) /* it is about to be restarted */
        return LATE_FOR_SIGNAL_MASK;
#else
    bool has_changed_mask = registers[8] == SYS_rt_sigprocmask;
#endif
    if (!snapshot->in_kernel)
        return LATE_FOR_NO_KNOWN_REASON;
    return has_changed_mask || result == -EINTR ? LATE_FOR_SIGNAL_MASK : LATE_FOR_SYSTEM_CALL;
}

/* The kernel looks at CPU timers once a tick. A long system call or a mask holds the signal back.
 */
static void set_period(const struct decoder *decoder, uint32_t overruns,
                       struct event_sample *sample)
{
    uint64_t usual = decoder->timer_period;
    double counted = ((double)overruns + 1) * (double)decoder->timer_interval;
    sample->period =
        counted > 1.5 * (double)usual ? (uint64_t)MIN(counted, MAX(usual, MAX_PERIOD)) : usual;
    sample->lateness = sample->period >= 3 * usual ? sample->period - usual : 0;
}

static bool decode_sample(struct fact *fact)
{
    const struct record_sample *record = record_take(&fact->cursor, sizeof *record);
    struct snapshot snapshot;
    if (!record || !record_take_snapshot(&fact->cursor, &record->stack, &snapshot))
        return false;
    snapshot.time = fact->event.time;
    snapshot.in_kernel = snapshot.pc_follows_call = record->after_system_call;
    fact->event.sample = (struct event_sample){
        .snapshot = &snapshot,
        .cpu = MAX(record->cpu, -1),
        .lateness_cause = cause_of_lateness(&snapshot),
        .tick = fact->decoder->timer_period,
    };
    set_period(fact->decoder, record->overruns, &fact->event.sample);
    emit(fact, EVENT_SAMPLE);
    return true;
}

static struct event_start creator_of(const struct fact *fact, const struct record_start *record)
{
    struct member *member = fact->member;
    if (record->header.type != RECORD_PROCESS_START)
        return (struct event_start){member->pid, member_thread(member, record->parent_tid)};
    if (member_shares_ids(member))
        return (struct event_start){MAX(record->parent_pid, 0), MAX(record->parent_tid, 0)};
    return (struct event_start){.parent_pid = process_parent(member->pid)};
}

/* Returns what it was before. */
static bool set_announced(const struct fact *fact, bool is_announced)
{
    uint8_t *byte = &fact->decoder->announced[(uint32_t)fact->event.pid % PID_LIMIT / 8];
    uint8_t bit = 1 << (fact->event.pid & 7), before = *byte;
    *byte = is_announced ? before | bit : before & ~bit;
    return before & bit;
}

static bool decode_start(struct fact *fact)
{
    const struct record_start *record = record_take(&fact->cursor, sizeof *record);
    if (!record || !memchr(record->name, '\0', sizeof record->name))
        return false;
    uint64_t birth = tick_clock_time(&fact->decoder->clock, record->birth_ticks);
    fact->event.time = MIN(fact->event.time, excess(birth, record->age));
    fact->event.start = creator_of(fact, record);
    fact->event.start.name = record->name[0] ? record->name : NULL;
    set_announced(fact, true);
    emit(fact, EVENT_THREAD_START);
    return true;
}

static bool decode_image(struct fact *fact)
{
    const struct record_image *record = record_take(&fact->cursor, sizeof *record);
    if (!record || !memchr(record->name, '\0', sizeof record->name) ||
        record->obstacle >= OBSTACLE_COUNT)
        return false;
    size_t size = record->arguments_size;
    const char *arguments = record_take(&fact->cursor, size);
    const char *path = record_take_string(&fact->cursor, PATH_MAX);
    if (!arguments || !path || (size && arguments[size - 1]))
        return false;

    int32_t pid = fact->event.pid;
    struct attempt image = {
        fact->event.time, record->name, path, {arguments, size}, record->obstacle};
    if (record->header.type == RECORD_IMAGE) {
        attempts_note_image(fact->decoder->attempts, pid, image.time, image.name, fact->sink);
        attempt_emit(&image, pid, fact->sink);
        return true;
    }
    if (record->header.type == RECORD_EXEC_ATTEMPT)
        emit(fact, EVENT_EXEC_ATTEMPT);
    attempts_add(fact->decoder->attempts, pid, &image, fact->sink);
    return true;
}

static bool decode_sampler(struct fact *fact)
{
    const struct record_value *record = record_take(&fact->cursor, sizeof *record);
    if (!record || record->value < 0 || record->value >= OBSTACLE_COUNT)
        return false;
    emit_text(fact, EVENT_SAMPLER, obstacle_text(record->value));
    return true;
}

static bool decode_map(struct fact *fact, enum event_type type)
{
    const struct record_map *record = record_take(&fact->cursor, sizeof *record);
    const char *path = record_take_string(&fact->cursor, PATH_MAX);
    if (!record || !path || record->start >= record->end ||
        record->build_id_size > sizeof record->build_id)
        return false;
    fact->event.mapping = (struct event_mapping){
        .start = record->start,
        .end = record->end,
        .file_offset = record->file_offset,
        .path = path,
        .build_id = record->build_id,
        .build_id_size = record->build_id_size,
    };
    emit(fact, type);
    return true;
}

static bool decode_text(struct fact *fact, enum event_type type)
{
    record_take(&fact->cursor, sizeof(struct record_text));
    const char *text = record_take_string(&fact->cursor, WIRE_MAX_NAME);
    if (text)
        emit_text(fact, type, text);
    return text;
}

static bool decode_accounting(struct fact *fact)
{
    static const enum run_state states[] = {
        [WIRE_ON_CPU] = RUN_STATE_ON_CPU,
        [WIRE_RUNNABLE] = RUN_STATE_RUNNABLE,
        [WIRE_ASLEEP] = RUN_STATE_ASLEEP,
        [WIRE_OFF_CPU] = RUN_STATE_OFF_CPU,
    };
    const struct record_accounting *record = record_take(&fact->cursor, sizeof *record);
    if (!record || record->run_state >= G_N_ELEMENTS(states))
        return false;
    fact->event.accounting = decoder_totals(fact->decoder, record->run_time, record->sleeps);
    fact->event.accounting.state = states[record->run_state];
    emit(fact, EVENT_ACCOUNTING);
    return true;
}

static bool decode_exit(struct fact *fact)
{
    const struct record_value *record = record_take(&fact->cursor, sizeof *record);
    if (!record || record->value < -1 || record->value > UINT16_MAX)
        return false;
    if (record->header.type == RECORD_CHILD_EXIT)
        attempts_note_reaping(fact->decoder->attempts, fact->event.pid);
    /* One that was killed before it ran, or made by a raw clone(), is known only by its end. */
    if (record->header.type == RECORD_CHILD_EXIT && !set_announced(fact, false)) {
        fact->event.start = (struct event_start){.parent_pid = fact->member->pid};
        emit(fact, EVENT_THREAD_START);
    }
    fact->event.wait_status = record->value;
    if (record->value >= 0)
        emit(fact, EVENT_EXIT_STATUS);
    /* A child has been reaped by now, so if nothing else saw its end, this does. */
    emit(fact, EVENT_PROCESS_END);
    return true;
}

static bool dispatch(struct fact *fact, const struct record_header *record)
{
    switch (record->type) {
    case RECORD_SAMPLE:
        return decode_sample(fact);
    case RECORD_THREAD_START:
    case RECORD_PROCESS_START:
    case RECORD_CHILD_START:
        return decode_start(fact);
    case RECORD_IMAGE:
    case RECORD_EXEC_ATTEMPT:
    case RECORD_CHILD_ATTEMPT:
        return decode_image(fact);
    case RECORD_SAMPLER:
        return decode_sampler(fact);
    case RECORD_MAP:
        return decode_map(fact, EVENT_MAP);
    case RECORD_UNMAP:
        return decode_map(fact, EVENT_UNMAP);
    case RECORD_THREAD_NAME:
        return decode_text(fact, EVENT_THREAD_NAME);
    case RECORD_PROCESS_NAME:
        return decode_text(fact, EVENT_PROCESS_NAME);
    case RECORD_PROCESS_TYPE:
        return decode_text(fact, EVENT_PROCESS_TYPE);
    case RECORD_ACCOUNTING:
        return decode_accounting(fact);
    case RECORD_THREAD_END:
        emit(fact, EVENT_THREAD_END);
        return true;
    case RECORD_EXEC_FAILURE:
        attempts_note_failure(fact->decoder->attempts, fact->event.pid);
        return true;
    case RECORD_EXIT:
    case RECORD_CHILD_EXIT:
        return decode_exit(fact);
    case RECORD_FILE_CALL:
    case RECORD_KERNEL_IO:
        return decode_file(fact->decoder, record, fact->event, fact->sink);
    case RECORD_PEAK_MEMORY ... RECORD_UNMAPPING:
        return decode_memory(record, fact->event, fact->sink);
    case RECORD_TOUCH:
        if (!decode_touch(fact->decoder, fact->member, fact->cursor, &fact->event))
            return false;
        emit(fact, EVENT_TOUCH);
        return true;
    case RECORD_CALL:
        return decode_call(fact->decoder, fact->member, fact->cursor, &fact->event, fact->sink);
    case RECORD_SCHEMA:
        return schemas_declare(fact->decoder->schemas, fact->member, record);
    default:
        return false;
    }
}

bool decode_fact(struct decoder *decoder, struct member *member, const struct record_header *record,
                 const struct event_sink *sink)
{
    if (record->tid <= 0)
        return false;
    bool is_about_child = record->type == RECORD_CHILD_START ||
                          record->type == RECORD_CHILD_ATTEMPT ||
                          record->type == RECORD_CHILD_EXIT ||
                          (record->type == RECORD_EXEC_FAILURE && record->tid != member->name.pid);
    int32_t tid =
        is_about_child ? member_child(member, record->tid) : member_thread(member, record->tid);
    struct fact fact = {
        .decoder = decoder,
        .member = member,
        .sink = sink,
        .cursor = record_cursor(record),
        .event =
            {
                .origin = ORIGIN_RUNTIME,
                .time = tick_clock_time(&decoder->clock, record->ticks),
                .pid = is_about_child ? tid : member->pid,
                .tid = tid,
            },
    };
    if (tid)
        return dispatch(&fact, record);

    /* A task of another pid namespace that ended before its id could be looked up. */
    if (record->type == RECORD_SAMPLE) {
        fact.event.lost = (struct event_lost){LOSS_TIMER_SAMPLES, 1, fact.event.time};
        emit(&fact, EVENT_LOST);
    }
    return true;
}

void decode_absence(struct decoder *decoder, int32_t pid, const struct absence_message *message,
                    size_t size, const struct event_sink *sink)
{
    uint64_t time = tick_clock_time(&decoder->clock, message->join.ticks);
    struct fact fact = {decoder, .sink = sink,
                        .event = {.origin = ORIGIN_RUNTIME, time, .pid = pid, .tid = pid}};
    size_t start = offsetof(struct absence_message, arguments), length = excess(size, start);
    if (size >= start && memchr(message->name, '\0', sizeof message->name) &&
        (!length || !message->arguments[length - 1])) {
        fact.event.time = excess(time, message->age);
        fact.event.start.parent_pid =
            pid == message->join.pid ? MAX(message->parent_pid, 0) : process_parent(pid);
        set_announced(&fact, true);
        emit(&fact, EVENT_THREAD_START);
        fact.event.time = time;
        attempts_note_image(decoder->attempts, pid, time, message->name, sink);
        attempt_emit(
            &(struct attempt){time, message->name, .arguments = {message->arguments, length}}, pid,
            sink);
    }
    emit_text(&fact, EVENT_SAMPLER, obstacle_text(OBSTACLE_NO_ARENA));
}
