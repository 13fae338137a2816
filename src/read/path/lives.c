#include "read/path/lives.h"

#include <math.h>

#include "read/profile/ranges.h"

/* A waker is awake at some time this near to the end of the wait. */
#define WAKING_MS 1
#define MOST_SIBLINGS 256
/* Less running than this may be no more than a thread's dying, or a misdated sleep. */
#define LEAST_WORK_MS 15
/* Giving back a process's memory takes no longer. */
#define LONGEST_EXIT_MS 1000

double thread_birth(const struct profile *profile, const struct profile_thread *thread)
{
    return fmax(thread->start, profile->meta.start);
}

double thread_death(const struct profile *profile, const struct profile_thread *thread)
{
    return fmax(fmin(thread->end, profile->meta.end), thread_birth(profile, thread));
}

uint32_t thread_creator(const struct profile_thread *thread)
{
    const struct profile_wake *first = thread_wake_count(thread) ? thread_wake_at(thread, 0) : NULL;
    return first && first->kind == WAKE_START ? first->waker : PROFILE_NONE;
}

static bool has_worked_since(const struct profile *profile, const struct profile_thread *thread,
                             double time)
{
    const Column *samples = thread_timed_samples(thread);
    double running = 0;
    for (size_t i = samples->len; i-- > 0 && running <= LEAST_WORK_MS;) {
        struct profile_sample sample = g_array_index(samples, struct profile_sample, i);
        if (sample.time + sample.weight < time)
            break;
        if (profile_stack_state(profile, sample.stack) == STATE_RUNNING)
            running += sample.time + sample.weight - fmax(sample.time, time);
    }
    return running > LEAST_WORK_MS;
}

/* A sleep whose end nobody saw, and after which it hardly ran, is one that it was killed in. */
static double last_sign_of_life(const struct profile *profile, const struct profile_thread *thread)
{
    const struct profile_wake *last = NULL;
    FOR_EACH_WAKE(wake, thread)
        last = !last || wake->end > last->end ? wake : last;
    return !last || !wake_has_blocked(last) || last->ending != ENDED_UNSEEN || last->waker_tid ||
                   has_worked_since(profile, thread, last->end)
               ? thread->end
               : last->start;
}

uint32_t thread_ender(const struct profile *profile, uint32_t index)
{
    const struct profile_thread *main = profile_thread_at(profile, index);
    double end = profile_process_at(profile, main->process)->end;
    double asleep = NAN, latest = -INFINITY;
    uint32_t ender = index;
    for (uint32_t i = index + 1; main->is_main && i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        if (thread->process != main->process)
            break;
        size_t count = thread_wake_count(thread);
        const struct profile_wake *last = count ? thread_wake_at(thread, count - 1) : NULL;
        if (last && last->kind == WAKE_QUIT && last->evidence != EVIDENCE_INFERRED)
            return i;
        asleep = i == index + 1 ? last_sign_of_life(profile, main) : asleep;
        double time = last_sign_of_life(profile, thread);
        /* To have been awake is not enough: a periodic thread is, whoever ends the process. */
        if (time > latest && end - time < LONGEST_EXIT_MS &&
            has_worked_since(profile, thread, asleep)) {
            latest = time;
            ender = i;
        }
    }
    return isnan(asleep) ? index : ender;
}

const struct profile_sample *thread_sample_at(const struct profile_thread *thread, double time)
{
    const Column *samples = thread_timed_samples(thread);
    size_t count = samples_count_before(samples, time);
    return count ? &g_array_index(samples, struct profile_sample, count - 1) : NULL;
}

bool wake_lacks_waker(const struct profile_wake *wake)
{
    return object_is_in_memory(wake->subject) && !wake->waker_tid && !wake->is_brief &&
           !wake->is_open && !wake->may_time_out && wake->kind != WAKE_TIMEOUT &&
           wake->kind != WAKE_SIGNAL && wake->kind != WAKE_DISK;
}

static bool was_awake(const struct profile *profile, const struct profile_thread *thread,
                      double time)
{
    if (thread_birth(profile, thread) >= time || thread->end < time - WAKING_MS)
        return false;
    const struct profile_wake *wait = thread_wake_before(thread, time - WAKING_MS);
    if (!wait || wait->is_brief)
        return true;
    /* One that waited for the same thing was woken along with the waiter. */
    return wait->end < time + (wait->kind == WAKE_TIMEOUT || wait->waker_tid ? 1 : -1) * WAKING_MS;
}

size_t wake_candidates(const struct profile *profile, uint32_t waiter,
                       const struct profile_wake *wake, uint32_t *candidates)
{
    uint32_t process = profile_thread_at(profile, waiter)->process, first = waiter;
    /* The end of a process wakes all its threads. */
    if (wake->end >= profile_process_at(profile, process)->end - WAKING_MS &&
        wake->ending == ENDED_UNSEEN && !profile_thread_at(profile, waiter)->is_main)
        return 0;
    while (first && waiter - first < MOST_SIBLINGS &&
           profile_thread_at(profile, first - 1)->process == process)
        first--;
    size_t count = 0;
    for (uint32_t i = first;
         i < profile->threads->len && profile_thread_at(profile, i)->process == process; i++) {
        if (i - first == MOST_SIBLINGS)
            return 0;
        if (i == waiter || !was_awake(profile, profile_thread_at(profile, i), wake->end))
            continue;
        if (count == MOST_CANDIDATES)
            return 0;
        candidates[count++] = i;
    }
    return count;
}
