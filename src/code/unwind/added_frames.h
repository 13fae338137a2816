/*
 * Frames that are no machine code, such as labels and a script's functions. Whatever has left a
 * record on the stack can add one, and it is placed under the native frame that holds the record.
 */
#pragma once

#include "code/unwind/native_frame.h"
#include "common/events/stack.h"

struct added_frames {
    const struct snapshot *snapshot;
    const struct native_frame *hosts; /* leaf first */
    size_t host_count;

    GArray *list;
    GString *text; /* becomes the stack's */
};

void added_frames_init(struct added_frames *added);
void added_frames_deinit(struct added_frames *added);

/* Starts afresh, for the native frames of one snapshot. */
void added_frames_begin(struct added_frames *added, const struct snapshot *snapshot,
                        const struct native_frame *hosts, size_t host_count);

/*
 * The index of the native frame that holds this address of the stack. If the walk did not get so
 * far it is host_count, which stands for all that lies beyond the outermost frame.
 */
size_t added_frames_find_host(const struct added_frames *added, uint64_t address);

struct added_frame {
    struct frame frame; /* a script function in it must live until added_frames_merge() */
    uint32_t host;
    bool replaces_host; /* which is only the code that a compiler made of this frame */
    uint64_t order;     /* among the frames of one host, the lowest is the outermost */
};

void added_frames_put(struct added_frames *added, struct added_frame frame);

/* Leaves out a native frame that is only a runtime's glue. Nothing else may be put under it. */
void added_frames_hide(struct added_frames *added, uint32_t host);

/* A new stack of both kinds of frame, with room for `extra_depth` more. */
struct stack *added_frames_merge(struct added_frames *added, size_t extra_depth);
