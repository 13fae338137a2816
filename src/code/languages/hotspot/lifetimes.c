#include "code/languages/hotspot/lifetimes.h"

#include "common/base/clock.h"

#define SURVEY_PERIOD (8 * MILLISECOND)
#define SERIAL_TAG_BITS 16

/* The flight recorder's number, which the tables leave out. It follows these members. */
uint64_t class_serial(struct vm *vm, uint64_t class)
{
    uint64_t last = MAX(vm_fact(vm, VM_CLASS_ACCESS), vm_fact(vm, VM_CLASS_TABLE_LENGTH));
    return vm_read(vm, class + (last | 7) + 1, 8) >> SERIAL_TAG_BITS;
}

static void count_collections(struct lifetimes *lifetimes)
{
    struct vm *vm = lifetimes->vm;
    vm->has_failed = false;
    uint64_t heap = vm_get(vm, 0, VM_JAVA_HEAP),
             count = heap ? vm_get(vm, heap, VM_COLLECTIONS) : 0;
    /* Shenandoah does not count. From its first known unloading on, it may be at work at any time.
     */
    if (vm->has_failed ||
        (count == lifetimes->collections && (count || !lifetimes->has_seen_unloading)))
        return;
    lifetimes->collections = count;
    lifetimes->quiet_since = clock_now();
}

static void note_serial(struct lifetimes *lifetimes, enum series series, uint64_t serial)
{
    struct sighting *ring = lifetimes->sightings[series], seen = {serial, clock_now()};
    uint8_t *newest = &lifetimes->newest[series];
    if (serial <= ring[*newest].serial || lifetimes->vm->has_failed)
        return;
    *newest += seen.time / SURVEY_PERIOD != ring[*newest].time / SURVEY_PERIOD;
    ring[*newest] = seen;
}

static void note_newest_class(struct lifetimes *lifetimes, uint64_t loader)
{
    struct vm *vm = lifetimes->vm;
    uint64_t class = vm_get(vm, loader, VM_LOADER_NEWEST_CLASS);
    /* The loader may have been freed. */
    if (vm_get(vm, class, VM_CLASS_LOADER) == loader)
        note_serial(lifetimes, SERIES_CLASSES, class_serial(vm, class));
    vm->has_failed = false;
}

void lifetimes_begin(struct lifetimes *lifetimes, uint64_t stack_time)
{
    lifetimes->now = clock_now();
    lifetimes->stack_time = MIN(stack_time, lifetimes->now);
    /* Stacks come in batches, and one look after a stack was taken is enough for it. */
    if (lifetimes->stack_time < lifetimes->surveyed_at &&
        lifetimes->now < lifetimes->surveyed_at + SURVEY_PERIOD) {
        lifetimes->now = lifetimes->surveyed_at;
        return;
    }
    lifetimes->surveyed_at = lifetimes->now;
    count_collections(lifetimes);
    note_newest_class(lifetimes, vm_get(lifetimes->vm, 0, VM_NEWEST_LOADER));
}

static struct lifetime lifetime_of(struct lifetimes *lifetimes, enum series series, uint64_t serial)
{
    note_serial(lifetimes, series, serial);
    /* A collection may have begun while it was being read. */
    vm_read_afresh(lifetimes->vm);
    count_collections(lifetimes);
    struct lifetime lifetime = {lifetimes->quiet_since, lifetimes->now};
    for (size_t i = 0; i < SIGHTINGS; i++) {
        const struct sighting *seen = &lifetimes->sightings[series][i];
        if (seen->time && seen->serial >= serial)
            lifetime.since = MIN(lifetime.since, seen->time);
    }
    lifetimes->vm->has_failed = false;
    return lifetime;
}

struct lifetime lifetime_of_class(struct lifetimes *lifetimes, uint64_t class)
{
    uint64_t serial = class_serial(lifetimes->vm, class);
    note_newest_class(lifetimes, vm_get(lifetimes->vm, class, VM_CLASS_LOADER));
    return lifetime_of(lifetimes, SERIES_CLASSES, serial);
}

struct lifetime lifetime_of_code(struct lifetimes *lifetimes, uint64_t serial)
{
    return lifetime_of(lifetimes, SERIES_COMPILATIONS, serial);
}

static bool process_has_ended(const struct lifetimes *lifetimes)
{
    struct vm *vm = lifetimes->vm;
    vm_read_afresh(vm);
    vm->has_failed = false;
    vm_get(vm, 0, VM_JAVA_HEAP);
    return vm->has_failed;
}

bool lifetime_renew(const struct lifetimes *lifetimes, struct lifetime *lifetime, bool was_found)
{
    /* What was known is the best there is of a process that has ended. */
    bool has_ended = !was_found && lifetimes->vm->has_failed && process_has_ended(lifetimes);
    if (was_found || (has_ended && !lifetime->is_successor))
        lifetime->until = lifetimes->now;
    return was_found || has_ended;
}
