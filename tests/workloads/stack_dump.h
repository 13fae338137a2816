/* One aarch64 stack, as dump_stacks.c writes it and tests/tools/unwind_dump.c reads it. */
#pragma once

#include <stdint.h>

struct stack_dump {
    uint64_t pc, sp, registers[31];
    uint64_t size;
    uint8_t bytes[16 << 10];
};
