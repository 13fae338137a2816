/* What one instruction does to the flow of control and to the frame. All else is left undecoded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
    FLOW_INVALID,
    FLOW_NEXT,
    FLOW_PADDING,
    FLOW_SYSTEM_CALL,
    FLOW_CALL,
    FLOW_BRANCH, /* to the target or to the next. Those below never go on to the next */
    FLOW_JUMP,
    FLOW_COMPUTED_JUMP, /* a switch, or a tail call through a pointer */
    FLOW_LINKED_JUMP,   /* to wherever the loader has bound it */
    FLOW_RETURN,
    FLOW_TRAP,
};

enum stack_move {
    STACK_FROM_ITSELF,
    STACK_FROM_FRAME_POINTER,
    STACK_FROM_ELSEWHERE, /* from `other`, if that is set */
};

enum register_use {
    USE_NONE,
    USE_STORE, /* these three are at an offset from sp, as the instruction leaves it */
    USE_LOAD,
    USE_POINT,
    USE_CLEAR,
};

struct register_effect {
    enum register_use use;
    int32_t offset;
};

struct instruction {
    uint8_t length; /* never 0 */
    enum flow flow;
    bool reads_table; /* it has an operand in memory with an index */
    bool has_target;
    int64_t distance; /* from its start to its target */
    enum stack_move stack_move;
    int32_t stack_offset;
    struct register_effect frame_pointer, link;
    /* 1 more than the number of a register that sp is copied from, or else to. */
    uint8_t other;
    int32_t other_offset; /* added to sp on the way there */
};

/* So many bytes must be readable on each side of `at`. */
#define DECODER_REACH 32

struct instruction decode_x86_64(const uint8_t *at);
struct instruction decode_aarch64(const uint8_t *at);
