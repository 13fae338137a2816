/*
 * A long call is reported with its stack, between two readings of the thread's totals, so its time
 * on a CPU is exact. The first reading must be made before the length is known: it is, at
 * places whose calls were lately long. Brief calls are picked by their length, and a pick stands
 * for blocked or starved time as often as the measured calls from its place were so.
 *
 * Where calls tend to sleep, picks also stand for their running time. The timer misses most of it:
 * the kernel charges a woken thread for the way out of idleness, on which the tick is still off.
 */
#include "program/runtime/waits/waiting.h"

#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/safe/sample.h"
#include "program/runtime/safe/shield.h"
#include "program/runtime/thread_life.h"
#include "program/runtime/waits/descriptors.h"
#include "program/runtime/waits/outcome.h"
#include "program/runtime/waits/touches.h"

/* All in microseconds. */
#define LONG_CALL 1000
#define PICK_PERIOD 4000
#define FRESH_READING 100
/* A process reports a long call for each price, and may save up. Beyond that, fewer are long. */
#define PRICE 500
#define SAVINGS (2000 * PRICE)

#define CREDIT_OF_LONG_CALL 4
#define MOST_DOUBLINGS 10
#define SHARE_MEMORY 32
#define SLEEPY_SHARE 32 /* in 255ths */
#define MEASURES_IN_A_ROW 4
#define PICKS_PER_MEASURE 16 /* once a place's shares are known */
/* The golden section of 256 spreads the lots evenly, so a small share is not left to chance. */
#define LOT_STEP 159

_Atomic uint32_t waiter_counts[1 << WAITER_COUNT_BITS] BULKY;

/* Threads race for these, which makes the budget a little loose. */
static _Atomic uint64_t paid_until;
static _Atomic unsigned doublings;

static atomic_bool has_counted;

/* A short process is spared the page. */
void waiting_reset_after_fork(void)
{
    for (size_t i = 0; has_counted && i < COUNT_OF(waiter_counts); i++)
        atomic_store_explicit(&waiter_counts[i], 0, memory_order_relaxed);
}

static uint64_t long_call_ticks(void)
{
    return ticks_in(LONG_CALL) << atomic_load_explicit(&doublings, memory_order_relaxed);
}

static void pay(uint64_t now)
{
    uint64_t before = paid_until, owed = before > now ? before - now : 0;
    if (owed > ticks_in(SAVINGS) && doublings < MOST_DOUBLINGS) {
        doublings++;
        owed /= 2;
    } else if (doublings && owed == 0) {
        doublings = now - before > ticks_in(SAVINGS) ? 0 : doublings - 1;
        owed = ticks_in(SAVINGS / 4);
    }
    paid_until = now + owed + ticks_in(PRICE);
}

static uint8_t random_byte(struct call_notes *notes)
{
    notes->random = scatter(notes->random + notes->read_at + 1);
    return notes->random >> 56;
}

/* The child of vfork runs on its parent's record. */
static bool is_own_record(const struct thread *thread)
{
    return may_call_kernel() && link_gate_is_open() && thread->tid == SYSTEM_CALL(gettid);
}

static struct record_accounting read_totals(struct thread *thread)
{
    struct record_accounting totals = thread_own_totals();
    thread->calls.read_at = totals.header.ticks;
    thread->calls.sleeps = totals.sleeps;
    return totals;
}

static __attribute__((noinline)) void measure(struct waiting_call *call)
{
    if (!is_own_record(call->thread))
        return;
    struct call_notes *notes = &call->thread->calls;
    bool is_fresh = call->start - notes->read_at < ticks_in(FRESH_READING);
    if (!is_fresh) {
        struct record_accounting totals = read_totals(call->thread);
        report_totals(call->thread->tid, &totals);
    }
    call->run_time = thread_run_time(0);
    call->sleeps = notes->sleeps;
    call->is_measured = true;
    call->start = link_ticks();
}

static void announce(struct waiting_call *call)
{
    enum touch_role role = call->kind == CALL_WRITE ? ROLE_GIVE : ROLE_TAKE;
    if (!touch_is_due(&call->thread->calls, call->object << 8 | 0x80 | role, call->start))
        return;
    struct touch touch = descriptor_touch(call->object, role);
    if (touch.medium <= MEDIUM_EVENTFD)
        touch_send(touch);
}

static bool is_sleepy(const struct call_site *site)
{
    return site->blocked + site->starved >= SLEEPY_SHARE;
}

void waiting_begin(struct waiting_call *call)
{
    struct thread *thread = call->thread =
        link_gate_is_open() ? thread_locals.thread ?: thread_self() : NULL;
    if (!thread)
        return;
    if (call->kind == CALL_MEMORY) {
        thread_stop_waiting(thread);
        atomic_fetch_add_explicit(waiter_count(call->object), 1, memory_order_relaxed);
        thread->calls.counted_in = waiter_count(call->object);
        if (!has_counted)
            has_counted = true;
    }
    atomic_store_explicit(&thread->calls.is_in_call, true, memory_order_relaxed);
    call->start = link_ticks();
    if (call->kind == CALL_READ || call->kind == CALL_WRITE)
        announce(call);
    call->site =
        &thread->calls.sites[scatter((uintptr_t)call->caller + ((uintptr_t)call << 16)) >> 58];
    call->is_measured = false;
    if (call->site->credit)
        measure(call);
    if (is_sleepy(call->site))
        thread->calls.picked_until = call->start + long_call_ticks();
}

static void send_call(const struct waiting_call *call, long result, const struct record_call *facts)
{
    struct wire_stack here;
    cpu_read_here(&here);
    SHIELDED;
    modules_report_new(true);
    struct draft draft;
    size_t room = stack_copy_size(call->thread, here.sp);
    struct record_call *record = draft_begin(&draft, sizeof *record + room, DROP_CALL);
    if (!record)
        return;
    record->start_ticks = call->start;
    record->weight_ticks = facts->weight_ticks;
    record->running =
        call->is_measured && !facts->weight_ticks ? facts->run_time - call->run_time : WIRE_UNKNOWN;
    record->run_time = facts->run_time;
    record->sleeps = facts->sleeps;
    record->flags = facts->flags;
    record->function = (uintptr_t)call->function;
    record->system_call = call->system_call;
    record->stack = here;
    outcome_describe(call, result, record);
    size_t size = stack_copy(call->thread, here.sp, &record->stack, room);
    draft_commit(&draft, RECORD_CALL, sizeof *record + size, call->thread->tid,
                 facts->header.ticks);
}

static void end_long_call(const struct waiting_call *call, long result)
{
    struct record_accounting totals = read_totals(call->thread);
    pay(totals.header.ticks);
    call->site->credit = CREDIT_OF_LONG_CALL;
    send_call(call, result,
              &(struct record_call){totals.header, .run_time = totals.run_time, totals.sleeps});
}

static void add_fading(uint32_t *sum, uint64_t nanoseconds)
{
    *sum += nanoseconds / 64 - *sum / SHARE_MEMORY;
}

/* Picks go by length, so the shares must too. The wait after a sleep counts as part of that. */
static void learn_shares(const struct waiting_call *call, uint64_t duration)
{
    struct call_site *site = call->site;
    uint64_t running = thread_run_time(0) - call->run_time;
    struct record_accounting totals = read_totals(call->thread);
    report_totals(call->thread->tid, &totals);
    uint64_t whole = duration * 1000000 / (ticks_in(1000) ?: 1);
    uint64_t off_cpu = whole - smaller(running, whole);
    bool has_slept = totals.sleeps != call->sleeps;
    site->credit -= site->credit > 0;
    site->measured += site->measured < SHARE_MEMORY;
    add_fading(&site->whole_time, whole);
    add_fading(&site->blocked_time, has_slept ? off_cpu : 0);
    add_fading(&site->starved_time, has_slept ? 0 : off_cpu);
    site->blocked = smaller(255ULL * site->blocked_time / (site->whole_time + 1), 255);
    site->starved = smaller(255ULL * site->starved_time / (site->whole_time + 1), 255);
}

static void pick(const struct waiting_call *call, long result, uint64_t end)
{
    struct call_notes *notes = &call->thread->calls;
    struct call_site *site = call->site;
    uint64_t period =
        ticks_in(PICK_PERIOD) > long_call_ticks() ? ticks_in(PICK_PERIOD) : long_call_ticks();
    /* At random, so as not to fall into step with the program. */
    notes->until_pick += period * (random_byte(notes) + 128) / 256;
    /* Several in a row: in an event loop, the call after one that slept may never sleep. */
    if (!site->credit &&
        (site->measured < SHARE_MEMORY || random_byte(notes) < 256 / PICKS_PER_MEASURE))
        site->credit = MEASURES_IN_A_ROW;
    unsigned lot = site->lot += LOT_STEP;
    uint16_t flags = lot < site->blocked                      ? CALL_WAS_BLOCKED
                     : lot < site->blocked + site->starved    ? CALL_WAS_STARVED
                     : is_sleepy(site) && call->thread->timer ? CALL_WAS_RUNNING
                                                              : 0;
    if (doublings)
        pay(end);
    if (flags)
        send_call(
            call, result,
            &(struct record_call){.header.ticks = end, .weight_ticks = period, .flags = flags});
}

static __attribute__((noinline)) void end_slowly(const struct waiting_call *call, long result,
                                                 uint64_t end, bool is_long)
{
    if (!is_own_record(call->thread))
        return;
    if (is_long) {
        end_long_call(call, result);
        return;
    }
    if (call->is_measured)
        learn_shares(call, end - call->start);
    if (call->thread->calls.until_pick <= 0)
        pick(call, result, end);
}

void waiting_end(const struct waiting_call *call, long result)
{
    struct thread *thread = call->thread;
    if (!thread)
        return;
    if (call->kind == CALL_MEMORY)
        thread_stop_waiting(thread);
    atomic_store_explicit(&thread->calls.is_in_call, false, memory_order_relaxed);
    thread->calls.picked_until = 0;
    /* Meanwhile the program may have forbidden the counter. */
    if (!link_current())
        return;
    uint64_t end = link_ticks(), duration = end - call->start;
    bool is_long = duration >= long_call_ticks();
    if (is_long || (thread->calls.until_pick -= duration) <= 0 || call->is_measured)
        end_slowly(call, result, end, is_long);
}
