#include "code/unwind/labels.h"

#include <string.h>

#include "common/wire/public.h"

#define MAX_LABELS 512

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

bool label_is_in(const struct snapshot *snapshot, const struct native_frame *frame)
{
    uint64_t base = snapshot->bytes_address;
    size_t end = frame->cfa > base ? MIN(frame->cfa - base, room_for_labels(snapshot)) : 0;
    for (uint64_t at = frame->sp - base + -frame->sp % 8; at < end; at += 8) {
        if (has_label_at(snapshot, at))
            return true;
    }
    return false;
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

void labels_add(struct added_frames *added)
{
    const struct snapshot *snapshot = added->snapshot;
    uint64_t base = snapshot->bytes_address;
    size_t usable = room_for_labels(snapshot), count = 0;
    for (size_t host = 0; host < added->host_count; host++) {
        const struct native_frame *frame = &added->hosts[host];
        if (frame->sp < base || frame->sp - base > usable || frame->cfa <= frame->sp)
            continue;
        size_t end = MIN(frame->cfa - base, usable);
        for (size_t at = frame->sp - base + -frame->sp % 8; at < end; at += 8) {
            if (G_LIKELY(!has_label_at(snapshot, at)))
                continue;
            struct setae_label_ label = label_at(snapshot, at);
            if (!belongs_to(&label, frame) || count++ >= MAX_LABELS)
                continue;
            /* Within a frame, a compiler lays labels out as it likes. */
            added_frames_put(
                added,
                (struct added_frame){{added->text->len, MODULE_LABEL}, host, .order = label.order});
            append_label(added->text, &label, frame);
        }
    }
}
