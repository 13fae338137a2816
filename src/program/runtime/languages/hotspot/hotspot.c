/* What HotSpot needs inside the program: one flag, and notes once it has virtual threads. */
#include <stdatomic.h>

#include "program/runtime/languages/hotspot/notes.h"
#include "program/runtime/languages/language.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sample.h"
#include "program/runtime/safe/symbols.h"

#define PROBED_PAGES 32

static struct {
    struct vm_fact_value facts[VM_FACT_COUNT];
    struct vm vm;
    struct chunk_layout chunks;
    uintptr_t readable_pages[PROBED_PAGES];
} machine BULKY;

static atomic_bool awaits_virtual_threads; /* whoever clears it may use the machine */

/* For its tables and its first classes, which it never unmaps. */
static bool read_lasting(void *unused, void *to, uint64_t address, size_t size)
{
    (void)unused;
    uintptr_t page = address / SMALL_PAGE, *known = &machine.readable_pages[page % PROBED_PAGES];
    bool is_known = *known == page && (address + size - 1) / SMALL_PAGE == page;
    if (!page || (!is_known && !memory_is_readable((const void *)address, size)))
        return false;
    *known = page;
    cpu_copy(to, (const void *)address, size);
    return true;
}

static uint64_t find_symbol(void *object, const char *name)
{
    return (uintptr_t)symbol_find_in(object, name);
}

/*
 * Its compilers note which inlined method code belongs to only where a thread may be stopped,
 * unless DebugNonSafepoints is set. That flag changes no code. The machine has yet to read its
 * options, so the command line still wins.
 */
static void notice(const struct link_map *object)
{
    static atomic_bool has_noticed;
    if (!symbol_find_in(object, "gHotSpotVMStructs") || atomic_exchange(&has_noticed, true))
        return;
    machine.vm = (struct vm){read_lasting, NULL, machine.facts};
    enum vm_state state = vm_learn(&machine.vm, find_symbol, (void *)object);
    bool *flag = state == VM_KNOWN ? (bool *)vm_find_flag(&machine.vm, "DebugNonSafepoints") : NULL;
    if (flag)
        *flag = true;
    has_noticed = state != VM_UNREAD;
    awaits_virtual_threads = state == VM_KNOWN;
}

/* The threads that carry virtual ones are started when the first of those is. */
static void before_thread(void)
{
    if (!awaits_virtual_threads || stack_has_notes() ||
        !atomic_exchange(&awaits_virtual_threads, false))
        return;
    if (hotspot_learn_chunks(&machine.vm, &machine.chunks))
        hotspot_adopt(&machine.vm, &machine.chunks);
    else
        awaits_virtual_threads = true;
}

const struct language hotspot_inside = {.notice = notice, .before_thread = before_thread};
