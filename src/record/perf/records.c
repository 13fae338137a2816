#include "record/perf/records.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "common/base/clock.h"
#include "common/proc/proc.h"

/* The kernel lets an event go on at the next tick. */
#define LONGEST_THROTTLING (10 * MILLISECOND)

#ifdef __x86_64__
static void take_registers(const uint64_t *values, struct snapshot *snapshot)
{
    /* The record has ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15. */
    static const uint8_t by_dwarf_number[] = {0, 3,  2,  1,  4,  5,  6,  7,
                                              9, 10, 11, 12, 13, 14, 15, 16};
    for (size_t i = 0; i < sizeof by_dwarf_number; i++)
        snapshot->registers[i] = values[by_dwarf_number[i]];
    snapshot->known_registers = 0xffff;
    snapshot->sp = values[7];
    snapshot->pc = values[8];
    /* The syscall instruction leaves its return address in cx; a fault does not. */
    snapshot->pc_follows_call = snapshot->in_kernel && values[2] == snapshot->pc;
}
#else
static void take_registers(const uint64_t *values, struct snapshot *snapshot)
{
    memcpy(snapshot->registers, values, sizeof snapshot->registers);
    snapshot->known_registers = UINT32_MAX;
    snapshot->sp = values[31];
    snapshot->pc = values[32];
}
#endif

void perf_sample_decode(const struct perf_event_header *record, struct perf_sample *sample)
{
    const int32_t *ids = (const void *)(record + 1);
    const uint64_t *at = (const uint64_t *)(ids + 2);
    uint64_t time = *at++, period = *at++, chain_length = *at++;
    struct snapshot *snapshot = &sample->snapshot;
    *sample = (struct perf_sample){ids[0], ids[1], period, {time}};
    snapshot->in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    bool has_context = chain_length && *at == (uint64_t)PERF_CONTEXT_KERNEL;
    snapshot->kernel_frames = at + has_context;
    snapshot->kernel_frame_count = chain_length - has_context;
    at += chain_length;

    uint64_t abi = *at++;
    snapshot->architecture =
        abi == PERF_SAMPLE_REGS_ABI_32 ? ARCHITECTURE_OTHER : ARCHITECTURE_NATIVE;
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
        take_registers(at, snapshot);
        at += __builtin_popcountll(PERF_REGISTERS);
    }
    uint64_t room = *at++;
    snapshot->bytes_address = snapshot->sp;
    snapshot->bytes = (const uint8_t *)at;
    snapshot->size = room ? at[room / sizeof *at] : 0;
}

struct task_body {
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* The kernel reports an exit when it takes the events from a process that execs a setuid file. */
static bool outlives_its_exit(const struct task_body *task)
{
    struct task_stat stat;
    return task->pid == task->tid && task_stat_read(task->pid, task->tid, &stat) &&
           !stat.is_exiting;
}

static void decode_task(const struct perf_event_header *record, struct event *event)
{
    const struct task_body *task = (const void *)(record + 1);
    event->pid = task->pid;
    event->tid = task->tid;
    event->start = (struct event_start){task->parent_pid, task->parent_tid};
    event->type = record->type == PERF_RECORD_FORK ? EVENT_THREAD_START
                  : outlives_its_exit(task)        ? EVENT_SWITCHES_BREAK
                                                   : EVENT_THREAD_END;
}

struct mapping_body {
    uint32_t pid, tid;
    uint64_t start, length, file_offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3], build_id[20];
        };
    };
    uint32_t protection, flags;
    char path[];
};

static void decode_mapping(const struct perf_event_header *record, struct event *event)
{
    const struct mapping_body *body = (const void *)(record + 1);
    event->type = EVENT_MAP;
    event->mapping = (struct event_mapping){
        .start = body->start,
        .end = body->start + body->length,
        .file_offset = body->file_offset,
        .path = strcmp(body->path, "//anon") ? body->path : "",
    };
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        event->mapping.build_id = body->build_id;
        event->mapping.build_id_size = body->build_id_size;
    } else {
        event->mapping.device = makedev(body->major, body->minor);
        event->mapping.inode = body->inode;
    }
}

static enum switch_kind switch_kind_of(uint16_t flags)
{
    if (!(flags & PERF_RECORD_MISC_SWITCH_OUT))
        return SWITCH_IN;
    return flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_OUT_PREEMPTED : SWITCH_OUT_TO_SLEEP;
}

void perf_record_decode(const struct perf_event_header *record, uint64_t time, int cpu,
                        uint64_t previous_sample, const struct event_sink *sink)
{
    /* Every record that is about one task starts with its ids. */
    const uint32_t *ids = (const void *)(record + 1);
    struct event event = {.origin = ORIGIN_PERF, .time = time, .pid = ids[0], .tid = ids[1]};
    switch (record->type) {
    case PERF_RECORD_SWITCH:
        event.type = EVENT_SWITCH;
        event.context_switch = (struct event_switch){switch_kind_of(record->misc), cpu};
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(record, &event);
        break;
    case PERF_RECORD_COMM:
        event.type = record->misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_THREAD_NAME;
        event.text = (const char *)(ids + 2);
        break;
    case PERF_RECORD_MMAP2:
        decode_mapping(record, &event);
        break;
    case PERF_RECORD_LOST:
        event = (struct event){.type = EVENT_LOST, .origin = ORIGIN_PERF, .time = time};
        event.lost = (struct event_lost){LOSS_KERNEL_RECORDS, ((const uint64_t *)(record + 1))[1],
                                         previous_sample};
        break;
    case PERF_RECORD_UNTHROTTLE:
        event = (struct event){EVENT_LOST, ORIGIN_PERF, time,
                               .lost = {LOSS_THROTTLED_SAMPLING, 1,
                                        MAX(previous_sample, excess(time, LONGEST_THROTTLING))}};
        break;
    default:
        return;
    }
    event_emit(sink, &event);
}
