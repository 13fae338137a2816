#include "code/binary/tracing.h"

#include <elf.h>
#include <string.h>

#define STACK_ALIGNMENT 16
/* Instructions that may be followed for each byte, so that no input takes long. */
#define STEPS_PER_BYTE 4
#define BYTES_SCANNED_PER_STEP 256
#define FUNCTION_SIZE_LIMIT (128 << 10)

enum mark {
    CALLED = 1,
    JUMPED_TO = 2,
    DETACHED = 4,    /* the instruction before does not lead to it */
    STARTS = 8,      /* a function, or a part that was moved away from one */
    DISPATCHES = 16, /* a computed jump */
    SETTLED = 32,    /* its layout is older than the hypothesis that is being tried */
};

/* What a hypothesis must show, besides leading to no contradiction. */
enum demand {
    DEMAND_ALIGNMENT = 1,    /* each call is made as the ABI says; compilers may skip that */
    DEMAND_CONFIRMATION = 2, /* it leads to a return, or to known code, with the right frame */
    ALL_DEMANDS = 3,
};

struct lead {
    uint32_t offset;
    uint16_t layout;
};

struct tracer {
    const uint8_t *code;
    uint32_t size;
    struct instruction (*decode)(const uint8_t *at);
    struct frame_layout entry;
    struct traced_code *traced;
    uint8_t *marks;
    GHashTable *numbers; /* of the layouts */
    int64_t steps_left;
    /* struct lead: where calls return, apart by whether a jump leads there too. */
    GArray *returns, *shared_returns;

    /* Of the hypothesis that is being tried. */
    unsigned demands;
    bool is_confirmed;
    bool has_chosen;                     /* by a branch, a table or a call */
    GArray *leads, *calls, *overwritten; /* struct lead */
    GArray *far_targets;                 /* uint32_t */
};

static struct frame_layout layout_of(const struct tracer *tracer, uint16_t number)
{
    return g_array_index(tracer->traced->layouts, struct frame_layout, number);
}

static guint hash_layout(const void *key)
{
    const struct frame_layout *layout = key;
    return (guint)layout->depth * 65599 + (guint)layout->copied_depth * 257 +
           (guint)layout->frame_pointer_at + layout->copied_to;
}

static gboolean layouts_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct frame_layout)) == 0;
}

/* 0 if there is no room for another. */
static uint16_t number_of(struct tracer *tracer, const struct frame_layout *layout)
{
    GArray *layouts = tracer->traced->layouts;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(tracer->numbers, layout));
    if (!number && layouts->len <= UINT16_MAX) {
        number = layouts->len;
        g_array_append_vals(layouts, layout, 1);
        g_hash_table_insert(tracer->numbers, g_memdup2(layout, sizeof *layout),
                            GUINT_TO_POINTER(number));
    }
    return number;
}

static void add_lead(GArray *leads, uint32_t offset, uint16_t layout)
{
    g_array_append_vals(leads, &(struct lead){offset, layout}, 1);
}

static bool take_lead(GArray *leads, struct lead *lead)
{
    if (!leads->len)
        return false;
    *lead = g_array_index(leads, struct lead, leads->len - 1);
    g_array_set_size(leads, leads->len - 1);
    return true;
}

static bool goes_on(enum flow flow)
{
    return flow != FLOW_INVALID && flow <= FLOW_BRANCH;
}

static uint32_t skip_padding(const struct tracer *tracer, uint32_t offset)
{
    while (offset < tracer->size && !(tracer->marks[offset] & (CALLED | JUMPED_TO))) {
        struct instruction instruction = tracer->decode(tracer->code + offset);
        if (instruction.flow != FLOW_PADDING)
            break;
        offset += instruction.length;
    }
    return MIN(offset, tracer->size);
}

/* Reads straight through the code, for the targets of calls and jumps. */
static void sweep(struct tracer *tracer)
{
    bool is_detached = true, follows_call = false;
    for (uint32_t offset = 0; offset < tracer->size;) {
        struct instruction instruction = tracer->decode(tracer->code + offset);
        uint64_t target = offset + instruction.distance;
        if (instruction.has_target && target < tracer->size)
            tracer->marks[target] |= instruction.flow == FLOW_CALL ? CALLED | STARTS : JUMPED_TO;
        if (instruction.flow != FLOW_PADDING) {
            if (is_detached && instruction.flow != FLOW_TRAP)
                tracer->marks[offset] |= DETACHED;
            is_detached = !goes_on(instruction.flow);
        }
        /* Padding comes before a function or the target of a jump, so the call may be the end. */
        is_detached |= follows_call && instruction.flow == FLOW_PADDING;
        follows_call = instruction.flow == FLOW_CALL;
        offset += instruction.length;
    }
}

static void note(struct tracer *tracer, uint32_t offset, uint16_t layout)
{
    add_lead(tracer->overwritten, offset, tracer->traced->layout_at[offset]);
    tracer->traced->layout_at[offset] = layout;
}

/* For a return or a tail call. This and the next few return false on a contradiction. */
static bool leave_function(struct tracer *tracer, const struct frame_layout *layout)
{
    if (layout->is_outermost || !layout_finds_caller(layout))
        return true;
    tracer->is_confirmed |= layout->depth == tracer->entry.depth;
    return layout->depth == tracer->entry.depth;
}

/* Two ways to one instruction may differ in depth only under a frame pointer, as after alloca(). */
static bool join(struct tracer *tracer, uint32_t offset, struct frame_layout layout)
{
    struct frame_layout known = layout_of(tracer, tracer->traced->layout_at[offset]);
    if (layout.is_outermost || known.is_outermost || !layout_finds_caller(&layout) ||
        !layout_finds_caller(&known))
        return true;
    if (layout.depth != known.depth) {
        if (!layout.has_record || !known.has_record ||
            layout.frame_pointer_at != known.frame_pointer_at)
            return false;
        if (known.depth != DEPTH_UNKNOWN) {
            known.depth = DEPTH_UNKNOWN;
            note(tracer, offset, 0);
            add_lead(tracer->leads, offset, number_of(tracer, &known));
        }
    }
    tracer->is_confirmed |= (tracer->marks[offset] & SETTLED) != 0;
    return true;
}

/* The first offset from `start` that has one of these marks; or else `end`. */
static uint32_t find_mark(struct tracer *tracer, uint32_t start, uint32_t end, uint8_t marks)
{
    uint32_t offset = start;
    for (uint64_t eight; offset + sizeof eight <= end; offset += sizeof eight) {
        memcpy(&eight, tracer->marks + offset, sizeof eight);
        if (eight & marks * UINT64_C(0x0101010101010101))
            break;
    }
    while (offset < end && !(tracer->marks[offset] & marks))
        offset++;
    tracer->steps_left -= (offset - start) / BYTES_SCANNED_PER_STEP;
    return offset;
}

#define FOR_EACH_MARKED(tracer, offset, marks)                                           \
    for (uint32_t offset = 0;                                                            \
         ((offset) = find_mark(tracer, offset, (tracer)->size, marks)) < (tracer)->size; \
         (offset)++)

static bool passes_a_start(struct tracer *tracer, uint32_t from, uint32_t to)
{
    uint32_t end = MAX(from, to) + 1;
    return end - MIN(from, to) > FUNCTION_SIZE_LIMIT ||
           find_mark(tracer, MIN(from, to) + 1, end, STARTS) < end;
}

static bool jump(struct tracer *tracer, struct lead from, const struct instruction *instruction)
{
    struct frame_layout layout = layout_of(tracer, from.layout);
    uint64_t target = from.offset + instruction->distance;
    /* What lies outside may be a part of this function. */
    if (target >= tracer->size)
        return leave_function(tracer, &layout) || instruction->flow == FLOW_BRANCH ||
               !tracer->demands;
    if (tracer->marks[target] & CALLED)
        return leave_function(tracer, &layout);
    if (!tracer->traced->layout_at[target] && passes_a_start(tracer, from.offset, target)) {
        if (layout.is_outermost)
            return true;
        g_array_append_vals(tracer->far_targets, &(uint32_t){target}, 1);
    }
    add_lead(tracer->leads, target, from.layout);
    return true;
}

static bool call(struct tracer *tracer, struct lead after)
{
    struct frame_layout layout = layout_of(tracer, after.layout);
    note(tracer, after.offset - 1, after.layout);
    add_lead(tracer->calls, after.offset, after.layout);
    return !(tracer->demands & DEMAND_ALIGNMENT) || layout.is_outermost ||
           layout.depth == DEPTH_UNKNOWN ||
           (layout.depth % STACK_ALIGNMENT == 0 && layout.return_address_at);
}

/* Goes straight on from `at`, as far as a call, a jump or known code. */
static bool follow(struct tracer *tracer, struct lead at)
{
    struct frame_layout layout = layout_of(tracer, at.layout);
    for (bool is_first = true; at.offset < tracer->size; is_first = false) {
        if (!is_first && (tracer->marks[at.offset] & CALLED))
            return true;
        if (tracer->traced->layout_at[at.offset])
            return join(tracer, at.offset, layout);
        struct instruction instruction = tracer->decode(tracer->code + at.offset);
        struct frame_layout before = layout;
        if (!at.layout || tracer->steps_left-- <= 0 || instruction.flow == FLOW_INVALID ||
            instruction.length > tracer->size - at.offset ||
            !layout_advance(&layout, &tracer->entry, &instruction))
            return false;
        note(tracer, at.offset, at.layout);
        if (!layouts_equal(&layout, &before))
            at.layout = number_of(tracer, &layout);
        tracer->has_chosen |= instruction.reads_table || instruction.has_target;
        if (instruction.flow == FLOW_BRANCH && !jump(tracer, at, &instruction))
            return false;
        switch (instruction.flow) {
        case FLOW_CALL:
            return call(tracer, (struct lead){at.offset + instruction.length, at.layout});
        case FLOW_JUMP:
            return jump(tracer, at, &instruction);
        case FLOW_RETURN:
            return !layout.is_outermost && leave_function(tracer, &layout);
        case FLOW_COMPUTED_JUMP:
            tracer->marks[at.offset] |= DISPATCHES;
            /* With nothing to choose by, it is no switch but a function that passes a call on. */
            return tracer->has_chosen || !tracer->demands || leave_function(tracer, &layout);
        case FLOW_LINKED_JUMP: /* the PLT's first stub has pushed words for the binder */
            return leave_function(tracer, &layout) || tracer->demands != ALL_DEMANDS;
        case FLOW_TRAP:
            return true;
        case FLOW_SYSTEM_CALL:
            note(tracer, at.offset + instruction.length - 1, at.layout);
            __attribute__((fallthrough));
        default:
            at.offset += instruction.length;
        }
    }
    return true;
}

static bool may_return_to(const struct tracer *tracer, uint32_t offset)
{
    offset = skip_padding(tracer, offset);
    return offset < tracer->size && !(tracer->marks[offset] & STARTS);
}

static bool holds(struct tracer *tracer, struct lead lead)
{
    do {
        if (!follow(tracer, lead))
            return false;
        /* Calls are taken to return only where nothing else confirms the hypothesis. */
        struct lead after;
        while (!tracer->leads->len && (tracer->demands & DEMAND_CONFIRMATION) &&
               !tracer->is_confirmed) {
            if (!take_lead(tracer->calls, &after))
                return false;
            if (may_return_to(tracer, after.offset))
                g_array_append_val(tracer->leads, after);
        }
    } while (take_lead(tracer->leads, &lead));
    return true;
}

/* Supposes that the code at `first` runs with that layout. Keeps all that follows, or nothing. */
static bool suppose(struct tracer *tracer, struct lead first, unsigned demands)
{
    tracer->demands = demands;
    tracer->is_confirmed = tracer->has_chosen = false;
    bool is_kept = holds(tracer, first);
    struct lead lead;
    while (take_lead(tracer->overwritten, &lead)) {
        if (is_kept)
            tracer->marks[lead.offset] |= SETTLED;
        else
            tracer->traced->layout_at[lead.offset] = lead.layout;
    }
    while (take_lead(tracer->calls, &lead)) {
        if (!is_kept)
            continue;
        bool is_shared = tracer->marks[skip_padding(tracer, lead.offset)] & JUMPED_TO;
        add_lead(is_shared ? tracer->shared_returns : tracer->returns, lead.offset, lead.layout);
    }
    for (guint i = 0; is_kept && i < tracer->far_targets->len; i++) {
        uint32_t target = g_array_index(tracer->far_targets, uint32_t, i);
        if (tracer->marks[target] & DETACHED)
            tracer->marks[target] |= STARTS;
    }
    g_array_set_size(tracer->far_targets, 0);
    g_array_set_size(tracer->leads, 0);
    return is_kept;
}

/* A jump is surer than a return from a call, so it gets the chance to arrive first. */
static void follow_returns(struct tracer *tracer)
{
    struct lead lead;
    while (take_lead(tracer->returns, &lead) || take_lead(tracer->shared_returns, &lead)) {
        uint8_t *marks = &tracer->marks[skip_padding(tracer, lead.offset)];
        /* Alignment is no evidence where sp is unknown, and too little where a function may end. */
        bool needs_more = layout_of(tracer, lead.layout).depth == DEPTH_UNKNOWN ||
                          (*marks & (DETACHED | JUMPED_TO)) == DETACHED;
        bool returns = may_return_to(tracer, lead.offset) &&
                       ((!needs_more && suppose(tracer, lead, DEMAND_ALIGNMENT)) ||
                        suppose(tracer, lead, DEMAND_CONFIRMATION));
        if (!returns)
            *marks |= DETACHED;
    }
}

/* The layout of the switch at `offset`, or 0. */
static uint16_t switch_at(const struct tracer *tracer, uint32_t offset)
{
    uint16_t number = tracer->traced->layout_at[offset];
    if (!(tracer->marks[offset] & DISPATCHES) || !number)
        return 0;
    struct frame_layout layout = layout_of(tracer, number);
    bool has_frame = layout.has_record || layout.depth > tracer->entry.depth;
    return has_frame ? number : 0;
}

static uint16_t next_switch(struct tracer *tracer, uint32_t offset)
{
    uint32_t end = MIN(tracer->size, offset + FUNCTION_SIZE_LIMIT);
    for (; (offset = find_mark(tracer, offset, end, STARTS | DISPATCHES)) < end; offset++) {
        if (tracer->marks[offset] & STARTS)
            break;
        if (switch_at(tracer, offset))
            return switch_at(tracer, offset);
    }
    return 0;
}

/* Code that nothing has led to is a case of a switch nearby, or else starts a function. */
static void explain(struct tracer *tracer, uint32_t offset, uint16_t last_switch, unsigned demands)
{
    uint16_t entry = number_of(tracer, &tracer->entry);
    uint16_t layouts[] = {last_switch, next_switch(tracer, offset), entry};
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        if (layouts[i] == entry)
            tracer->marks[offset] |= STARTS;
        if (layouts[i] && suppose(tracer, (struct lead){offset, layouts[i]}, demands)) {
            follow_returns(tracer);
            return;
        }
    }
    tracer->marks[offset] &= ~STARTS;
}

static void explain_the_rest(struct tracer *tracer, enum mark unless, unsigned demands)
{
    uint16_t last_switch = 0;
    FOR_EACH_MARKED(tracer, offset, DETACHED | STARTS | DISPATCHES) {
        uint8_t marks = tracer->marks[offset];
        if ((marks & DETACHED) && tracer->steps_left > 0 && !(marks & (unless | CALLED)) &&
            !tracer->traced->layout_at[offset])
            explain(tracer, offset, last_switch, demands);
        if (tracer->marks[offset] & STARTS)
            last_switch = 0;
        last_switch = switch_at(tracer, offset) ?: last_switch;
    }
}

static void trace_function(struct tracer *tracer, uint32_t offset, struct frame_layout layout)
{
    suppose(tracer, (struct lead){offset, number_of(tracer, &layout)}, 0);
    follow_returns(tracer);
}

static void trace_all(struct tracer *tracer, uint64_t entry_point)
{
    sweep(tracer);
    if (entry_point < tracer->size) {
        tracer->marks[entry_point] |= STARTS;
        trace_function(tracer, entry_point, (struct frame_layout){.is_outermost = true});
    }
    FOR_EACH_MARKED(tracer, offset, CALLED)
        trace_function(tracer, offset, tracer->entry);
    /* A function that one round finds may hold the switch for cases that it has passed. */
    static const unsigned STRONGEST_FIRST[] = {ALL_DEMANDS, ALL_DEMANDS, DEMAND_ALIGNMENT,
                                               DEMAND_CONFIRMATION};
    for (size_t i = 0; i < G_N_ELEMENTS(STRONGEST_FIRST); i++) {
        /* What a jump leads to is left to the code that makes it, if that can be explained. */
        explain_the_rest(tracer, JUMPED_TO, STRONGEST_FIRST[i]);
        explain_the_rest(tracer, 0, STRONGEST_FIRST[i]);
    }
    FOR_EACH_MARKED(tracer, offset, STARTS)
        g_array_append_val(tracer->traced->starts, offset);
}

bool trace_code(uint16_t machine, const uint8_t *code, uint32_t size, uint64_t entry_point,
                struct traced_code *traced)
{
    if (machine != EM_X86_64 && machine != EM_AARCH64)
        return false;
    *traced = (struct traced_code){g_new0(uint16_t, size),
                                   g_array_new(false, true, sizeof(struct frame_layout)),
                                   g_array_new(false, false, sizeof(uint32_t))};
    g_array_set_size(traced->layouts, 1);
    int32_t pushed = machine == EM_X86_64 ? 8 : 0;
    g_autofree uint8_t *marks = g_malloc0(size + 1);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(hash_layout, layouts_equal, g_free, NULL);
    g_autoptr(GArray) far_targets = g_array_new(false, false, sizeof(uint32_t));
    struct tracer tracer = {
        .code = code,
        .size = size,
        .decode = machine == EM_X86_64 ? decode_x86_64 : decode_aarch64,
        .entry = {.depth = pushed, .return_address_at = pushed},
        .traced = traced,
        .marks = marks,
        .numbers = numbers,
        .steps_left = (int64_t)size * STEPS_PER_BYTE,
        .far_targets = far_targets,
    };
    GArray **lists[] = {&tracer.returns, &tracer.shared_returns, &tracer.leads, &tracer.calls,
                        &tracer.overwritten};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = g_array_new(false, false, sizeof(struct lead));
    trace_all(&tracer, entry_point);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_unref(*lists[i]);
    return true;
}
