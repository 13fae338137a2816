#include <elf.h>
#include <glib.h>

#include "code/binary/cursor.h"
#include "code/unwind/cpu.h"

enum {
    X0 = 0,
    X29 = 29,
    X30,
    SP
};

#define MOV_RT_SIGRETURN_TO_X8 0xd2801168
#define SVC_0 0xd4000001

/* The instruction `index` places from the window's address. */
static uint32_t instruction(const struct code_window *code, int index)
{
    struct byte_cursor cursor = byte_cursor_at(code, sizeof *code, CODE_REACH + index * 4);
    return take_unsigned(&cursor, 4);
}

static enum idiom recognize(const struct code_window *code)
{
    for (int i = -1; i <= 0; i++) {
        if (instruction(code, i) == MOV_RT_SIGRETURN_TO_X8 && instruction(code, i + 1) == SVC_0)
            return IDIOM_SIGNAL_RETURN;
    }
    return IDIOM_NONE;
}

static enum call_kind call_before(const struct code_window *code, int64_t *distance)
{
    uint32_t call = instruction(code, -1);
    if (call >> 26 == 0x25) { /* bl */
        *distance = sign_extend(call, 26) * 4 - 4;
        return CALL_DIRECT;
    }
    /* blr, and its forms that check a signature */
    return (call & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE;
}

/* GCC describes a frame by x29 only when its size varies. */
static struct frame_shape frame_shape(const uint8_t *code G_GNUC_UNUSED, size_t size G_GNUC_UNUSED,
                                      size_t offset G_GNUC_UNUSED)
{
    return (struct frame_shape){.is_variable = true};
}

/* sp is at a siginfo_t of 128 bytes and a ucontext_t, whose x0 is 184 bytes in. */
#define SAVED(number) (128 + 184 + 8 * (number))
#define SAVED_FOUR(first) SAVED(first), SAVED((first) + 1), SAVED((first) + 2), SAVED((first) + 3)

const struct cpu cpu_aarch64 = {
    .elf_machine = EM_AARCH64,
    .stack_pointer = SP,
    .frame_pointer = X29,
    .return_address = X30,
    .system_call_result = X0,
    .preserved_count = 12,
    .preserved = {X30, X29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28},
    .has_link_register = true,
    .address_mask = (UINT64_C(1) << 48) - 1,
    .signal_pc = SAVED(32),
    .signal_registers = {SAVED_FOUR(0), SAVED_FOUR(4), SAVED_FOUR(8), SAVED_FOUR(12),
                         SAVED_FOUR(16), SAVED_FOUR(20), SAVED_FOUR(24), SAVED_FOUR(28)},
    .recognize = recognize,
    .call_before = call_before,
    .frame_shape = frame_shape,
};
