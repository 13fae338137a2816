#include "code/languages/hotspot/lifetimes.h"

#include "common/base/clock.h"

#define SURVEY_PERIOD (8 * MILLISECOND)
#define SERIAL_TAG_BITS 16
#define FIRST_CLASSES 4096 /* String and then Thread are numbered below this */

/* The flight recorder's number, which the tables leave out. It lies soon after these members. */
static uint32_t find_serial(struct vm *vm)
{
    uint32_t first =
        (MAX(vm_fact(vm, VM_CLASS_ACCESS), vm_fact(vm, VM_CLASS_TABLE_LENGTH)) | 7) + 1;
    for (uint32_t offset = first; offset <= first + 8; offset += 8) {
        uint64_t string =
            vm_read(vm, vm_get(vm, 0, VM_STRING_CLASS) + offset, 8) >> SERIAL_TAG_BITS;
        uint64_t thread =
            vm_read(vm, vm_get(vm, 0, VM_THREAD_CLASS) + offset, 8) >> SERIAL_TAG_BITS;
        if (string && string < thread && thread < FIRST_CLASSES)
            return offset;
    }
    return 0;
}

uint64_t class_serial(struct lifetimes *lifetimes, uint64_t class)
{
    struct vm probe = *lifetimes->vm;
    if (!lifetimes->serial_offset)
        lifetimes->serial_offset = find_serial(&probe);
    return lifetimes->serial_offset
               ? vm_read(lifetimes->vm, class + lifetimes->serial_offset, 8) >> SERIAL_TAG_BITS
               : 0;
}

static void count_collections(struct lifetimes *lifetimes)
{
    struct vm *vm = lifetimes->vm;
    vm->has_failed = false;
    uint64_t heap = vm_get(vm, 0, VM_JAVA_HEAP),
             count = heap ? vm_get(vm, heap, VM_COLLECTIONS) : 0;
    lifetimes->has_ended = vm->has_failed;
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
        note_serial(lifetimes, SERIES_CLASSES, class_serial(lifetimes, class));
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
        if (serial && seen->serial >= serial)
            lifetime.since = MIN(lifetime.since, seen->time);
    }
    lifetimes->vm->has_failed = false;
    return lifetime;
}

struct lifetime lifetime_of_class(struct lifetimes *lifetimes, uint64_t class)
{
    uint64_t serial = class_serial(lifetimes, class);
    note_newest_class(lifetimes, vm_get(lifetimes->vm, class, VM_CLASS_LOADER));
    return lifetime_of(lifetimes, SERIES_CLASSES, serial);
}

struct lifetime lifetime_of_code(struct lifetimes *lifetimes, uint64_t serial)
{
    return lifetime_of(lifetimes, SERIES_COMPILATIONS, serial);
}

bool lifetime_renew(struct lifetimes *lifetimes, struct lifetime *lifetime, bool was_found)
{
    if (!was_found && lifetimes->vm->has_failed && !lifetimes->has_ended) {
        vm_read_afresh(lifetimes->vm);
        count_collections(lifetimes);
    }
    /* What was known is the best there is of a process that has ended, unless it unloads classes.
     */
    if (lifetimes->has_ended ? !lifetimes->has_seen_unloading : was_found)
        lifetime->until = lifetimes->now;
    return was_found || lifetimes->has_ended;
}
