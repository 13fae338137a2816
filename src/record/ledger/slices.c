#include "record/ledger/slices.h"

static void slice_clear(void *slice)
{
    wait_unref(((struct slice *)slice)->wait);
    wait_unref(((struct slice *)slice)->call);
    stack_unref(((struct slice *)slice)->preempted_in);
}

void slices_init(struct slices *slices, const struct thread_info *thread, uint64_t grain)
{
    *slices = (struct slices){
        .grain = grain,
        .list = g_array_new(false, false, sizeof(struct slice)),
        .since = thread->start,
        .cpu = -1,
        .current = thread->existed ? PART_UNKNOWN : PART_WAKING,
        .has_baseline = !thread->existed,
        .has_switches = thread->has_switches,
        .read_at = thread->start,
        .squared_at = thread->start,
    };
    g_array_set_clear_func(slices->list, slice_clear);
}

void slices_deinit(struct slices *slices)
{
    g_array_unref(slices->list);
    wait_unref(slices->wait);
    wait_unref(slices->woken_from);
    stack_unref(slices->preempted_in);
    for (int i = 0; i < AXIS_COUNT; i++)
        axis_deinit(&slices->axes[i]);
}

static struct slice *last_slice(const struct slices *slices)
{
    return slices->list->len ? slice_at(slices, slices->list->len - 1) : NULL;
}

enum sleep_class slices_class_of(const struct slices *slices, uint64_t duration)
{
    if (!slices->has_switches || duration >= 3 * slices->grain)
        return SLEEP_OTHER;
    return duration < slices->grain ? SLEEP_TINY : SLEEP_BRIEF;
}

static void append(struct slices *slices, enum slice_kind kind, enum part part, uint64_t duration)
{
    struct slice *slice = last_slice(slices);
    if (kind != SLICE_MIXED || !slice || slice->kind != SLICE_MIXED ||
        slice->start < slices->sealed_at ||
        slices->since - slice->start >= MIXED_SLICE_GRAINS * slices->grain) {
        struct slice fresh = {
            .start = slices->since, .kind = kind, .sleep_class = slices_class_of(slices, duration)};
        g_array_append_val(slices->list, fresh);
        slice = last_slice(slices);
    }
    slice->parts[part] += duration;
    slice->wakes += part == PART_BLOCKED;
    slice->cpu = slices->cpu;
    slices->since += duration;

    if (part == PART_RUNNING)
        slices->run_time += duration;
    if (part == PART_BLOCKED)
        slices->in_bursts_until = slices->run_time + LONGEST_BURST;
    if (part == PART_WAKING || part == PART_PREEMPTED) {
        slices->run_delay += duration;
        slices->starved_total += duration;
    }
}

void slices_book(struct slices *slices, enum part part, uint64_t duration)
{
    if (duration == 0)
        return;
    if (part == PART_WAKING && slices->woken_from) {
        append(slices, SLICE_OWN_WAIT, part, duration);
        last_slice(slices)->wait = wait_ref(slices->woken_from);
        return;
    }
    append(slices, duration < slices->grain ? SLICE_MIXED : SLICE_PLAIN, part, duration);
    if (part == PART_PREEMPTED && duration >= slices->grain)
        last_slice(slices)->preempted_in = g_steal_pointer(&slices->preempted_in);
    g_clear_pointer(&slices->preempted_in, stack_unref);
    g_clear_pointer(&slices->woken_from, wait_unref);
}

static bool was_picked(const struct slices *slices, const char *system_call)
{
    for (size_t i = 0; i < G_N_ELEMENTS(slices->picked_calls); i++) {
        if (slices->picked_calls[i] == system_call)
            return true;
    }
    return false;
}

bool slices_wait_is_picked(const struct slices *slices)
{
    const struct wait *wait = slices->wait;
    return wait && wait->stack && wait->stack->in_waiting_hook &&
           was_picked(slices, wait->seen.system_call);
}

void slices_note_call(struct slices *slices, const char *system_call)
{
    const char **list = slices->picked_calls;
    if (was_picked(slices, system_call))
        return;
    memmove(list + 1, list, sizeof slices->picked_calls - sizeof *list);
    list[0] = system_call;
}

/*
 * Looks come a period apart, so a sleep of a third of a period is seen one time in three, and each
 * one seen stands for two more. It keeps its own time, and earns that part of a mark.
 */
static void note_short_sleep(struct slices *slices, uint64_t duration, uint64_t kept)
{
    struct wait *wait = slices->wait;
    double unseen_share = 1 - (double)kept / POLL_PERIOD;
    if (!slices->has_switches) /* readings give a sleep's length only to within a period */
        unseen_share = duration < 2 * POLL_PERIOD;
    /* The thread picks among such calls itself. Of a fleeting one, only the name is known. */
    bool is_hooked =
        wait->stack ? wait->stack->in_waiting_hook : was_picked(slices, wait->seen.system_call);
    if (unseen_share <= 0 || is_hooked)
        return;
    enum sleep_class sleep_class = slices_class_of(slices, duration);
    double *credit = &slices->seen_sleep_credit[sleep_class];
    *credit += unseen_share;
    if (*credit < 0.5)
        return;
    *credit -= 1;
    axis_add(&slices->axes[sleep_class], (struct mark){.time = slices->since + duration / 2,
                                                       .period = POLL_PERIOD,
                                                       .pace = POLL_PERIOD,
                                                       .wait = wait_ref(wait)});
}

void slices_book_sleep(struct slices *slices, uint64_t duration)
{
    bool should_have_been_seen = duration >= 2 * POLL_PERIOD;
    bool was_seen = slices->wait && !slices->wait->seen.is_fleeting;
    bool is_own = was_seen ? duration >= slices->grain : should_have_been_seen;
    if (slices->wait)
        note_short_sleep(slices, duration, is_own ? duration : 0);
    if (is_own) {
        append(slices, SLICE_OWN_WAIT, PART_BLOCKED, duration);
        last_slice(slices)->wait = wait_ref(slices->wait);
        wait_unref(slices->woken_from);
        slices->woken_from = g_steal_pointer(&slices->wait);
    } else {
        slices_book(slices, PART_BLOCKED, duration);
        g_clear_pointer(&slices->wait, wait_unref);
    }
}

void slices_book_current(struct slices *slices, uint64_t until)
{
    uint64_t duration = excess(until, slices->since);
    if (slices->current == PART_BLOCKED)
        slices_book_sleep(slices, duration);
    else
        slices_book(slices, slices->current, duration);
}

static uint64_t convert_blocked(struct slices *slices, struct slice *slice, enum part part,
                                uint64_t wanted)
{
    uint64_t amount = MIN(wanted, slice->parts[PART_BLOCKED]);
    slice->parts[PART_BLOCKED] -= amount;
    slice->parts[part] += amount;
    if (part == PART_RUNNING) {
        slices->run_time += amount;
    } else {
        slices->run_delay += amount;
        slices->starved_total += amount;
    }
    return amount;
}

typedef uint64_t slice_weight(const struct slice *slice);

static uint64_t time_after_wake(const struct slice *slice)
{
    uint64_t blocked = slice->woken_at ? slice->parts[PART_BLOCKED] : 0;
    return MIN(excess(slice->start + blocked, slice->woken_at), blocked);
}

/* A long sleep is no more likely to end in a long wait than one of a turn on a CPU. */
static uint64_t room_for_waking(const struct slice *slice)
{
    uint64_t blocked = slice->woken_at ? 0 : slice->parts[PART_BLOCKED];
    return MIN(blocked, slice->wakes * TURN_LENGTH);
}

/* A long wait makes a long call, so one that was reported is the likelier place for it. */
static uint64_t room_in_call(const struct slice *slice)
{
    return slice->call ? room_for_waking(slice) : 0;
}

static uint64_t wake_count(const struct slice *slice)
{
    return slice->wakes;
}

static uint64_t weigh_unsquared(const struct slices *slices, slice_weight *weight)
{
    uint64_t total = 0;
    for (unsigned i = slices->list->len; i-- > 0;) {
        const struct slice *slice = slice_at(slices, i);
        if (slice->start + slice_duration(slice) <= slices->squared_at)
            break;
        total += weight(slice);
    }
    return total;
}

/* Returns how much of the amount found no room. */
static uint64_t share_out(struct slices *slices, enum part part, uint64_t amount,
                          slice_weight *weight)
{
    uint64_t left = weigh_unsquared(slices, weight);
    for (unsigned i = slices->list->len; left && i-- > 0;) {
        struct slice *slice = slice_at(slices, i);
        uint64_t own = weight(slice);
        amount -= convert_blocked(slices, slice, part, MIN((double)amount * own / left, amount));
        left -= own;
    }
    return amount;
}

uint64_t slices_book_known_wakings(struct slices *slices, uint64_t amount)
{
    uint64_t known = MIN(amount, weigh_unsquared(slices, time_after_wake));
    return amount - known + share_out(slices, PART_WAKING, known, time_after_wake);
}

void slices_book_other_wakings(struct slices *slices, uint64_t amount, uint64_t unbooked)
{
    amount = share_out(slices, PART_WAKING, amount, room_in_call);
    double room = weigh_unsquared(slices, room_for_waking);
    if (room)
        share_out(slices, PART_WAKING, amount * room / (room + MIN(unbooked, TURN_LENGTH)),
                  room_for_waking);
}

void slices_book_switching(struct slices *slices, uint64_t amount)
{
    share_out(slices, PART_RUNNING, amount, wake_count);
}

void slices_take_back_sleep(struct slices *slices, enum part part, uint64_t amount)
{
    for (unsigned i = slices->list->len; amount && i-- > 0;)
        amount -= convert_blocked(slices, slice_at(slices, i), part, amount);
}
