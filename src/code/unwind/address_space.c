#include "code/unwind/address_space.h"

#include <string.h>

#include "common/base/order.h"
#include "common/proc/system_call.h"

#define ENDED_MAPPING_LIMIT 1024
#define COMPARED_BYTES 256
#define PAGE_BYTES 4096

/*
 * A mapping has an end in time but no start, because it is often learnt of late: an address meant
 * the first mapping to end after the time in question.
 */
struct ended_mapping {
    struct address_range range;
    uint64_t bias, until;
    uint32_t module; /* by number, as the store may release it */
};

struct live_mapping {
    struct code_mapping code;
    uint64_t learnt;
};

struct address_space {
    struct binary_store *binaries;
    int32_t pid;
    GArray *live;  /* ascending, without overlaps */
    GArray *ended; /* in the order that they ended */
    uint64_t last_end, last_forgotten_end;
    uint64_t version;
    struct binary *perf_map, *jitdump;
};

static void note_change(struct address_space *space)
{
    static uint64_t last_version;
    space->version = ++last_version;
}

static struct live_mapping *live_at(const struct address_space *space, guint index)
{
    return &g_array_index(space->live, struct live_mapping, index);
}

struct address_space *address_space_create(struct binary_store *binaries, int32_t pid)
{
    struct address_space *space = g_new0(struct address_space, 1);
    space->binaries = binaries;
    space->pid = pid;
    space->live = g_array_new(false, false, sizeof(struct live_mapping));
    space->ended = g_array_new(false, false, sizeof(struct ended_mapping));
    note_change(space);
    return space;
}

struct address_space *address_space_fork(const struct address_space *parent, int32_t pid)
{
    struct address_space *space = address_space_create(parent->binaries, pid);
    g_array_append_vals(space->live, parent->live->data, parent->live->len);
    g_array_append_vals(space->ended, parent->ended->data, parent->ended->len);
    space->last_end = parent->last_end;
    space->last_forgotten_end = parent->last_forgotten_end;
    for (guint i = 0; i < space->live->len; i++) {
        if (live_at(space, i)->code.binary)
            binary_use(live_at(space, i)->code.binary);
    }
    return space;
}

static void end_jit(struct binary *binary, uint64_t time)
{
    if (!binary)
        return;
    jit_file_finish(binary->jit);
    binary_end_use(binary, time);
}

void address_space_destroy(struct address_space *space, uint64_t time)
{
    for (guint i = 0; i < space->live->len; i++) {
        if (live_at(space, i)->code.binary)
            binary_end_use(live_at(space, i)->code.binary, time);
    }
    end_jit(space->perf_map, time);
    end_jit(space->jitdump, time);
    g_array_unref(space->live);
    g_array_unref(space->ended);
    g_free(space);
}

static guint first_ending_after(const struct address_space *space, uint64_t address)
{
    return COUNT_WHILE(i, space->live->len, live_at(space, i)->code.range.end <= address);
}

static const struct live_mapping *find_live(const struct address_space *space, uint64_t address)
{
    guint index = first_ending_after(space, address);
    if (index == space->live->len || live_at(space, index)->code.range.start > address)
        return NULL;
    return live_at(space, index);
}

static void insert(struct address_space *space, guint index, struct live_mapping mapping)
{
    if (mapping.code.binary)
        binary_use(mapping.code.binary);
    g_array_insert_val(space->live, index, mapping);
}

static void note_end(struct address_space *space, const struct code_mapping *code,
                     struct address_range removed, uint64_t time)
{
    if (space->ended->len == ENDED_MAPPING_LIMIT) {
        guint count = ENDED_MAPPING_LIMIT / 2;
        space->last_forgotten_end =
            g_array_index(space->ended, struct ended_mapping, count - 1).until;
        g_array_remove_range(space->ended, 0, count);
    }
    space->last_end = MAX(space->last_end, time);
    struct ended_mapping ended = {
        .range = {MAX(code->range.start, removed.start), MIN(code->range.end, removed.end)},
        .bias = code->bias,
        .until = space->last_end,
        .module = code->binary ? code->binary->module : MODULE_NONE,
    };
    g_array_append_val(space->ended, ended);
}

static bool same_code(const struct code_mapping *a, const struct code_mapping *b)
{
    return a->binary == b->binary && a->bias == b->bias;
}

/* Returns the index of the hole. What `successor` maps again has not ended. */
static guint clear(struct address_space *space, uint64_t time, struct address_range range,
                   const struct code_mapping *successor)
{
    guint index = first_ending_after(space, range.start);
    note_change(space);
    while (index < space->live->len && live_at(space, index)->code.range.start < range.end) {
        struct live_mapping old = *live_at(space, index), before = old, after = old;
        g_array_remove_index(space->live, index);
        before.code.range.end = range.start;
        after.code.range.start = range.end;
        if (old.code.range.start < range.start)
            insert(space, index++, before);
        if (old.code.range.end > range.end)
            insert(space, index, after);
        if (!successor || !same_code(&old.code, successor))
            note_end(space, &old.code, range, time);
        if (old.code.binary)
            binary_end_use(old.code.binary, time);
    }
    return index;
}

/*
 * To get huge pages, programs replace their code with a copy in anonymous memory. A library may
 * also have been unloaded, and its place be a JIT compiler's now, so its bytes have to be compared.
 */
static bool is_copy_of(const struct address_space *space, struct address_range range,
                       const struct code_mapping *original)
{
    struct binary *binary = original->binary;
    uint64_t middle = range.start + (range.end - range.start) / 2;
    const GElf_Phdr *segment = NULL;
    for (guint i = 0; binary && binary->segments && i < binary->segments->len && !segment; i++) {
        const GElf_Phdr *each = &g_array_index(binary->segments, GElf_Phdr, i);
        uint64_t start = original->bias + each->p_vaddr;
        if (each->p_flags & PF_X && start < range.end && range.start < start + each->p_filesz) {
            segment = each;
            middle = MAX(start, range.start) / 2 + MIN(start + each->p_filesz, range.end) / 2;
        }
    }
    if (!segment || binary->entry)
        return segment;
    uint8_t theirs[COMPARED_BYTES], ours[COMPARED_BYTES];
    size_t size = binary_read(binary, middle - original->bias, ours, sizeof ours);
    return size && task_read_memory(space->pid, middle, theirs, size) == size &&
           memcmp(theirs, ours, size) == 0;
}

static struct code_mapping code_of(struct address_space *space, uint64_t time,
                                   const struct event_mapping *mapping)
{
    struct code_mapping code = {.range = {mapping->start, mapping->end}};
    code.binary = binary_store_for_mapping(space->binaries, space->pid, time, mapping);
    if (code.binary && mapping->adjoined_file_start) {
        code.bias =
            mapping->adjoined_file_start - code.binary->first_address / PAGE_BYTES * PAGE_BYTES;
        return is_copy_of(space, code.range, &code) ? code : (struct code_mapping){code.range};
    }
    if (code.binary)
        code.bias = binary_load_address(code.binary, code.range, mapping->file_offset) -
                    code.binary->first_address;
    const struct live_mapping *old = find_live(space, mapping->start);
    bool is_elf = code.binary && (code.binary->segments || *code.binary->identity.build_id);
    if ((!is_elf || code.binary->is_image) && old && is_copy_of(space, code.range, &old->code))
        return (struct code_mapping){code.range, old->code.bias, old->code.binary};
    return code;
}

void address_space_map(struct address_space *space, uint64_t time,
                       const struct event_mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return;
    if (is_jitdump(mapping->path) && !mapping->adjoined_file_start) {
        if (!space->jitdump)
            binary_use(space->jitdump = binary_store_for_jitdump(space->binaries, space->pid, time,
                                                                 mapping->path));
        return;
    }
    struct code_mapping code = code_of(space, time, mapping);
    if (!code.binary)
        address_space_jit_module(space); /* now, while the process can still be asked */

    const struct live_mapping *known = find_live(space, mapping->start);
    if (known && same_code(&known->code, &code) && known->code.range.end >= mapping->end)
        return;
    insert(space, clear(space, time, code.range, &code), (struct live_mapping){code, time});
}

void address_space_unmap(struct address_space *space, uint64_t time, struct address_range range)
{
    if (range.start < range.end)
        clear(space, time, range, NULL);
}

static const struct ended_mapping *find_ended(const struct address_space *space, uint64_t address,
                                              uint64_t time)
{
    const struct ended_mapping *found = NULL;
    for (guint i = space->ended->len; i-- > 0;) {
        const struct ended_mapping *ended = &g_array_index(space->ended, struct ended_mapping, i);
        if (ended->until <= time)
            break;
        if (range_contains(ended->range, address))
            found = ended;
    }
    return found;
}

uint64_t address_space_version(const struct address_space *space)
{
    return space->version;
}

bool address_space_has_lost_code_since(const struct address_space *space, uint64_t time)
{
    return time < space->last_end;
}

bool address_space_find(const struct address_space *space, uint64_t address, uint64_t time,
                        struct code_mapping *mapping)
{
    const struct live_mapping *live = find_live(space, address);
    if (time < space->last_end && !(live && live->learnt <= time)) {
        if (time < space->last_forgotten_end)
            return false;
        const struct ended_mapping *ended = find_ended(space, address, time);
        if (ended) {
            /* Only this address is vouched for: its neighbours may have ended at other times. */
            *mapping = (struct code_mapping){{address, address + 1},
                                             ended->bias,
                                             binary_store_get(space->binaries, ended->module)};
            return mapping->binary || ended->module == MODULE_NONE;
        }
    }
    if (live)
        *mapping = live->code;
    return live != NULL;
}

uint32_t address_space_jit_module(struct address_space *space)
{
    if (!space->perf_map)
        binary_use(space->perf_map = binary_store_for_perf_map(space->binaries, space->pid));
    return space->perf_map->module;
}

const struct jit_entry *address_space_find_jit(struct address_space *space, uint64_t address,
                                               uint64_t time)
{
    address_space_jit_module(space);
    return jit_file_entry(space->perf_map->jit, address, time);
}

const char *address_space_date_jit(struct address_space *space, uint64_t time, struct frame *frame)
{
    const char *name;
    frame->address = jit_file_mark(space->perf_map->jit, frame->address, time, &name);
    if (!name && space->jitdump)
        *frame = (struct frame){jit_file_mark(space->jitdump->jit, frame->address, time, &name),
                                space->jitdump->module};
    return name;
}

struct frame address_space_locate(const struct address_space *space, uint64_t address)
{
    for (guint i = 0; i < space->live->len; i++) {
        const struct code_mapping *code = &live_at(space, i)->code;
        const GArray *segments = code->binary ? code->binary->segments : NULL;
        for (guint j = 0; segments && j < segments->len; j++) {
            const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, j);
            if (address - code->bias - segment->p_vaddr < segment->p_memsz)
                return (struct frame){address - code->bias - code->binary->first_address,
                                      code->binary->module};
        }
    }
    return (struct frame){0};
}
