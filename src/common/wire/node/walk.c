#include "common/wire/node/walk.h"

#include "common/wire/node/notes.h"

#define LARGEST_FRAME (8 << 20)
#define SEEN_FUNCTIONS 64
#define SEEN_SCRIPTS 16
#define MEMO_IN_USE 2 /* keys are odd */

/* What the symbols leave out. It is the same in all known versions. */
#define SHARED_WORDS 8
#define SHARED_FLAGS_TO_NUMBER 4 /* which function of its script it is; 0 for the top level */
#define SCRIPT_WORDS 15
#define SCRIPT_NAME_TO_LINES_BEFORE 8
#define SCRIPT_LAZY_POSITIONS_TO_URL 16
#define DEBUG_INFO_SCRIPT 24
#define SCOPE_LOCAL_COUNT 24
#define SCOPE_START 32 /* where it comes before the locals */
#define MOST_INLINE_LOCALS 74

/* A name is first read behind the place where it is then encoded. */
#define LARGEST_NOTE (sizeof(struct v8_note) + 4 * V8_LONGEST_TEXT + 2)

struct seen_script {
    uint64_t object;
    uint64_t key; /* 0 if it is no script */
    uint16_t note;
};

struct v8_walk {
    struct v8_reader *reader;
    const uint32_t *facts;
    struct v8_memo *memos;
    uint8_t *notes;
    size_t size, room;
    struct seen_script scripts[SEEN_SCRIPTS];
};

static uint64_t mix(uint64_t key, uint64_t word)
{
    key = (key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ key >> 29;
}

static struct v8_note *next_note(struct v8_walk *walk)
{
    return (struct v8_note *)(walk->notes + walk->size);
}

/* Copies the next note from its memo, or `is_new` to it. Nobody waits for a memo that is in use. */
static bool use_memo(struct v8_walk *walk, uint64_t key, bool is_new)
{
    struct v8_memo *memo = walk->memos ? &walk->memos[(key >> 32) % V8_MEMO_COUNT] : NULL;
    /* It pairs with the store below. */
    uint64_t held = memo ? atomic_exchange(&memo->key, MEMO_IN_USE) : MEMO_IN_USE;
    if (held == MEMO_IN_USE)
        return false;
    const uint8_t *from = is_new ? (uint8_t *)next_note(walk) : memo->note;
    volatile uint8_t *to = is_new ? memo->note : (uint8_t *)next_note(walk);
    size_t size = ((const struct v8_note *)from)->size;
    bool is_used = is_new ? size <= sizeof memo->note : held == (key | 1);
    for (size_t i = 0; is_used && i < size; i++)
        to[i] = from[i];
    atomic_store_explicit(&memo->key, is_used ? key | 1 : held, memory_order_release);
    return is_used;
}

/* Ends the next note with the first of two strings that is not empty. Either may be no string. */
static bool put_name(struct v8_walk *walk, uint64_t string, uint64_t otherwise)
{
    struct v8_note *note = next_note(walk);
    uint8_t *at = (uint8_t *)(note + 1);
    uint16_t *units = (uint16_t *)(at + (uintptr_t)at % 2) + V8_LONGEST_TEXT;
    int32_t count = v8_read_string(walk->reader, string, units, V8_LONGEST_TEXT);
    if (count < 0 && v8_string_length(walk->reader, string))
        return false;
    if (count <= 0)
        count = v8_read_string(walk->reader, otherwise, units, V8_LONGEST_TEXT);
    for (int32_t i = 0; i < count; i++) {
        unsigned unit = units[i];
        for (; unit >= 0x80; unit >>= 7)
            *at++ = unit | 0x80;
        *at++ = unit;
    }
    note->size = at - (uint8_t *)note;
    return true;
}

static uint64_t field(const struct v8_walk *walk, const uint64_t *words, size_t count,
                      enum v8_fact fact, size_t further)
{
    size_t index = (walk->facts[fact] + further) / 8;
    return index < count ? words[index] : 0;
}

static struct seen_script note_script(struct v8_walk *walk, uint64_t object)
{
    struct seen_script seen = {object, .note = walk->size};
    uint64_t words[SCRIPT_WORDS];
    v8_read(walk->reader, words, object, 0, sizeof words);
    if (v8_type(walk->reader, words[0]) == walk->facts[V8_TYPE_DEBUG_INFO])
        v8_read(walk->reader, words, object = words[DEBUG_INFO_SCRIPT / 8], 0, sizeof words);
    if (v8_type(walk->reader, words[0]) != walk->facts[V8_TYPE_SCRIPT])
        return seen;

#define FIELD(fact, further) field(walk, words, SCRIPT_WORDS, fact, further)
    /* An address is used again, but no id by the same thread. */
    uint64_t id = FIELD(V8_SCRIPT_LINE_ENDS, V8_SCRIPT_LINE_ENDS_TO_ID);
    uint64_t key = mix(mix(mix(0, walk->reader->tid), id), object);
    struct v8_note *note = next_note(walk);
    if (!use_memo(walk, key, false)) {
        *note = (struct v8_note){
            V8_NOTE_SCRIPT, .object = object,
            .script = {v8_small_number(id),
                       v8_string_length(walk->reader, FIELD(V8_SCRIPT_SOURCE, 0)),
                       v8_small_number(FIELD(V8_SCRIPT_NAME, SCRIPT_NAME_TO_LINES_BEFORE))}};
        if (!put_name(walk, FIELD(V8_SCRIPT_NAME, 0),
                      FIELD(V8_SCRIPT_LAZY_POSITIONS, SCRIPT_LAZY_POSITIONS_TO_URL)))
            return seen;
        use_memo(walk, key, true);
    }
#undef FIELD
    walk->size += note->size;
    seen.key = key;
    return seen;
}

/*
 * After a scope's locals come the function's name, its slot, and the name that was inferred for it.
 * Its start follows those in older versions.
 */
static bool describe(struct v8_walk *walk, uint64_t scope, uint32_t number, bool has_script)
{
    struct v8_note *note = next_note(walk);
    *note = (struct v8_note){V8_NOTE_BUILTIN, sizeof *note};
    uint64_t head[SCOPE_START / 8 + 1], tail[4];
    v8_read(walk->reader, head, scope, 0, sizeof head);
    /* A builtin, or an export of WebAssembly, has a name or zero instead. */
    uint32_t type = v8_type(walk->reader, head[0]);
    if (type != walk->facts[V8_TYPE_SCOPE])
        return !scope || type < V8_FIRST_NONSTRING_TYPE;
    note->kind = V8_NOTE_TOP_LEVEL;
    if (!number || !has_script)
        return has_script;
    uint64_t locals = (uint32_t)v8_small_number(head[SCOPE_LOCAL_COUNT / 8]);
    uint64_t first_local = 8 + UINT64_C(8) * walk->facts[V8_SCOPE_FIRST_LOCAL];
    v8_read(walk->reader, tail, scope,
            first_local + 8 * (locals + (locals <= MOST_INLINE_LOCALS ? locals : 1)), sizeof tail);
    uint64_t start = first_local > SCOPE_START ? head[SCOPE_START / 8] : tail[3];
    if ((uint32_t)start || !put_name(walk, tail[0], tail[2]))
        return false;
    note->function.start = v8_small_number(start);
    /* Node makes a function of each CommonJS module. */
    if (v8_small_number(start) > 0 || note->size > sizeof *note)
        note->kind = V8_NOTE_FUNCTION;
    return true;
}

static void note_function(struct v8_walk *walk, uint64_t object, const uint64_t *shared)
{
    if (walk->size + 2 * LARGEST_NOTE > walk->room ||
        v8_type(walk->reader, shared[0]) != walk->facts[V8_TYPE_SHARED])
        return;
    uint64_t script_object = field(walk, shared, SHARED_WORDS, V8_SHARED_SCRIPT, 0);
    struct seen_script *script = &walk->scripts[mix(0, script_object) % SEEN_SCRIPTS];
    if (script->object != script_object)
        *script = note_script(walk, script_object);

    uint64_t scope = field(walk, shared, SHARED_WORDS, V8_SHARED_SCOPE, 0);
    uint32_t number =
        field(walk, shared, SHARED_WORDS, V8_SHARED_FLAGS, 0) >> 8 * SHARED_FLAGS_TO_NUMBER;
    uint64_t key = mix(mix(mix(script->key, number), scope), script_object);
    struct v8_note *note = next_note(walk);
    if (!use_memo(walk, key, false)) {
        if (!describe(walk, scope, number, script->key))
            return;
        use_memo(walk, key, true);
    }
    note->object = object;
    note->function.script = script->note;
    walk->size += note->size;
}

/* One call of the kernel for many objects costs a quarter of one for each. */
static void note_functions(struct v8_walk *walk, const uint64_t *objects, size_t count)
{
    uint64_t addresses[V8_BATCH] = {0}, words[V8_BATCH * SHARED_WORDS];
    for (size_t i = 0; i < count; i++)
        addresses[i] = objects[i] - 1 + walk->facts[V8_FUNCTION_SHARED];
    v8_gather(walk->reader, words, addresses, count, 8);
    for (size_t i = 0; i < count; i++)
        addresses[i] = v8_is_pointer(words[i]) ? words[i] - 1 : 0;
    v8_gather(walk->reader, words, addresses, count, 8 * SHARED_WORDS);
    for (size_t i = 0; i < count; i++)
        note_function(walk, objects[i], &words[i * SHARED_WORDS]);
}

/*
 * Native code may have put the frame pointer to other use, so this notes whatever looks like a
 * frame: a function, a context, and a link up the stack. The unwinder knows which ones are.
 */
__attribute__((no_sanitize("address"))) size_t v8_take_notes(struct v8_reader *reader,
                                                             struct v8_memo *memos, uint64_t sp,
                                                             const void *stack, size_t stack_size,
                                                             uint8_t *notes, size_t room)
{
    struct v8_walk walk = {reader, reader->layout->facts, memos, notes, .room = room};
    const struct __attribute__((packed, may_alias)) {
        uint64_t function, context, link;
    } * frame;
    uint64_t seen[SEEN_FUNCTIONS] = {0}, batch[V8_BATCH];
    size_t count = 0;
    for (size_t at = 0; at + sizeof *frame <= stack_size; at += 8) {
        frame = (const void *)((const uint8_t *)stack + at);
        if (frame->link - (sp + at) > LARGEST_FRAME || !v8_is_pointer(frame->function) ||
            !v8_is_pointer(frame->context))
            continue;
        uint64_t *known = &seen[mix(0, frame->function) % SEEN_FUNCTIONS];
        if (*known != frame->function)
            batch[count++] = *known = frame->function;
        if (count == V8_BATCH)
            note_functions(&walk, batch, count), count = 0;
    }
    note_functions(&walk, batch, count);
    return walk.size;
}
