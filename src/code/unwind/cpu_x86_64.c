#include <elf.h>
#include <glib.h>

#include "code/binary/cursor.h"
#include "code/unwind/cpu.h"

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};

#define STARTS_WITH(bytes, literal) (memcmp(bytes, literal, sizeof(literal) - 1) == 0)
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define MOV_RSP_TO_RBP "\x48\x89\xe5"
#define PROLOGUE_REACH 96

/*
 * glibc ends clone's unwind entry before `syscall; test %rax,%rax; jl; jz; ret`. musl has
 * `syscall; test %eax,%eax; jnz; xor %ebp,%ebp`.
 */
static bool is_in_clone(const struct code_window *code)
{
    const uint8_t *bytes = (const uint8_t *)code;
    for (const uint8_t *start = bytes + CODE_REACH - 9; start <= bytes + CODE_REACH; start++) {
        if (STARTS_WITH(start, "\x0f\x05\x48\x85\xc0\x7c") &&
            STARTS_WITH(start + 7, "\x74\x01\xc3"))
            return true;
        if (start >= bytes + CODE_REACH - 6 && STARTS_WITH(start, "\x0f\x05\x85\xc0\x75") &&
            STARTS_WITH(start + 6, "\x31\xed"))
            return true;
    }
    return false;
}

static enum idiom recognize(const struct code_window *code)
{
    const uint8_t *at = (const uint8_t *)code + CODE_REACH;
    bool at_entry = STARTS_WITH(at, ENDBR64);
    if (STARTS_WITH(at, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05")) /* mov $SYS_rt_sigreturn,%rax; syscall */
        return IDIOM_SIGNAL_RETURN;
    if (STARTS_WITH(at + (at_entry ? 4 : 0), "\x48\x89\xdc")) /* mov %rbx,%rsp */
        return IDIOM_CONTEXT_START;
    return is_in_clone(code) ? IDIOM_CLONE : IDIOM_NONE;
}

/* Of an instruction with a one-byte opcode and a ModRM operand. */
static int instruction_length(uint8_t modrm, uint8_t sib)
{
    int mode = modrm >> 6, base = modrm & 7;
    bool has_sib = mode != 3 && base == 4;
    bool has_long_offset = mode == 2 || (mode == 0 && (has_sib ? sib & 7 : base) == 5);
    return 2 + has_sib + (has_long_offset ? 4 : mode == 1);
}

static enum call_kind call_before(const struct code_window *code, int64_t *distance)
{
    const uint8_t *end = (const uint8_t *)code + CODE_REACH;
    if (end[-5] == 0xe8) {
        struct byte_cursor cursor = {end - 4, end};
        *distance = take_signed(&cursor, 4);
        return CALL_DIRECT;
    }
    for (int length = 2; length <= 7; length++) {
        const uint8_t *start = end - length;
        if (start[0] == 0xff && (start[1] >> 3 & 7) == 2 &&
            instruction_length(start[1], start[2]) == length)
            return CALL_INDIRECT;
    }
    return CALL_NONE;
}

enum {
    OPCODE_SUB = 0x29,
    OPCODE_CMP = 0x39,
    OPCODE_MOV = 0x89,
};

/* `OPCODE %reg,%rsp` */
static bool applies_register_to_sp(const uint8_t *at, uint8_t opcode)
{
    return (at[0] == 0x48 || at[0] == 0x4c) && at[1] == opcode && (at[2] & 0xc7) == 0xc4;
}

static bool aligns_sp(const uint8_t *at)
{
    return STARTS_WITH(at, "\x48\x83\xe4") || STARTS_WITH(at, "\x48\x81\xe4");
}

/* The comparison is a probing loop's. */
static bool moves_sp_freely(const uint8_t *at)
{
    return applies_register_to_sp(at, OPCODE_SUB) || applies_register_to_sp(at, OPCODE_MOV) ||
           applies_register_to_sp(at, OPCODE_CMP) || aligns_sp(at);
}

/*
 * A label has one `lea 0(%rip),%reg` and one allocation. For that, gcc subtracts from sp, and clang
 * from a copy that it then moves to sp.
 */
static bool allocates_only_labels(const uint8_t *code, size_t size)
{
    size_t labels = 0, allocations = 0;
    for (const uint8_t *at = code; at + 7 <= code + size; at++) {
        if (aligns_sp(at))
            return false;
        bool is_wide = (at[0] & 0xfa) == 0x48;
        labels +=
            is_wide && at[1] == 0x8d && (at[2] & 0xc7) == 5 && STARTS_WITH(at + 3, "\0\0\0\0");
        allocations +=
            applies_register_to_sp(at, OPCODE_SUB) ||
            (is_wide && at[1] == OPCODE_SUB && applies_register_to_sp(at + 3, OPCODE_MOV));
    }
    return labels > 0 && labels == allocations;
}

/* What `sub $n,%rsp` or `add $-128,%rsp` reserves; 0 for other instructions. */
static uint32_t reserved_by(const uint8_t *at, const uint8_t *end)
{
    struct byte_cursor operand = {at + 3, end};
    if (STARTS_WITH(at, "\x48\x83\xec") || STARTS_WITH(at, "\x48\x81\xec")) {
        int64_t size = take_signed(&operand, at[1] == 0x83 ? 1 : 4);
        return MAX(size, 0);
    }
    return STARTS_WITH(at, "\x48\x83\xc4") && take_signed(&operand, 1) == -128 ? 128 : 0;
}

/*
 * Matches bytes without decoding instructions. A false match for a variable frame only makes
 * recovery stricter, and a size is tested against the stack before it is believed.
 */
static struct frame_shape frame_shape(const uint8_t *code, size_t size, size_t offset)
{
    struct frame_shape shape = {0};
    const uint8_t *setup = memmem(code, offset, MOV_RSP_TO_RBP, 3);
    if (!setup)
        return (struct frame_shape){.is_variable = true};
    const uint8_t *end = code + offset;
    /* Stack probing reserves a page at a time. */
    for (const uint8_t *at = setup; end - at > 3 && at - setup < PROLOGUE_REACH; at++) {
        uint32_t reserved = reserved_by(at, end);
        shape.locals += reserved;
        if (reserved && reserved != 4096)
            break;
    }
    for (size_t i = 0; i + 3 <= size && !shape.is_variable; i++)
        shape.is_variable = moves_sp_freely(code + i);
    shape.varies_only_by_labels = shape.is_variable && allocates_only_labels(code, size);
    /* A loop, or the probing for an alloca(), may have run any number of times. */
    if (shape.is_variable && shape.locals >= 4096 && memmem(setup, end - setup, "\x39", 1))
        shape.locals = 0;
    return shape;
}

/* sp is at a ucontext_t, whose general registers start 40 bytes in. */
#define SAVED(index) (40 + 8 * (index))

const struct cpu cpu_x86_64 = {
    .elf_machine = EM_X86_64,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .return_address = RIP,
    .system_call_result = RAX,
    .preserved_count = 7,
    .preserved = {RIP, RBP, RBX, R12, R13, R14, R15},
    .address_mask = UINT64_MAX,
    .signal_pc = SAVED(16),
    .signal_info = 304, /* after the kernel's ucontext */
    .signal_registers = {[R8] = SAVED(0),
                         [R9] = SAVED(1),
                         [R10] = SAVED(2),
                         [R11] = SAVED(3),
                         [R12] = SAVED(4),
                         [R13] = SAVED(5),
                         [R14] = SAVED(6),
                         [R15] = SAVED(7),
                         [RDI] = SAVED(8),
                         [RSI] = SAVED(9),
                         [RBP] = SAVED(10),
                         [RBX] = SAVED(11),
                         [RDX] = SAVED(12),
                         [RAX] = SAVED(13),
                         [RCX] = SAVED(14),
                         [RSP] = SAVED(15)},
    .recognize = recognize,
    .call_before = call_before,
    .frame_shape = frame_shape,
};
