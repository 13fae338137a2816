#include "common/wire/python/walk.h"

#include "common/wire/python/notes.h"
#include "common/wire/python/objects.h"

/* These bound a walk's time, and end one that has met a cycle. */
#define MOST_FRAMES 4096
#define MOST_STATES 4096

#define REMEMBERED_TEXTS 32
#define STATE_SIZE_IN_3_10 280
#define EVALUATOR_FRAME_REACH 512
#define GIL_HOLDER 8
#define FIRST_ENTRY_OWNER 3
#define REFERENCE_TAGS 3

/* Always kept free, to say that calls are missing and whose they are. */
#define ROOM_TO_END (2 + sizeof(struct note_evaluator))

struct python_walk {
    struct python_reader reader;
    const struct python_thread *thread;
    uint8_t *notes;
    size_t size, room;
    size_t settled_size; /* up to the last evaluator */
    bool is_full;
    int frames_left, states_left;
    uint64_t landmark; /* a frame that has been passed, and so must not come again */
    uint16_t text_count;
    uint64_t strings[REMEMBERED_TEXTS];
    uint16_t texts[REMEMBERED_TEXTS];
    /* Recursion repeats the last call. */
    uint64_t last_code, last_position;
    struct note_call last_call;
};

static uint16_t offset_of(const struct python_walk *walk, enum python_field field)
{
    return walk->reader.python->offsets[field];
}

static enum python_nesting nesting_of(const struct python_walk *walk)
{
    return walk->reader.python->nesting;
}

/* States and stacks of frames are freed under a thread when another ends the interpreter. */
static uint64_t read_field(struct python_walk *walk, uint64_t base, enum python_field field,
                           size_t size)
{
    bool is_frame = field >= FRAME_PREVIOUS && field <= FRAME_ENTRY_MARK;
    bool is_kept = field == RUNTIME_INTERPRETERS || field >= CODE_NAME ||
                   (is_frame && nesting_of(walk) == NESTING_ONE_FRAME_EACH);
    return python_read(&walk->reader, base + offset_of(walk, field), size, is_kept);
}

static uint64_t follow(struct python_walk *walk, uint64_t base, enum python_field field)
{
    return read_field(walk, base, field, 8);
}

static void *append(struct python_walk *walk, size_t size)
{
    walk->size += size;
    return walk->notes + walk->size - size;
}

static uint16_t note_text(struct python_walk *walk, uint64_t string)
{
    size_t slot = (string * UINT64_C(0x9e3779b97f4a7c15) >> 40) % REMEMBERED_TEXTS;
    if (string && walk->strings[slot] == string)
        return walk->texts[slot];
    struct note_text *note = append(walk, sizeof *note);
    note->kind = NOTE_TEXT;
    note->size =
        python_read_string(&walk->reader, string, (uint8_t *)(note + 1), PYTHON_LONGEST_TEXT);
    walk->size += note->size;
    walk->strings[slot] = string;
    return walk->texts[slot] = walk->text_count++;
}

/* False for the frame that CPython puts under a constructor, which is no function's. */
static bool describe_call(struct python_walk *walk, uint64_t code, uint64_t position)
{
    walk->reader.has_failed |= !python_is_code(&walk->reader, code);
    uint64_t name = follow(walk, code, CODE_NAME), file = follow(walk, code, CODE_FILE);
    if (name == file)
        return false;
    int64_t instruction = nesting_of(walk) == NESTING_ONE_FRAME_EACH
                              ? (int32_t)position
                              : (int64_t)(position - code - offset_of(walk, CODE_INSTRUCTIONS)) / 2;
    int64_t line;
    bool has_line = python_find_line(&walk->reader, code, instruction, &line);
    struct note_call *call = &walk->last_call;
    call->kind = NOTE_CALL;
    call->name = note_text(walk, name);
    call->file = note_text(walk, file);
    call->first_line = read_field(walk, code, CODE_FIRST_LINE, 4);
    call->line = (int16_t)(has_line && line == (int16_t)line ? line : NOTE_NO_LINE);
    walk->last_code = code;
    walk->last_position = position;
    return true;
}

static void note_call(struct python_walk *walk, uint64_t frame)
{
    size_t most = sizeof(struct note_call) + 2 * (sizeof(struct note_text) + PYTHON_LONGEST_TEXT);
    if (!walk->is_full && walk->size + most + ROOM_TO_END > walk->room) {
        walk->is_full = true;
        *(uint8_t *)append(walk, 1) = NOTE_NO_ROOM;
    }
    if (walk->is_full)
        return;
    uint64_t code = follow(walk, frame, FRAME_CODE) & ~(uint64_t)REFERENCE_TAGS;
    uint64_t position = follow(walk, frame, FRAME_POSITION);
    if ((code && code == walk->last_code && position == walk->last_position) ||
        describe_call(walk, code, position))
        *(struct note_call *)append(walk, sizeof(struct note_call)) = walk->last_call;
}

static void note_evaluator(struct python_walk *walk, uint64_t address)
{
    if (walk->reader.has_failed || walk->size == walk->settled_size)
        return;
    *(struct note_evaluator *)append(walk, sizeof(struct note_evaluator)) =
        (struct note_evaluator){NOTE_EVALUATOR, address};
    walk->settled_size = walk->size;
}

static bool may_go_on(struct python_walk *walk, uint64_t frame)
{
    walk->reader.has_failed |= frame == walk->landmark;
    int passed = MOST_FRAMES - walk->frames_left;
    if (!(passed & (passed - 1)))
        walk->landmark = frame;
    return !walk->reader.has_failed && !(walk->is_full && walk->size == walk->settled_size) &&
           walk->frames_left-- > 0;
}

/* A list ends in NULL, or in a record inside the thread's state, whose link is never set. */
static int count_links(struct python_walk *walk, uint64_t state, uint64_t first,
                       enum python_field link)
{
    int count = 0;
    for (uint64_t at = first; at && at - state >= STATE_SIZE_IN_3_10 && count < MOST_FRAMES;
         at = follow(walk, at, link))
        count++;
    return count;
}

/* The two lists are changed one after the other, so either may be ahead by one. */
static void walk_pairs(struct python_walk *walk, uint64_t state, uint64_t frame,
                       uint64_t evaluation)
{
    int lead = count_links(walk, state, evaluation, EVALUATION_PREVIOUS) -
               count_links(walk, state, frame, FRAME_PREVIOUS);
    walk->reader.has_failed |= lead < -1 || lead > 1;
    if (lead > 0)
        evaluation = follow(walk, evaluation, EVALUATION_PREVIOUS);
    if (lead < 0)
        frame = follow(walk, frame, FRAME_PREVIOUS);
    for (; frame && may_go_on(walk, frame); frame = follow(walk, frame, FRAME_PREVIOUS)) {
        note_call(walk, frame);
        note_evaluator(walk, evaluation);
        evaluation = follow(walk, evaluation, EVALUATION_PREVIOUS);
    }
}

static void walk_marked(struct python_walk *walk, uint64_t frame, uint64_t evaluation)
{
    for (uint64_t caller; frame && may_go_on(walk, frame); frame = caller) {
        note_call(walk, frame);
        caller = follow(walk, frame, FRAME_PREVIOUS);
        if (!read_field(walk, frame, FRAME_ENTRY_MARK, 1))
            continue;
        uint64_t outer = follow(walk, evaluation, EVALUATION_PREVIOUS);
        walk->reader.has_failed |= follow(walk, outer, EVALUATION_FRAME) != caller;
        note_evaluator(walk, evaluation);
        evaluation = outer;
    }
}

static bool is_entry_frame(struct python_walk *walk, uint64_t frame)
{
    return nesting_of(walk) == NESTING_ENTRY_FRAMES &&
           read_field(walk, frame, FRAME_ENTRY_MARK, 1) >= FIRST_ENTRY_OWNER;
}

/* Where there is an evaluation, the first entry frame is its neighbour on the C stack. */
static void walk_entries(struct python_walk *walk, uint64_t frame, uint64_t evaluation)
{
    for (; frame && may_go_on(walk, frame); frame = follow(walk, frame, FRAME_PREVIOUS)) {
        if (!is_entry_frame(walk, frame)) {
            note_call(walk, frame);
            continue;
        }
        if (evaluation) {
            uint64_t outer = follow(walk, evaluation, EVALUATION_PREVIOUS);
            uint64_t distance = frame > evaluation ? frame - evaluation : evaluation - frame;
            walk->reader.has_failed |=
                distance > EVALUATOR_FRAME_REACH ||
                follow(walk, frame, FRAME_PREVIOUS) != follow(walk, outer, EVALUATION_FRAME);
        }
        evaluation = 0;
        note_evaluator(walk, frame);
    }
}

static uint64_t evaluation_of(struct python_walk *walk, uint64_t state)
{
    return offset_of(walk, THREAD_EVALUATION) ? follow(walk, state, THREAD_EVALUATION) : 0;
}

static uint64_t top_frame(struct python_walk *walk, uint64_t state)
{
    return offset_of(walk, THREAD_FRAME)
               ? follow(walk, state, THREAD_FRAME)
               : follow(walk, evaluation_of(walk, state), EVALUATION_FRAME);
}

/* A state may be made long before its thread, and lie about long after. Then it has no frames. */
static bool is_in_use_by_thread(struct python_walk *walk, uint64_t state)
{
    const struct python_thread *thread = walk->thread;
    bool matches;
    if (thread->handle) {
        matches = follow(walk, state, THREAD_HANDLE) == thread->handle;
    } else if (offset_of(walk, THREAD_EVALUATION)) {
        uint64_t evaluation = evaluation_of(walk, state);
        matches = evaluation >= thread->stack_low && evaluation < thread->stack_high;
    } else {
        matches = follow(walk, state, THREAD_KERNEL_ID) == (uint64_t)thread->kernel_id;
    }
    uint64_t frame = matches ? top_frame(walk, state) : 0;
    matches = frame && (!is_entry_frame(walk, frame) || follow(walk, frame, FRAME_PREVIOUS));
    matches &= !walk->reader.has_failed;
    walk->reader.has_failed = false;
    return matches;
}

static uint64_t find_state(struct python_walk *walk, uint64_t interpreter)
{
    uint64_t state = walk->thread->hint->state;
    if (state && is_in_use_by_thread(walk, state) &&
        follow(walk, state, THREAD_INTERPRETER) == interpreter)
        return state;
    state = follow(walk, interpreter, INTERPRETER_THREADS);
    for (; state && walk->states_left-- > 0; state = follow(walk, state, THREAD_NEXT)) {
        if (is_in_use_by_thread(walk, state))
            return walk->thread->hint->state = state;
    }
    walk->reader.has_failed = false;
    return 0;
}

static void note_gil(struct python_walk *walk, uint64_t interpreter, uint64_t state)
{
    uint64_t gil = offset_of(walk, RUNTIME_GIL)
                       ? walk->reader.python->runtime + offset_of(walk, RUNTIME_GIL)
                       : follow(walk, interpreter, INTERPRETER_GIL);
    *(struct python_notes *)walk->notes =
        (struct python_notes){state, gil, python_read(&walk->reader, gil + GIL_HOLDER, 8, false)};
}

/*
 * An evaluation is published a few instructions before its frame is set, and then still points to
 * that of an earlier call, which looks whole.
 */
static uint64_t skip_freed_frames(struct python_walk *walk, uint64_t state, uint64_t frame)
{
    if (!offset_of(walk, THREAD_FREE_FRAMES))
        return frame;
    uint64_t start = follow(walk, state, THREAD_FREE_FRAMES);
    uint64_t end = follow(walk, state + 8, THREAD_FREE_FRAMES);
    if (frame < start || frame >= end)
        return frame;
    /* So it is too at the end of a call, when the frame's caller is the one to go on with. */
    uint64_t caller = follow(walk, frame, FRAME_PREVIOUS);
    walk->reader.has_failed |=
        (caller >= start && caller < end) || (nesting_of(walk) == NESTING_MARKED_FIRST_FRAME &&
                                              read_field(walk, frame, FRAME_ENTRY_MARK, 1));
    return caller;
}

static void walk_from(struct python_walk *walk, uint64_t state, uint64_t frame, uint64_t evaluation)
{
    frame = skip_freed_frames(walk, state, frame);
    if (nesting_of(walk) == NESTING_ONE_FRAME_EACH)
        walk_pairs(walk, state, frame, evaluation);
    else if (nesting_of(walk) == NESTING_MARKED_FIRST_FRAME)
        walk_marked(walk, frame, evaluation);
    else
        walk_entries(walk, frame, evaluation);
}

/* Returns whether the notes may go on. */
static bool walk_state(struct python_walk *walk, uint64_t state)
{
    uint64_t evaluation = evaluation_of(walk, state);
    struct python_walk before = *walk;
    walk_from(walk, state, top_frame(walk, state), evaluation);
    /* An innermost evaluation that makes no sense has not begun, so its caller is the leaf. */
    bool is_unsettled = walk->reader.has_failed || walk->size != walk->settled_size;
    if (!offset_of(walk, THREAD_FRAME) && is_unsettled && !walk->is_full &&
        walk->settled_size == before.settled_size) {
        *walk = before;
        evaluation = follow(walk, evaluation, EVALUATION_PREVIOUS);
        walk_from(walk, state, follow(walk, evaluation, EVALUATION_FRAME), evaluation);
    }

    if (walk->is_full && !walk->reader.has_failed)
        return false;
    if (!walk->reader.has_failed && walk->size == walk->settled_size && walk->frames_left >= 0)
        return true;
    /* Calls that lead to no evaluator may be anything. */
    walk->size = walk->settled_size;
    *(uint8_t *)append(walk, 1) = NOTE_UNREADABLE;
    return false;
}

size_t python_take_notes(const struct python *python, const struct python_memory *memory,
                         const struct python_thread *thread, uint8_t *notes, size_t room)
{
    size_t head = sizeof(struct python_notes);
    if (room < head + ROOM_TO_END)
        return 0;
    *(struct python_notes *)notes = (struct python_notes){0};
    struct python_walk walk = {
        {python, memory},          thread, notes, head, room, head, .frames_left = MOST_FRAMES,
        .states_left = MOST_STATES};
    /* A thread has a state in each interpreter that it has entered, and the newest comes first. */
    uint64_t interpreter = follow(&walk, python->runtime, RUNTIME_INTERPRETERS);
    for (; interpreter && walk.states_left-- > 0;
         interpreter = follow(&walk, interpreter, INTERPRETER_NEXT)) {
        uint64_t state = find_state(&walk, interpreter);
        if (state && walk.size == head)
            note_gil(&walk, interpreter, state);
        if (state && !walk_state(&walk, state))
            break;
    }
    return walk.size;
}
