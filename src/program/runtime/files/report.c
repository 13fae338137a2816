/*
 * A call is a marker with its stack while the pace allows, and else only adds to its file's totals:
 * by a small record, or if the file has many such calls, in a tally that needs no room in a ring.
 */
#include <errno.h>
#include <string.h>

#include "program/runtime/caller.h"
#include "program/runtime/capture.h"
#include "program/runtime/errands.h"
#include "program/runtime/files/known.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/safe/shield.h"
#include "program/runtime/thread_life.h"
#include "program/runtime/waits/call.h"

/* In microseconds: between a process's markers, how far it may be ahead, and a call that always
 * gets one. */
#define PACE 1000
#define BURST 1000000
#define SLOW_CALL 1000
/* After the burst, a marker that is slow to make, as in Python, counts as up to this many. */
#define MOST_PACES 10
#define PACE_PER_COST 50
#define CALLS_WORTH_A_TALLY 16

static _Atomic uint64_t paced_until;

static struct {
    atomic_bool is_held;
    const struct link *link;
    struct file_tally *first; /* NULL until they are needed */
    unsigned count;
} tallies;

void files_reset_after_fork(void)
{
    paced_until = 0;
    tallies.is_held = false;
    tallies.link = NULL;
}

static bool deserves_marker(uint64_t now, uint64_t duration)
{
    return atomic_load_explicit(&paced_until, memory_order_relaxed) <= now + ticks_in(BURST) ||
           duration >= ticks_in(SLOW_CALL);
}

/* Threads may lose each other's updates. */
static void pay_for_marker(uint64_t start)
{
    uint64_t due = atomic_load_explicit(&paced_until, memory_order_relaxed), pace = ticks_in(PACE);
    uint64_t limit = start + ticks_in(BURST);
    uint64_t price = smaller((link_ticks() - start) * PACE_PER_COST, MOST_PACES * pace);
    if (due + pace <= limit || price < pace)
        price = pace;
    if (due <= limit)
        atomic_store_explicit(&paced_until, (due > start ? due : start) + price,
                              memory_order_relaxed);
}

static struct file_tally *find_tally(struct link *link, int32_t tid, const char *path)
{
    struct ring_writer opened;
    if (tallies.link != link) {
        bool is_open =
            link_open_ring(link, RING_TALLIES,
                           (FILE_TALLY_COUNT + 1) * sizeof *tallies.first / ARENA_UNIT, &opened);
        tallies.first = is_open ? (struct file_tally *)opened.ring->data : NULL;
        tallies.link = link;
        tallies.count = 0;
    }
    if (!tallies.first)
        return NULL;
    uint32_t hash = 0;
    for (const char *at = path; *at; at++)
        hash = hash * 33 + *at;
    struct file_tally *tally = tallies.first, *end = tally + tallies.count;
    while (tally < end &&
           !(tally->path_hash == hash && tally->tid == tid && strcmp(tally->path, path) == 0))
        tally++;
    if (tally < end || tallies.count == FILE_TALLY_COUNT)
        return tally < end ? tally : NULL;
    tallies.count++;
    tally->path_hash = hash;
    tally->first_ticks = link_ticks();
    copy_text(tally->path, path, FILE_PATH_SIZE - 1);
    /* Pairs with the load in the recorder's read_tallies(). */
    atomic_store_explicit(&tally->tid, tid, memory_order_release);
    return tally;
}

/* Returns false if the file has no tally. */
static bool add_to_tally(struct link *link, int32_t tid, struct known_file *file,
                         const uint64_t *sums)
{
    if (!file->tally && ++file->calls % CALLS_WORTH_A_TALLY == 0 &&
        !atomic_exchange(&tallies.is_held, true)) {
        file->tally = find_tally(link, tid, file->path);
        tallies.is_held = false;
    }
    for (int i = 0; file->tally && i < FILE_SUM_COUNT; i++) {
        _Atomic uint64_t *sum = &file->tally->sums[i];
        atomic_store_explicit(sum, atomic_load_explicit(sum, memory_order_relaxed) + sums[i],
                              memory_order_relaxed);
    }
    return file->tally;
}

/* `caller` is NULL for no marker. Returns false if there was no room. */
static bool send_call(struct thread *thread, struct record_file_call call, const char *path,
                      const caller_state *caller, uint64_t now)
{
    size_t size = record_round(sizeof call + strlen(path) + 1);
    size_t room = caller ? stack_copy_size(thread, caller->sp) : 0;
    if (caller)
        modules_report_new(true);
    struct draft draft;
    struct record_file_call *record =
        draft_begin(&draft, size + (caller ? sizeof(struct wire_capture) + room : 0),
                    caller ? DROP_MARKER : DROP_FACT);
    if (!record)
        return false;
    *record = call;
    record->has_stack = caller != NULL;
    copy_text((char *)(record + 1), path, FILE_PATH_SIZE - 1);
    if (caller)
        size += capture_write(thread, caller, (void *)((char *)record + size), room);
    draft_commit(&draft, RECORD_FILE_CALL, size, thread->tid, now);
    return true;
}

/* NULL if they cannot be had now. */
static struct known_files *hold_known_files(struct thread *thread, const struct link *link)
{
    if (!thread->files)
        thread->files = memory_map_uninherited(sizeof *thread->files);
    struct known_files *known = thread->files;
    if (!known || known->is_in_use)
        return NULL;
    known->is_in_use = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (known->link && (known->link != link || known->tid != thread->tid)) {
        known->by_path.tally = known->no_file.tally = NULL;
        for (size_t i = 0; i < KNOWN_DESCRIPTORS; i++) {
            if (known->by_descriptor[i].tally)
                known->by_descriptor[i].tally = NULL;
        }
    }
    known->link = link;
    known->tid = thread->tid;
    return known;
}

void files_end(const struct file_call *call)
{
    uint64_t now = link_ticks();
    KEEP_ERRNO;
    caller_state caller;
    cpu_read_here(&caller);
    struct link *link = link_current();
    struct thread *thread = link && may_call_kernel() ? thread_self() : NULL;
    if (!thread)
        return;
    SHIELDED;
    struct known_files *known = hold_known_files(thread, link);
    struct known_file spare, *file = file_of_call(known, &spare, call);
    uint64_t bytes = call->result > 0 ? call->result : 0;
    struct record_file_call record = {
        .sums = {[FILE_CALLS] = 1,
                 [FILE_MISSES] =
                     call->path && (call->result == -ENOENT || call->result == -ENOTDIR),
                 [FILE_BYTES_READ] = call->operation == FILE_READ ? bytes : 0,
                 [FILE_BYTES_WRITTEN] = call->operation == FILE_WRITE ? bytes : 0,
                 [FILE_TIME] = call->start && now > call->start ? now - call->start : 0},
        .operation = call->operation,
    };
    /* Of what is no file only the bytes count, to be set against the kernel's. */
    bool is_done = !file || (!*file->path && !record.sums[FILE_BYTES_READ] &&
                             !record.sums[FILE_BYTES_WRITTEN]);
    if (!is_done && *file->path && call->start && deserves_marker(now, record.sums[FILE_TIME])) {
        is_done = send_call(thread, record, file->path, &caller, now);
        pay_for_marker(now);
    }
    if (!is_done && !(known && add_to_tally(link, thread->tid, file, record.sums)))
        send_call(thread, record, file->path, NULL, now);
    atomic_signal_fence(memory_order_seq_cst);
    if (known)
        known->is_in_use = false;
}

void files_report_own_reading(uint64_t bytes)
{
    struct thread *thread = thread_self();
    if (thread)
        send_call(thread,
                  (struct record_file_call){.sums[FILE_BYTES_READ] = bytes, .operation = FILE_READ},
                  "", NULL, link_ticks());
}

void files_report_kernel_count(void)
{
    if (!(membership.session.flags & SESSION_FOLLOWS_FILES))
        return;
    uint64_t counts[2];
    errand_run(ERRAND_BYTES_MOVED, NULL, counts);
    struct draft draft;
    struct record_kernel_io *record =
        counts[0] == WIRE_UNKNOWN ? NULL : draft_begin(&draft, sizeof *record, DROP_FACT);
    if (record) {
        *record = (struct record_kernel_io){.read = counts[0], .written = counts[1]};
        draft_commit(&draft, RECORD_KERNEL_IO, sizeof *record, link_pid(), link_ticks());
    }
}
