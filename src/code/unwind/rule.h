/* How to get from an address's frame to its caller's. */
#pragma once

#include "code/binary/binary.h"
#include "code/unwind/cpu.h"

enum rule_kind {
    RULE_NONE,    /* no table covers it: its instructions or the frame pointer must tell */
    RULE_OFFSETS, /* the CFA is a register plus a constant, and registers are saved near it */
    RULE_GENERAL, /* anything else that DWARF can say */
    RULE_GUESSED, /* offsets told from the instructions, so the result needs checking */
    RULE_CLONE,   /* guessed for the parent, and the root for the child */
    RULE_SIGNAL,  /* a signal trampoline without a table */
    RULE_SWITCH,  /* its callers are on another stack, which is not in the copy */
    RULE_ROOT,
};

/* In `saved`, for a register that has not been saved, and for one that cannot be had. */
#define SAVED_UNCHANGED INT16_MAX
#define SAVED_NOWHERE INT16_MIN
/* Indices into `saved` and cpu.preserved. */
enum {
    SAVED_RETURN_ADDRESS,
    SAVED_FRAME_POINTER
};

struct rule {
    uint8_t kind;
    uint8_t cfa_register;
    bool interrupts_caller : 1; /* the caller's pc is not a return address */
    bool is_planted : 1;        /* a return address that no call made: it is in its function */
    bool has_shape : 1;
    int32_t cfa_offset;
    int16_t saved[PRESERVED_REGISTER_LIMIT]; /* from the CFA */
    struct frame_shape shape;
    struct address_range function; /* for code that no table covers, the gap between functions */
    Dwarf_Frame *general;
};

/* Fills in a zeroed rule for the binary's own address `pc`. `general` is the caller's to free(). */
void rule_describe(struct rule *rule, const struct cpu *cpu, struct binary *binary, uint64_t pc,
                   bool is_return_address);
/* For a layout that is outermost or finds its caller. */
struct rule rule_from_layout(const struct cpu *cpu, const struct frame_layout *layout,
                             bool knows_frame_pointer);

struct code_window code_around(struct binary *binary, uint64_t address);
