#include "code/languages/hotspot/frozen.h"

/* A chunk can move, so its links count words from some place in it. 0 if it was not noted. */
static uint64_t follow_link(const struct snapshot *chunk, uint64_t slot, uint64_t origin)
{
    uint64_t words;
    return snapshot_read(chunk, slot, &words) ? origin + 8 * words : 0;
}

/* A frame's pc and rbp lie just below `link`, and an interpreted callee may put that below its sp.
 */
static bool walk_chunk(struct code_cache *cache, const struct snapshot *chunk, uint64_t end,
                       frozen_visitor *visit, void *context)
{
    for (uint64_t link = 16, sp = link; link + 16 < end;) {
        struct native_frame frame = {.sp = sp};
        if (!snapshot_read(chunk, link - 8, &frame.pc) || !code_cache_follows_call(cache, frame.pc))
            return false;
        frame.location.address = frame.pc - 1;
        bool is_last = false;
        if (range_contains(cache->interpreter, frame.pc)) {
            uint64_t record = follow_link(chunk, link - 16, link - 16);
            frame.sp = link;
            frame.cfa = record + 16;
            sp = follow_link(chunk, record - INTERPRETED_CALLER_SP, record);
            is_last = follow_link(chunk, record - INTERPRETED_LOCALS, record) + 8 >= end;
        } else {
            const struct blob *blob = code_cache_find(cache, frame.pc - 1);
            frame.cfa = sp = blob ? sp + blob->frame_size : 0;
        }
        if (frame.cfa <= link || frame.cfa > end + 16)
            return false;
        visit(context, chunk, &frame);
        link = is_last ? end : frame.cfa;
    }
    return true;
}

bool hotspot_walk_frozen(struct code_cache *cache, const struct snapshot *snapshot,
                         frozen_visitor *visit, void *context)
{
    struct snapshot notes = {.bytes = snapshot->script_notes, .size = snapshot->script_notes_size};
    uint64_t size = 1;
    for (uint64_t at = 0; snapshot->script_notes_kind == NOTES_OF_HOTSPOT &&
                          snapshot_read(&notes, at, &size) && size;
         at += 8 + size) {
        struct snapshot chunk = {.bytes = notes.bytes + at + 8,
                                 .size = MIN(size, notes.size - at - 8)};
        if (size > UINT32_MAX || !walk_chunk(cache, &chunk, size, visit, context))
            return false;
    }
    return !size;
}
