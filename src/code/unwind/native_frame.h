/* One frame of machine code, as the walk found it. Addresses are the process's. */
#pragma once

#include "code/binary/binary.h"

struct native_frame {
    uint64_t pc;
    uint64_t return_address;       /* 0 if unknown */
    struct address_range function; /* empty if unknown */
    /* Its locals lie from sp up to the CFA, and in a leaf also just below sp. */
    uint64_t sp;
    uint64_t cfa;          /* 0 if unknown */
    struct binary *binary; /* NULL for code that is in no file */
    uint64_t bias;
    struct frame location; /* what stands for it in a stack */
    /* Once the walk is over: what the process's perf map surely called the code then, or NULL. */
    const char *jit_name;
};

/* Reads constant bytes of the frame's module, code or not. Returns how many of them exist. */
static inline size_t native_frame_read_module(const struct native_frame *frame, uint64_t address,
                                              void *buffer, size_t size)
{
    return frame->binary ? binary_read(frame->binary, address - frame->bias, buffer, size) : 0;
}
