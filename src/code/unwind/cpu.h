/* All that the unwinder knows about a processor. Every one is built on every host. */
#pragma once

#include "common/events/stack.h"

#define PRESERVED_REGISTER_LIMIT 12
/* How many bytes on each side of an address the hooks below are shown. */
#define CODE_REACH 16

/* The code around an address, with zeros where there is none. `at` is the address's own byte. */
struct code_window {
    uint8_t before[CODE_REACH], at[CODE_REACH];
};

/* Code that is entered or left in other ways than by calls and returns. */
enum idiom {
    IDIOM_NONE,
    IDIOM_CLONE,         /* around the system call that parent and child both return from */
    IDIOM_SIGNAL_RETURN, /* the trampoline that a handler returns to */
    IDIOM_CONTEXT_START, /* where the first function of a makecontext() stack returns to */
};

enum call_kind {
    CALL_NONE,
    CALL_INDIRECT,
    CALL_DIRECT,
};

/* What a function's instructions say about its frame. */
struct frame_shape {
    uint32_t locals;  /* bytes reserved below the saved registers; never too many */
    bool is_variable; /* sp may be lower by any amount, as after alloca() */
    bool varies_only_by_labels;
};

struct cpu {
    uint16_t elf_machine;
    /* DWARF register numbers. */
    uint8_t stack_pointer, frame_pointer, return_address, system_call_result;
    uint8_t preserved_count, preserved[PRESERVED_REGISTER_LIMIT];
    /* Otherwise a call pushes the return address, and a frame record ends where the frame does. */
    bool has_link_register;
    uint64_t address_mask; /* takes the signature off a return address */

    /* Offsets from sp at the signal trampoline to the saved pc and registers; 0 if not saved. */
    uint16_t signal_pc, signal_registers[SNAPSHOT_REGISTER_COUNT];
    uint16_t signal_info; /* and to the siginfo_t */

    enum idiom (*recognize)(const struct code_window *code);
    /* The call that would return here; *distance is from here to a direct one's target. */
    enum call_kind (*call_before)(const struct code_window *code, int64_t *distance);
    /* For a function that keeps a frame pointer, stopped `offset` bytes in. */
    struct frame_shape (*frame_shape)(const uint8_t *code, size_t size, size_t offset);
};

extern const struct cpu cpu_x86_64, cpu_aarch64;
