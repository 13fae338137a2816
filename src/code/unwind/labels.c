#include "code/unwind/labels.h"

#include <stdlib.h>
#include <string.h>

#include "common/wire/public.h"

#define MAX_LABELS 512

struct found_label {
    size_t frame;  /* the index of the frame that holds it */
    size_t offset; /* in the snapshot's bytes */
    uint64_t order;
    size_t text_offset;
};

static struct setae_label_ label_at(const struct snapshot *snapshot, size_t offset)
{
    struct setae_label_ label = {0};
    memcpy(&label, snapshot->bytes + offset, MIN(sizeof label, snapshot->size - offset));
    return label;
}

static bool has_label_at(const struct snapshot *snapshot, size_t offset)
{
    uint64_t word;
    memcpy(&word, snapshot->bytes + offset, sizeof word);
    return (word ^ (snapshot->bytes_address + offset)) == SETAE_LABEL_MAGIC_;
}

static size_t room_for_labels(const struct snapshot *snapshot)
{
    return snapshot->size - MIN(snapshot->size, offsetof(struct setae_label_, text));
}

struct label_witness label_find_witness(const struct snapshot *snapshot,
                                        const struct native_frame *frame)
{
    for (uint64_t at = frame->sp - snapshot->bytes_address + -frame->sp % 8;
         at < room_for_labels(snapshot); at += 8) {
        if (!has_label_at(snapshot, at))
            continue;
        struct setae_label_ label = label_at(snapshot, at);
        if (range_contains(frame->function, ~label.inverted_pc))
            return (struct label_witness){snapshot->bytes_address + at,
                                          ~label.inverted_return_address};
    }
    return (struct label_witness){0};
}

/* longjmp() leaves labels behind, and other frames come to lie over them. */
static bool belongs_to(const struct setae_label_ *label, const struct native_frame *frame)
{
    /* Pointer authentication puts a signature in the top bits of a return address. */
    uint64_t difference = (frame->return_address ^ ~label->inverted_return_address) << 16;
    bool knows_function = frame->function.end > frame->function.start;
    return (knows_function || frame->return_address) && !(frame->return_address && difference) &&
           (!knows_function || range_contains(frame->function, ~label->inverted_pc));
}

static size_t find_labels(const struct snapshot *snapshot, const struct native_frame *frames,
                          size_t count, struct found_label *found)
{
    size_t total = 0;
    uint64_t base = snapshot->bytes_address;
    size_t usable = room_for_labels(snapshot);
    for (size_t i = 0; i < count; i++) {
        if (frames[i].sp < base || frames[i].sp - base > usable || frames[i].cfa <= frames[i].sp)
            continue;
        size_t end = MIN(frames[i].cfa - base, usable);
        for (size_t at = frames[i].sp - base + -frames[i].sp % 8; at < end; at += 8) {
            if (G_LIKELY(!has_label_at(snapshot, at)))
                continue;
            struct setae_label_ label = label_at(snapshot, at);
            if (total < MAX_LABELS && belongs_to(&label, &frames[i]))
                found[total++] = (struct found_label){i, at, label.order};
        }
    }
    return total;
}

/* Root first. Within a frame, a compiler lays labels out as it likes. */
static int compare_labels(const void *left, const void *right)
{
    const struct found_label *a = left, *b = right;
    if (a->frame != b->frame)
        return a->frame > b->frame ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static void append_literal(GString *text, const struct native_frame *frame, const char *address)
{
    char literal[SETAE_MAX_NAME + 1] = "";
    if (address)
        native_frame_read_module(frame, (uintptr_t)address, literal, SETAE_MAX_NAME);
    g_string_append(text, literal);
}

static void append_label(GString *text, const struct setae_label_ *label,
                         const struct native_frame *frame)
{
    struct label_text head = {frame->location};
    head.site.address += ~label->inverted_pc - 1 - frame->pc;
    size_t start = g_string_append_len(text, (const char *)&head, sizeof head)->len;
    append_literal(text, frame, label->name);
    size_t length =
        label->order & SETAE_LABEL_HAS_TEXT_ ? strnlen(label->text, sizeof label->text) : 0;
    if (length && text->len > start)
        g_string_append_c(text, ' ');
    g_string_append_len(text, label->text, length);
    if (text->len == start)
        g_string_append(text, "[label]");
    bool has_category = label->order & SETAE_LABEL_HAS_CATEGORY_;
    g_string_append_c(text, '\0');
    append_literal(text, frame, has_category ? label->category : NULL);
    g_string_append_c(text, '\0');
    append_literal(text, frame, has_category ? label->color : NULL);
    g_string_append_c(text, '\0');
}

struct stack *stack_with_labels(const struct snapshot *snapshot, const struct native_frame *frames,
                                size_t count, size_t extra_depth)
{
    struct found_label labels[MAX_LABELS];
    size_t label_count = find_labels(snapshot, frames, count, labels);
    g_autoptr(GString) text = label_count ? g_string_new(NULL) : NULL;
    qsort(labels, label_count, sizeof *labels, compare_labels);
    for (size_t i = 0; i < label_count; i++) {
        struct setae_label_ label = label_at(snapshot, labels[i].offset);
        labels[i].text_offset = text->len;
        append_label(text, &label, &frames[labels[i].frame]);
    }

    struct stack *stack = stack_create(count + label_count + extra_depth, text ? text->len : 0);
    if (text)
        memcpy(stack->text, text->str, text->len);
    stack->depth = 0;
    const struct found_label *next = labels;
    for (size_t i = count; i-- > 0;) {
        stack->frames[stack->depth++] = frames[i].location;
        for (; next < labels + label_count && next->frame == i; next++)
            stack->frames[stack->depth++] = (struct frame){next->text_offset, MODULE_LABEL};
    }
    return stack;
}
