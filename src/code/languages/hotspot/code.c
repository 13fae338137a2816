#include "code/languages/hotspot/code.h"

#include "common/base/clock.h"
#include "common/base/keys.h"

#define LANDMARKS_PERIOD (20 * MILLISECOND)
#define MOST_BLOBS 20000
#define MOST_HEAPS 8
#define MOST_SEGMENT_HOPS 4096
#define MOST_INLINED_CALLS 128
#define LARGEST_FRAME_WORDS (1 << 17)
#define FREE_SEGMENT 0xff

static void site_destroy(void *data)
{
    struct site *site = data;
    for (uint32_t i = 0; i < site->depth; i++)
        script_function_unref(frame_script_function(&site->frames[i]));
    g_free(site);
}

static void blob_destroy(void *data)
{
    struct blob *blob = data;
    g_free(blob->name);
    g_hash_table_unref(blob->sites);
    g_free(blob);
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    const struct address_range *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

void code_cache_init(struct code_cache *cache, struct vm *vm, struct script_commons *commons)
{
    *cache =
        (struct code_cache){vm, .blobs = g_tree_new_full(compare_ranges, NULL, NULL, blob_destroy)};
    methods_init(&cache->methods, vm, commons);
}

void code_cache_deinit(struct code_cache *cache)
{
    g_tree_unref(cache->blobs);
    methods_deinit(&cache->methods);
}

/* The machine makes these one by one as it starts, and then gives back some of the interpreter's.
 */
static void find_landmarks(struct code_cache *cache)
{
    struct vm *vm = cache->vm;
    vm->has_failed = false;
    struct address_range range = {vm_get(vm, 0, VM_CODE_LOW), vm_get(vm, 0, VM_CODE_HIGH)};
    uint64_t call_stub_return = vm_get(vm, 0, VM_CALL_STUB_RETURN);
    uint64_t queue = vm_get(vm, 0, VM_INTERPRETER_CODE);
    uint64_t start = queue ? vm_get(vm, queue, VM_QUEUE_START) : 0;
    uint64_t size = queue ? vm_get(vm, queue, VM_QUEUE_SIZE) : 0;
    if (vm->has_failed)
        return;
    cache->range = range;
    cache->call_stub_return = call_stub_return;
    cache->interpreter = (struct address_range){start, start + size};
    cache->surveyed_at = queue ? cache->methods.lifetimes.now : 0;
}

void code_cache_begin(struct code_cache *cache, uint64_t stack_time)
{
    lifetimes_begin(&cache->methods.lifetimes, stack_time);
    if (cache->methods.lifetimes.now > cache->surveyed_at + LANDMARKS_PERIOD)
        find_landmarks(cache);
    if (g_tree_nnodes(cache->blobs) > MOST_BLOBS)
        g_tree_remove_all(cache->blobs);
}

/* For each segment of a heap, a byte says how far back to look for the start of its block. */
static uint64_t search_heap(struct vm *vm, uint64_t heap, uint64_t address)
{
    uint64_t memory = heap + vm_fact(vm, VM_HEAP_MEMORY), low = vm_get(vm, memory, VM_SPACE_LOW);
    if (address < low || address >= vm_get(vm, memory, VM_SPACE_HIGH))
        return 0;
    uint64_t map = vm_get(vm, heap + vm_fact(vm, VM_HEAP_SEGMENT_MAP), VM_SPACE_LOW);
    uint64_t bits = vm_get(vm, heap, VM_HEAP_SEGMENT_BITS) % 32, segment = (address - low) >> bits;
    for (int i = 0; i < MOST_SEGMENT_HOPS; i++) {
        uint64_t hop = vm_read(vm, map + segment, 1), block = low + (segment << bits);
        if (hop == FREE_SEGMENT || hop > segment)
            break;
        if (!hop)
            return vm_get(vm, block, VM_BLOCK_IS_USED) ? block + vm_fact(vm, VM_BLOCK_SIZE) : 0;
        segment -= hop;
    }
    return 0;
}

static uint64_t find_start(struct vm *vm, uint64_t address)
{
    uint64_t list = vm_get(vm, 0, VM_CODE_HEAPS), heaps = vm_get(vm, list, VM_LIST_ITEMS),
             start = 0;
    uint64_t count = vm_get(vm, list, VM_LIST_LENGTH);
    for (uint64_t i = 0; i < MIN(count, MOST_HEAPS) && !start; i++)
        start = search_heap(vm, vm_read(vm, heaps + 8 * i, 8), address);
    return start;
}

/* A member that is an address in some releases, and an offset from `origin` in others. */
static uint64_t get_address(struct vm *vm, uint64_t blob, enum vm_fact member, uint64_t origin)
{
    return vm_get(vm, blob, member) + (vm->facts[member].size == 8 ? 0 : origin);
}

static void read_compiled(struct vm *vm, struct blob *blob)
{
    uint64_t start = blob->range.start;
    blob->method = vm_get(vm, start, VM_COMPILED_METHOD);
    blob->entry = get_address(vm, start, VM_COMPILED_ENTRY, blob->code);
    blob->stubs = start + vm_get(vm, start, VM_COMPILED_STUBS);
    blob->deoptimizer = get_address(vm, start, VM_COMPILED_DEOPTIMIZER, start);
    blob->original_pc_offset = vm_get(vm, start, VM_COMPILED_ORIGINAL_PC);

    /* From 23 on, what never changes lies outside the blob; and in 25, the metadata too. */
    bool is_split = vm_has(vm, VM_COMPILED_CONSTANT_DATA);
    uint64_t data = is_split ? vm_get(vm, start, VM_COMPILED_CONSTANT_DATA) : start;
    blob->scopes = get_address(vm, start, VM_COMPILED_SCOPES, data);
    blob->positions.start = data + vm_get(vm, start, VM_COMPILED_POSITIONS);
    blob->positions.end =
        is_split ? blob->scopes : start + vm_get(vm, start, VM_COMPILED_POSITIONS_END);
    if (vm_has(vm, VM_BLOB_CHANGING_DATA))
        blob->metadata =
            vm_get(vm, start, VM_BLOB_CHANGING_DATA) + vm_get(vm, start, VM_BLOB_RELOCATION_SIZE);
    else
        blob->metadata = start + (is_split ? vm_get(vm, start, VM_BLOB_DATA) : 0) +
                         vm_get(vm, start, VM_COMPILED_METADATA);
}

static uint64_t read_identity(struct vm *vm, const struct blob *blob)
{
    uint64_t start = blob->range.start;
    return vm_get(vm, start, VM_BLOB_NAME) ^ vm_get(vm, start, VM_BLOB_SIZE) << 32 ^
           (blob->method ? vm_get(vm, start, VM_COMPILED_ID) : 0);
}

static struct blob *read_blob(struct vm *vm, uint64_t start)
{
    struct blob *blob = g_new(struct blob, 1);
    *blob = (struct blob){
        .range = {start, start + vm_get(vm, start, VM_BLOB_SIZE)},
        .name = vm_text(vm, vm_get(vm, start, VM_BLOB_NAME)),
        .code = get_address(vm, start, VM_BLOB_CODE, start),
        .sites = g_hash_table_new_full(key_hash, NULL, NULL, site_destroy),
    };
    blob->entry = blob->code;
    uint64_t words = vm_get(vm, start, VM_BLOB_FRAME_WORDS);
    blob->frame_size = words < LARGEST_FRAME_WORDS ? 8 * words : 0;
    uint64_t complete = vm_get(vm, start, VM_BLOB_FRAME_COMPLETE);
    blob->frame_complete = (int16_t)complete < 0 ? 0 : blob->code + complete;
    if (g_str_has_suffix(blob->name, "nmethod"))
        read_compiled(vm, blob);
    blob->identity = read_identity(vm, blob);
    return blob;
}

static bool is_still_there(struct code_cache *cache, struct blob *blob)
{
    struct lifetimes *lifetimes = &cache->methods.lifetimes;
    return lifetimes->stack_time <= blob->lifetime.until ||
           lifetime_renew(lifetimes, &blob->lifetime,
                          read_identity(cache->vm, blob) == blob->identity);
}

struct blob *code_cache_find(struct code_cache *cache, uint64_t address)
{
    if (!range_contains(cache->range, address))
        return NULL;
    cache->vm->has_failed = false;
    struct blob *blob = g_tree_lookup(cache->blobs, &(struct address_range){address, address + 1});
    if (blob && is_still_there(cache, blob))
        return blob;

    uint64_t start = find_start(cache->vm, address);
    if (!start)
        return blob;
    blob = read_blob(cache->vm, start);
    if (cache->vm->has_failed || !range_contains(blob->range, address)) {
        blob_destroy(blob);
        return NULL;
    }
    struct lifetimes *lifetimes = &cache->methods.lifetimes;
    blob->lifetime = blob->method
                         ? lifetime_of_code(lifetimes, vm_get(cache->vm, start, VM_COMPILED_ID))
                         : (struct lifetime){0, lifetimes->now};
    while (g_tree_remove(cache->blobs, &blob->range))
        continue;
    g_tree_insert(cache->blobs, &blob->range, blob);
    return blob;
}

/* Each position describes the code up to its offset. Returns the first at or past `offset`, or 0.
 */
static uint64_t find_position(struct vm *vm, const struct blob *blob, int64_t offset)
{
    uint64_t size = vm_fact(vm, VM_POSITION_SIZE), low = 0;
    uint64_t count = excess(blob->positions.end, blob->positions.start) / MAX(size, 1);
    for (uint64_t high = count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if ((int32_t)vm_get(vm, blob->positions.start + middle * size, VM_POSITION_OFFSET) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? blob->positions.start + low * size : 0;
}

static bool append_call(struct code_cache *cache, uint64_t address, int64_t index, GArray *frames)
{
    const struct method *method = methods_find(&cache->methods, address);
    if (!method)
        return false;
    struct frame frame =
        frame_of_script(script_function_ref(method->function), method_line(method, index));
    g_array_append_val(frames, frame);
    return true;
}

/* A scope is its caller's offset, its method's number from 1, and its bytecode's index plus one. */
static bool read_scopes(struct code_cache *cache, const struct blob *blob, uint32_t scope,
                        GArray *frames)
{
    struct vm *vm = cache->vm;
    uint64_t method = 0;
    while (scope && frames->len < MOST_INLINED_CALLS) {
        uint64_t at = blob->scopes + scope;
        scope = vm_take_unsigned(vm, &at);
        method = vm_read(vm, blob->metadata + 8 * ((uint64_t)vm_take_unsigned(vm, &at) - 1), 8);
        int64_t index = (int64_t)vm_take_unsigned(vm, &at) - 1;
        if (vm->has_failed || !append_call(cache, method, MAX(index, 0), frames))
            return false;
    }
    return !scope && method == blob->method;
}

/* call rel32, or call r10, which is how HotSpot reaches a far address. */
static bool has_call_before(struct vm *vm, uint64_t address)
{
    uint64_t bytes = vm_read(vm, address - 5, 5);
    return (bytes & 0xff) == 0xe8 || bytes >> 16 == 0xd2ff41;
}

static void clear_frame(void *frame)
{
    script_function_unref(frame_script_function(frame));
}

static struct site *read_site(struct code_cache *cache, const struct blob *blob, uint64_t pc,
                              bool is_return_address)
{
    struct vm *vm = cache->vm;
    vm->has_failed = false;
    int64_t offset = (int64_t)(pc - blob->code);
    uint64_t position = find_position(vm, blob, offset + !is_return_address);
    bool is_exact = position && (int32_t)vm_get(vm, position, VM_POSITION_OFFSET) == offset;
    bool follows_call = is_exact || has_call_before(vm, pc) || vm->has_failed;

    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    g_array_set_clear_func(frames, clear_frame);
    uint32_t scope =
        position && pc >= blob->frame_complete ? vm_get(vm, position, VM_POSITION_SCOPE) : 0;
    bool is_whole = scope && read_scopes(cache, blob, scope, frames);
    if (!is_whole) {
        g_array_set_size(frames, 0);
        append_call(cache, blob->method, -1, frames);
    }
    struct site *site = g_malloc(sizeof *site + frames->len * sizeof(struct frame));
    *site = (struct site){follows_call, (scope && !is_whole) || !frames->len, frames->len};
    for (uint32_t i = 0; i < site->depth; i++) {
        site->frames[i] = g_array_index(frames, struct frame, i);
        script_function_ref(frame_script_function(&site->frames[i]));
    }
    return site;
}

const struct site *code_cache_site(struct code_cache *cache, struct blob *blob, uint64_t pc,
                                   bool is_return_address)
{
    void *key = (void *)(2 * pc + is_return_address);
    struct site *site = g_hash_table_lookup(blob->sites, key);
    if (!site || site->is_provisional)
        g_hash_table_insert(blob->sites, key, site = read_site(cache, blob, pc, is_return_address));
    return site;
}

/* The tables leave it out. It starts by dropping the thawed frames: mov rsp, [r15 + ...] */
static bool is_return_barrier(struct vm *vm, const struct blob *blob, uint64_t address)
{
    return g_str_has_prefix(blob->name, "StubRoutines") && vm_read(vm, address, 3) == 0xa78b49 &&
           !has_call_before(vm, address);
}

bool code_cache_follows_call(struct code_cache *cache, uint64_t address)
{
    if (range_contains(cache->interpreter, address) || address == cache->call_stub_return ||
        address == cache->return_barrier)
        return address;
    struct blob *blob = code_cache_find(cache, address);
    if (!blob || address <= blob->code)
        return false;
    if (!blob->method && is_return_barrier(cache->vm, blob, address))
        cache->return_barrier = address;
    if (!blob->method)
        return address == cache->return_barrier || has_call_before(cache->vm, address);
    return address == blob->deoptimizer ||
           code_cache_site(cache, blob, address, true)->follows_call;
}
