#include <string.h>

#include "code/binary/cursor.h"
#include "code/binary/instruction.h"

#define PREFIX_LIMIT 14

/* As instructions number them. */
enum {
    RBX = 3,
    RSP,
    RBP,
    R12 = 12,
    NO_REGISTER = -1
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8
};

/*
 * What follows each opcode:
 *   .  nothing    b  a byte    d  four bytes    z  two or four    v  two, four or eight
 *   m  a ModRM operand         B  that and a byte         Z  that and two or four
 *   a  an address              p  it is a prefix          x  it is invalid, or leads to another map
 */
static const char ONE_BYTE_FORMS[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "pppppppppppppppp"
                                     "................"
                                     "xxxmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "aaaa....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBx.xxBZx.xx.bxx"
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbddxb...."
                                     "p.pp..mm......mm";
static const char TWO_BYTE_FORMS[] = "mmmmx.....x.xm.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmxxmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmmm...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

enum {
    TWO_BYTE = 0x100, /* added to an opcode that follows 0f */
    VECTOR = 0x200    /* stands for any of the longer ones, which never touch the frame */
};

struct fields {
    unsigned opcode, rex;
    bool has_short_operand, has_short_address, has_index;
    int digit, reg;  /* two readings of ModRM's middle field */
    int direct;      /* the operand, if it is a register */
    int base;        /* or the register that it lies at `displacement` from, with no index */
    bool is_near_pc; /* or it lies at a distance from the instruction */
    int32_t displacement;
    int64_t immediate;
};

static char form_in_map(unsigned map, uint8_t opcode)
{
    if (map == 1)
        return TWO_BYTE_FORMS[opcode];
    return map == 3 ? 'B' : 'm';
}

/* Returns the form. */
static char take_opcode(struct byte_cursor *cursor, struct fields *fields)
{
    uint8_t first = take_unsigned(cursor, 1);
    for (int i = 0; i < PREFIX_LIMIT && ONE_BYTE_FORMS[first] == 'p'; i++) {
        fields->rex = first >> 4 == 4 ? first : 0;
        fields->has_short_operand |= first == 0x66;
        fields->has_short_address |= first == 0x67;
        first = take_unsigned(cursor, 1);
    }
    unsigned map;
    switch (first) {
    case 0x0f: {
        uint8_t second = take_unsigned(cursor, 1);
        fields->opcode = TWO_BYTE + second;
        if (second != 0x38 && second != 0x3a)
            return TWO_BYTE_FORMS[second];
        map = second == 0x38 ? 2 : 3;
        break;
    }
    case 0xc5: /* VEX, short and long */
        take_unsigned(cursor, 1);
        map = 1;
        break;
    case 0xc4:
        map = take_unsigned(cursor, 2) & 31;
        break;
    case 0x62: /* EVEX */
        map = take_unsigned(cursor, 3) & 7;
        break;
    default:
        fields->opcode = first;
        return ONE_BYTE_FORMS[first];
    }
    fields->opcode = VECTOR;
    return form_in_map(map, take_unsigned(cursor, 1));
}

static void take_operand(struct byte_cursor *cursor, struct fields *fields)
{
    uint8_t modrm = take_unsigned(cursor, 1);
    int mode = modrm >> 6, low = modrm & 7, high = fields->rex & REX_B ? 8 : 0;
    fields->digit = modrm >> 3 & 7;
    fields->reg = fields->digit + (fields->rex & REX_R ? 8 : 0);
    if (mode == 3) {
        fields->direct = high + low;
        return;
    }
    fields->is_near_pc = mode == 0 && low == 5;
    if (low == 4) {
        uint8_t sib = take_unsigned(cursor, 1);
        fields->has_index = (sib >> 3 & 7) != 4 || (fields->rex & REX_X);
        low = sib & 7;
    }
    bool has_base = mode != 0 || low != 5;
    if (has_base && !fields->has_index)
        fields->base = high + low;
    if (mode != 0 || !has_base)
        fields->displacement = (int32_t)take_signed(cursor, mode == 1 ? 1 : 4);
}

static size_t immediate_size(char form, const struct fields *fields)
{
    bool is_test = (fields->opcode | 1) == 0xf7 && fields->digit < 2;
    if (is_test)
        form = fields->opcode & 1 ? 'z' : 'b';
    size_t usual = fields->has_short_operand && !(fields->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return fields->rex & REX_W ? 8 : usual;
    case 'a':
        return fields->has_short_address ? 4 : 8;
    default:
        return 0;
    }
}

static enum flow flow_of(const struct fields *fields)
{
    switch (fields->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case TWO_BYTE + 0x80 ... TWO_BYTE + 0x8f:
        return FLOW_BRANCH;
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case TWO_BYTE + 0x05:
        return FLOW_SYSTEM_CALL;
    case 0xc3:
        return FLOW_RETURN;
    case 0x90:
    case TWO_BYTE + 0x1f:
        return FLOW_PADDING;
    case 0xcc:
    case 0xf4:
    case TWO_BYTE + 0x0b:
        return FLOW_TRAP;
    case 0xff:
        if (fields->digit == 4)
            return fields->is_near_pc ? FLOW_LINKED_JUMP : FLOW_COMPUTED_JUMP;
        return fields->digit == 2 ? FLOW_CALL : FLOW_NEXT;
    default:
        return FLOW_NEXT;
    }
}

/* sp becomes a register plus a constant. */
static void move_stack(struct instruction *instruction, int from, int32_t offset)
{
    instruction->stack_move = from == RSP   ? STACK_FROM_ITSELF
                              : from == RBP ? STACK_FROM_FRAME_POINTER
                                            : STACK_FROM_ELSEWHERE;
    instruction->stack_offset = offset;
}

static void describe_copy(struct instruction *instruction, int to, int from, int32_t offset)
{
    int other = to == RSP ? from : from == RSP ? to : NO_REGISTER;
    bool outlives_calls = other == RBX || other == RBP || other >= R12;
    instruction->other = outlives_calls ? other + 1 : 0;
    instruction->other_offset = offset;
    if (to == RSP)
        move_stack(instruction, from, offset);
    else if (to == RBP && from == RSP)
        instruction->frame_pointer = (struct register_effect){USE_POINT, offset};
}

static void describe_push_or_pop(struct instruction *instruction, bool pushes, int number)
{
    move_stack(instruction, number == RSP && !pushes ? NO_REGISTER : RSP, pushes ? -8 : 8);
    if (number == RBP)
        instruction->frame_pointer =
            (struct register_effect){pushes ? USE_STORE : USE_LOAD, pushes ? 0 : -8};
}

static void describe_frame(struct instruction *instruction, const struct fields *fields)
{
    enum {
        ADD = 0,
        SUB = 5,
        CMP = 7
    };
    unsigned opcode = fields->opcode;
    /* Of the opcodes that have both directions. */
    int to = opcode & 2 ? fields->reg : fields->direct;
    int from = opcode & 2 ? fields->direct : fields->reg;
    switch (opcode) {
    case 0x50 ... 0x5f:
        describe_push_or_pop(instruction, opcode < 0x58,
                             (int)(opcode & 7) + (fields->rex & REX_B ? 8 : 0));
        break;
    case 0x68:
    case 0x6a:
    case 0x9c:
    case 0x8f:
    case 0x9d:
        describe_push_or_pop(instruction, opcode != 0x8f && opcode != 0x9d, NO_REGISTER);
        break;
    case 0xff:
        if (fields->digit == 6)
            describe_push_or_pop(instruction, true, fields->direct);
        break;
    case 0xc9: /* leave */
        describe_push_or_pop(instruction, false, RBP);
        move_stack(instruction, RBP, 8);
        break;
    case 0x81:
    case 0x83:
        if (fields->direct == RSP && fields->digit != CMP)
            move_stack(instruction,
                       fields->digit == ADD || fields->digit == SUB ? RSP : NO_REGISTER,
                       (int32_t)(fields->digit == SUB ? -fields->immediate : fields->immediate));
        break;
    case 0x89: /* mov */
    case 0x8b:
        describe_copy(instruction, to, from, 0);
        if (fields->reg == RBP && fields->base == RSP && (fields->rex & REX_W))
            instruction->frame_pointer =
                (struct register_effect){opcode & 2 ? USE_LOAD : USE_STORE, fields->displacement};
        break;
    case 0x8d: /* lea */
        describe_copy(instruction, fields->reg, fields->base, fields->displacement);
        break;
    case 0x87: /* xchg */
    case TWO_BYTE + 0x40 ... TWO_BYTE + 0x4f:
        if (fields->reg == RSP || (opcode == 0x87 && fields->direct == RSP))
            move_stack(instruction, NO_REGISTER, 0);
        break;
    case 0x00 ... 0x37: /* arithmetic; the odd ones work on whole registers */
        if ((opcode & 5) == 1 && to == RSP)
            move_stack(instruction, NO_REGISTER, 0);
        if ((opcode | 2) == 0x33 && to == RBP && from == RBP) /* xor */
            instruction->frame_pointer.use = USE_CLEAR;
        break;
    default:
        break;
    }
}

/* GCC reserves a large frame by `lea -SIZE(%rsp),%r11` and a loop that touches each page. */
static bool decode_probing_loop(const uint8_t *at, struct instruction *instruction)
{
    static const char LOOP[] = "\x48\x81\xec\0\x10\0\0\x48\x83\x0c\x24\0\x4c\x39\xdc\x75\xef";
    if (memcmp(at, "\x4c\x8d\x9c\x24", 4) != 0 || memcmp(at + 8, LOOP, sizeof LOOP - 1) != 0)
        return false;
    struct byte_cursor size = {at + 4, at + 8};
    *instruction = (struct instruction){8 + sizeof LOOP - 1, FLOW_NEXT,
                                        .stack_offset = (int32_t)take_signed(&size, 4)};
    return true;
}

/* Whether the number of exit or of rt_sigreturn is put in place just before this system call. */
static bool never_returns(const uint8_t *at)
{
    return memcmp(at - 5, "\xb8\x3c\0\0\0", 5) == 0 ||
           memcmp(at - 7, "\x48\xc7\xc0\x0f\0\0\0", 7) == 0;
}

struct instruction decode_x86_64(const uint8_t *at)
{
    struct instruction instruction = {.length = 1};
    if (decode_probing_loop(at, &instruction))
        return instruction;
    struct byte_cursor cursor = {at, at + DECODER_REACH};
    struct fields fields = {.reg = NO_REGISTER, .direct = NO_REGISTER, .base = NO_REGISTER};
    char form = take_opcode(&cursor, &fields);
    if (form == 'x' || form == 'p')
        return instruction;
    if (form == 'm' || form == 'B' || form == 'Z')
        take_operand(&cursor, &fields);
    size_t size = immediate_size(form, &fields);
    fields.immediate = size ? take_signed(&cursor, size) : 0;

    instruction.length = cursor.at - at;
    instruction.flow = flow_of(&fields);
    if (instruction.flow == FLOW_SYSTEM_CALL && never_returns(at))
        instruction.flow = FLOW_TRAP;
    instruction.reads_table = fields.has_index && instruction.flow != FLOW_PADDING;
    instruction.has_target = size && instruction.flow != FLOW_NEXT;
    instruction.distance = instruction.has_target ? instruction.length + fields.immediate : 0;
    describe_frame(&instruction, &fields);
    return instruction;
}
