#include "program/runtime/languages/python/notes.h"

#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sample.h"

/* Small, since this may run on a thread's own stack. */
#define BLOCK_SIZE 512
#define BLOCK_COUNT 2
#define PROBED_PAGES 32

static struct python interpreter;

static __thread struct python_hint hint __attribute__((tls_model("initial-exec")));

struct own_memory {
    uintptr_t stack_low, stack_high;
    uintptr_t readable_pages[PROBED_PAGES];
    unsigned last_block;
    uintptr_t block_addresses[BLOCK_COUNT];
    uint8_t blocks[BLOCK_COUNT][BLOCK_SIZE];
};

/* Both give the bytes from the address to the end of its block, or NULL. */

/* A frame that is half built points anywhere, but asking the kernel is cheaper than its copying. */
static const uint8_t *view_kept(struct own_memory *memory, uintptr_t address)
{
    uintptr_t page = address / SMALL_PAGE, *known = &memory->readable_pages[page % PROBED_PAGES];
    if (!page || (*known != page && !memory_is_readable((const void *)(page * SMALL_PAGE), 1)))
        return NULL;
    *known = page;
    return (const uint8_t *)address;
}

static const uint8_t *view_copy(struct own_memory *memory, uintptr_t address)
{
    uintptr_t start = address - address % BLOCK_SIZE;
    if (memory->block_addresses[memory->last_block] != start)
        memory->last_block = (memory->last_block + 1) % BLOCK_COUNT;
    uintptr_t *held = &memory->block_addresses[memory->last_block];
    uint8_t *block = memory->blocks[memory->last_block];
    if (*held != start)
        *held = memory_read(block, start, BLOCK_SIZE) == BLOCK_SIZE ? start : 0;
    return *held ? block + address % BLOCK_SIZE : NULL;
}

static bool read_own(void *context, void *to, uint64_t address, size_t size, bool is_kept)
{
    struct own_memory *memory = context;
    for (uint8_t *at = to; size;) {
        size_t part = smaller(size, BLOCK_SIZE - address % BLOCK_SIZE);
        bool is_on_stack = address >= memory->stack_low && address < memory->stack_high &&
                           part <= memory->stack_high - address;
        const uint8_t *bytes = is_on_stack ? (const uint8_t *)address
                               : is_kept   ? view_kept(memory, address)
                                           : view_copy(memory, address);
        if (!bytes)
            return false;
        cpu_copy(at, bytes, part);
        at += part;
        address += part;
        size -= part;
    }
    return true;
}

static size_t take_notes(uintptr_t sp, size_t stack_size, uint8_t *notes, size_t room)
{
    struct own_memory memory = {sp, sp + stack_size};
    struct python_thread self = {.handle = pthread_self(), .hint = &hint};
    return python_take_notes(&interpreter, &(struct python_memory){read_own, &memory}, &self, notes,
                             room);
}

void python_adopt(const struct python *python)
{
    static const struct note_taker taker = {NOTES_OF_PYTHON, take_notes};
    static atomic_bool is_claimed;
    if (atomic_exchange(&is_claimed, true))
        return;
    interpreter = *python;
    stack_take_notes_with(&taker);
}
