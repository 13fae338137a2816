#include "record/heaps/heaps.h"

#include "common/base/keys.h"
#include "common/events/task.h"

/* What a block and a frame take in the history. Stacks share most of their frames. */
#define STORED_BLOCK_SIZE 60
#define STORED_FRAME_SIZE 8
/* A region is stored again once its resident bytes have changed by either of these. */
#define NOTABLE_PART 16
#define NOTABLE_BYTES (512 << 10)

struct heap {
    const struct process_info *process;
    GHashTable *blocks; /* by place */
    GTree *mappings;    /* by address */
    bool has_reported;  /* this image has said whether it can be seen */
    const char *obstacle;
};

struct heaps {
    struct event_sink next;
    GHashTable *by_serial;
    GHashTable *stacks; /* one of each content, and how many blocks have it */
    int64_t room;
    uint64_t last_id;
};

struct heaps *heaps_create(uint64_t room, struct event_sink next)
{
    struct heaps heaps = {next, g_hash_table_new(NULL, NULL),
                          g_hash_table_new(stack_hash, stack_equal), room};
    return g_memdup2(&heaps, sizeof heaps);
}

static int compare_addresses(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

static struct heap *heap_of(struct heaps *heaps, const struct process_info *process)
{
    void *key = GUINT_TO_POINTER(process->serial);
    struct heap *heap = g_hash_table_lookup(heaps->by_serial, key);
    if (!heap) {
        g_hash_table_insert(heaps->by_serial, key, heap = g_new(struct heap, 1));
        *heap =
            (struct heap){process, g_hash_table_new(key_hash, NULL), g_tree_new(compare_addresses)};
    }
    return heap;
}

static void tell(const struct heaps *heaps, const struct block *block, uint64_t time)
{
    if (block->bytes)
        event_emit(&heaps->next,
                   &(struct event){EVENT_BLOCK, ORIGIN_RECORDER, time, .block = block});
}

static struct stack *share_stack(struct heaps *heaps, struct stack *stack)
{
    void *known, *users;
    if (!stack)
        return NULL;
    if (!g_hash_table_lookup_extended(heaps->stacks, stack, &known, &users))
        heaps->room -= (int64_t)stack->depth * STORED_FRAME_SIZE;
    else
        stack = known;
    g_hash_table_insert(heaps->stacks, stack, (void *)((uintptr_t)users + 1));
    return stack_ref(stack);
}

static void forget(struct heaps *heaps, struct block *block)
{
    uintptr_t users =
        block->stack ? (uintptr_t)g_hash_table_lookup(heaps->stacks, block->stack) : 0;
    if (users > 1) {
        g_hash_table_insert(heaps->stacks, block->stack, (void *)(users - 1));
    } else if (users) {
        g_hash_table_remove(heaps->stacks, block->stack);
        heaps->room += (int64_t)block->stack->depth * STORED_FRAME_SIZE;
    }
    heaps->room += STORED_BLOCK_SIZE;
    stack_unref(block->stack);
    g_free(block);
}

/* NULL if there is no room. */
static struct block *begin_block(struct heaps *heaps, struct block made, uint64_t time)
{
    if (heaps->room < STORED_BLOCK_SIZE) {
        event_emit(&heaps->next,
                   &(struct event){EVENT_NO_ROOM, ORIGIN_RECORDER, time, .share = SHARE_MEMORY});
        return NULL;
    }
    heaps->room -= STORED_BLOCK_SIZE;
    made.id = ++heaps->last_id;
    made.start = time;
    made.end = TIME_NEVER;
    made.stack = share_stack(heaps, made.stack);
    tell(heaps, &made, time);
    return g_memdup2(&made, sizeof made);
}

static void end_block(struct heaps *heaps, struct block *block, uint64_t time)
{
    block->end = MAX(block->start, time);
    tell(heaps, block, time);
    forget(heaps, block);
}

static void add_mapping(struct heaps *heaps, struct heap *heap, uint64_t start, struct block made,
                        uint64_t time)
{
    struct block *block = made.size ? begin_block(heaps, made, time) : NULL;
    if (block)
        g_tree_insert(heap->mappings, (void *)start, block);
}

static struct block resized(struct block block, uint64_t size, bool is_remnant)
{
    block.bytes = MIN((double)block.bytes / (double)block.size * (double)size, 0x1p62);
    block.size = size;
    block.is_remnant = is_remnant;
    return block;
}

/* The first mapping that ends after this address, or NULL. */
static GTreeNode *mapping_from(const struct heap *heap, uint64_t address)
{
    GTreeNode *after = g_tree_upper_bound(heap->mappings, (void *)address);
    GTreeNode *before = after ? g_tree_node_previous(after) : g_tree_node_last(heap->mappings);
    const struct block *block = before ? g_tree_node_value(before) : NULL;
    return block && (uint64_t)g_tree_node_key(before) + block->size > address ? before : after;
}

/* Ends the range in the mappings that were made by `made_by`: the news may come late. */
static void cut_range(struct heaps *heaps, struct heap *heap, uint64_t from, uint64_t size,
                      uint64_t made_by, uint64_t time)
{
    uint64_t to = from + size;
    for (GTreeNode *node;
         from < to && (node = mapping_from(heap, from)) && (uint64_t)g_tree_node_key(node) < to;) {
        struct block *block = g_tree_node_value(node), old = *block;
        uint64_t start = (uint64_t)g_tree_node_key(node), end = start + old.size;
        if (old.start <= made_by || old.is_remnant) {
            stack_ref(old.stack);
            g_tree_remove(heap->mappings, (void *)start);
            end_block(heaps, block, time);
            add_mapping(heaps, heap, start, resized(old, excess(from, start), true),
                        MAX(time, old.start));
            add_mapping(heaps, heap, to, resized(old, excess(end, to), true), MAX(time, old.start));
            stack_unref(old.stack);
        }
        from = end;
    }
}

/* NULL if the address is in none. */
static const struct block *mapping_at(const struct heap *heap, uint64_t address)
{
    GTreeNode *node = mapping_from(heap, address);
    return node && (uint64_t)g_tree_node_key(node) <= address ? g_tree_node_value(node) : NULL;
}

/* A mapping that is moved or resized counts as made anew, as with realloc(). */
static void unmap(struct heaps *heaps, struct heap *heap, const struct event *event)
{
    const struct event_allocation *range = &event->allocation;
    const struct block *old = range->new_size ? mapping_at(heap, range->place) : NULL;
    struct block moved = old ? resized(*old, range->new_size, false) : (struct block){0};
    if (event->stack && event->thread && !moved.is_region) {
        moved.stack = event->stack;
        moved.thread = event->thread->serial;
    }
    stack_ref(moved.stack);
    cut_range(heaps, heap, range->place, range->size, event->time, event->time);
    cut_range(heaps, heap, range->new_place, range->new_size, TIME_NEVER, event->time);
    add_mapping(heaps, heap, range->new_place, moved, event->time);
    stack_unref(moved.stack);
}

/* Its growth is a block without a life, so that no byte counts twice as allocated. */
static void set_resident(struct heaps *heaps, struct block *region, uint64_t bytes, uint64_t time)
{
    time = region->end = MAX(region->start, time);
    tell(heaps, region, time);
    region->start = time;
    region->is_remnant = false;
    region->id = ++heaps->last_id;
    region->bytes = excess(bytes, region->bytes);
    tell(heaps, region, time);
    region->end = TIME_NEVER;
    region->is_remnant = true;
    region->id = ++heaps->last_id;
    region->bytes = bytes;
    tell(heaps, region, time);
}

/* The kernel joins neighbours that are alike, and those share its figure by their sizes. */
static void measure_regions(struct heaps *heaps, const struct heap *heap,
                            struct event_residence residence, uint64_t time)
{
    const struct resident_span *spans = residence.spans;
    size_t first = 0;
    for (GTreeNode *node = g_tree_node_first(heap->mappings); node; node = g_tree_node_next(node)) {
        struct block *block = g_tree_node_value(node);
        uint64_t start = (uint64_t)g_tree_node_key(node), end = start + block->size, bytes = 0;
        while (first < residence.count && spans[first].end <= start)
            first++;
        for (size_t i = first; i < residence.count && spans[i].start < end; i++)
            bytes += (unsigned __int128)spans[i].bytes *
                     excess(MIN(end, spans[i].end), MAX(start, spans[i].start)) /
                     (spans[i].end - spans[i].start);
        uint64_t change = MAX(bytes, block->bytes) - MIN(bytes, block->bytes);
        if (block->is_region && change > MIN(block->bytes / NOTABLE_PART, NOTABLE_BYTES))
            set_resident(heaps, block, bytes, time);
    }
}

static void follow(struct heaps *heaps, struct heap *heap, const struct event *event)
{
    const struct event_allocation *allocation = &event->allocation;
    enum allocation_kind kind = allocation->kind;
    const struct block *around = kind == ALLOCATION_MAPPED || kind == ALLOCATION_OVERLAID
                                     ? mapping_at(heap, allocation->place)
                                     : NULL;
    if (around && around->is_region) /* its owner takes a piece into use, or gives one up */
        return;
    if (kind == ALLOCATION_UNMAPPED || kind == ALLOCATION_OVERLAID) {
        unmap(heaps, heap, event);
        return;
    }
    struct block made = {
        .process = heap->process->serial,
        .thread = event->thread && kind != ALLOCATION_RESERVED ? event->thread->serial : 0,
        .size = allocation->size,
        .bytes = allocation->bytes,
        .stack = event->stack,
        .is_mapping = kind == ALLOCATION_MAPPED || kind == ALLOCATION_RESERVED,
        .is_region = kind == ALLOCATION_RESERVED};
    if (made.is_mapping) {
        cut_range(heaps, heap, allocation->place, allocation->size, TIME_NEVER, event->time);
        add_mapping(heaps, heap, allocation->place, made, event->time);
        return;
    }
    void *key = (void *)allocation->place, *block;
    if (g_hash_table_steal_extended(heap->blocks, key, NULL, &block))
        end_block(heaps, block, event->time);
    if (kind == ALLOCATION_MADE && (block = begin_block(heaps, made, event->time)))
        g_hash_table_insert(heap->blocks, key, block);
}

static GPtrArray *blocks_of(const struct heap *heap)
{
    GPtrArray *blocks = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, heap->blocks);
    for (void *block; g_hash_table_iter_next(&each, NULL, &block);)
        g_ptr_array_add(blocks, block);
    for (GTreeNode *node = g_tree_node_first(heap->mappings); node; node = g_tree_node_next(node))
        g_ptr_array_add(blocks, g_tree_node_value(node));
    return blocks;
}

static void restate(const struct heaps *heaps, const struct heap *heap, uint64_t time)
{
    const char *obstacle = heap->has_reported ? heap->obstacle : heap->process->obstacle;
    if (!heap->has_reported && !obstacle)
        obstacle = "Setae's runtime cannot enter it, as with a static or setuid program";
    event_emit(&heaps->next, &(struct event){EVENT_HEAP, ORIGIN_RECORDER, time, .text = obstacle,
                                             .process = heap->process});
    g_autoptr(GPtrArray) blocks = blocks_of(heap);
    for (unsigned i = 0; i < blocks->len; i++)
        tell(heaps, blocks->pdata[i], time);
}

/* With TIME_NEVER, the blocks are left as they were last told. */
static void close_heap(struct heaps *heaps, struct heap *heap, uint64_t freed_at)
{
    g_autoptr(GPtrArray) blocks = blocks_of(heap);
    for (unsigned i = 0; i < blocks->len; i++) {
        if (freed_at == TIME_NEVER)
            forget(heaps, blocks->pdata[i]);
        else
            end_block(heaps, blocks->pdata[i], freed_at);
    }
    g_hash_table_unref(heap->blocks);
    g_tree_unref(heap->mappings);
    g_free(heap);
}

void heaps_destroy(struct heaps *heaps)
{
    g_autoptr(GList) all = g_hash_table_get_values(heaps->by_serial);
    for (GList *link = all; link; link = link->next)
        close_heap(heaps, link->data, TIME_NEVER);
    g_hash_table_unref(heaps->by_serial);
    g_hash_table_unref(heaps->stacks);
    g_free(heaps);
}

/* An exec frees everything. What a process holds at its end stays live: that is what it leaked. */
static void follow_process(struct heaps *heaps, const struct event *event)
{
    enum task_change change = event->change.kind;
    if (change == TASK_CHANGED)
        return;
    struct heap *heap = heap_of(heaps, event->process);
    if (change == TASK_STARTED)
        return;
    if (change == TASK_ENDED)
        restate(heaps, heap, event->time);
    g_hash_table_remove(heaps->by_serial, GUINT_TO_POINTER(event->process->serial));
    close_heap(heaps, heap, change == TASK_EXECED ? event->time : TIME_NEVER);
    if (change == TASK_EXECED)
        heap_of(heaps, event->process);
}

void heaps_accept(void *stage, const struct event *event)
{
    struct heaps *heaps = stage;
    if (event->type == EVENT_RESIDENCE) {
        if (process_lives(event->process))
            measure_regions(heaps, heap_of(heaps, event->process), event->residence, event->time);
        return;
    }
    if (event->type == EVENT_ALLOCATION || event->type == EVENT_HEAP) {
        if (!process_lives(event->process))
            return;
        struct heap *heap = heap_of(heaps, event->process);
        if (event->type == EVENT_ALLOCATION) {
            follow(heaps, heap, event);
            if (event->allocation.kind != ALLOCATION_RESERVED) /* which is to be measured */
                return;
        } else {
            heap->has_reported = true;
            heap->obstacle = g_intern_string(event->text);
        }
    } else if (event->type == EVENT_PROCESS) {
        follow_process(heaps, event);
    } else if (event->type == EVENT_RESTATE && event->share == SHARE_MEMORY) {
        g_autoptr(GList) all = g_hash_table_get_values(heaps->by_serial);
        for (GList *link = all; link; link = link->next)
            restate(heaps, link->data, event->time);
    }
    event_emit(&heaps->next, event);
}
