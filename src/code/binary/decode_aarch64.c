#include "code/binary/cursor.h"
#include "code/binary/instruction.h"

enum {
    X17 = 17,
    X29 = 29,
    X30,
    SP
};

#define SVC_0 0xd4000001
#define NOP 0xd503201f
#define MOV_0_TO_X29 0xd280001d
#define MOV_XZR_TO_X29 0xaa1f03fd

static uint32_t word_at(const uint8_t *at)
{
    struct byte_cursor cursor = {at, at + 4};
    return take_unsigned(&cursor, 4);
}

static unsigned bits(uint32_t word, int lowest, int count)
{
    return word >> lowest & ((1u << count) - 1);
}

static void aim(struct instruction *instruction, enum flow flow, uint32_t word, int lowest,
                int count)
{
    instruction->flow = flow;
    instruction->has_target = true;
    instruction->distance = sign_extend(bits(word, lowest, count), count) * 4;
}

static void describe_flow(struct instruction *instruction, uint32_t word)
{
    unsigned through = bits(word, 5, 5);
    if (bits(word, 26, 5) == 5) /* b, bl */
        aim(instruction, word >> 31 ? FLOW_CALL : FLOW_JUMP, word, 0, 26);
    else if (word >> 24 == 0x54 || bits(word, 25, 6) == 0x1a) /* b.cond, cbz */
        aim(instruction, FLOW_BRANCH, word, 5, 19);
    else if (bits(word, 25, 6) == 0x1b) /* tbz */
        aim(instruction, FLOW_BRANCH, word, 5, 14);
    else if ((word & 0xfefff000) == 0xd63f0000) /* blr */
        instruction->flow = FLOW_CALL;
    else if ((word & 0xfefff000) == 0xd61f0000) /* br; a PLT stub's is through x17 */
        instruction->flow = through == X17 ? FLOW_LINKED_JUMP : FLOW_COMPUTED_JUMP;
    else if ((word & 0xfffff000) == 0xd65f0000)
        instruction->flow = FLOW_RETURN;
    else if (word >> 16 == 0 || word >> 21 == 0x6a1) /* udf, brk */
        instruction->flow = FLOW_TRAP;
    else if (word == SVC_0)
        instruction->flow = FLOW_SYSTEM_CALL;
    else if (word == NOP)
        instruction->flow = FLOW_PADDING;
}

/* A load or store at sp. `mode` is 1 if sp moves afterwards, and 3 if it moves first. */
static void describe_transfer(struct instruction *instruction, uint32_t word, unsigned mode,
                              int32_t offset, int word_count)
{
    if (mode & 1) {
        instruction->stack_offset = offset;
        offset = mode == 1 ? -offset : 0;
    }
    for (int i = 0; i < word_count; i++) {
        unsigned number = bits(word, 10 * i, 5);
        struct register_effect effect = {bits(word, 22, 1) ? USE_LOAD : USE_STORE, offset + 8 * i};
        if (number == X29)
            instruction->frame_pointer = effect;
        else if (number == X30)
            instruction->link = effect;
    }
}

static void describe_memory(struct instruction *instruction, uint32_t word)
{
    unsigned size = word >> 30;
    bool is_vector = bits(word, 26, 1);
    if ((word & 0x3a000000) == 0x28000000) { /* a pair */
        int scale = is_vector ? 4 << size : size == 2 ? 8 : 4;
        describe_transfer(instruction, word, bits(word, 23, 2),
                          (int32_t)sign_extend(bits(word, 15, 7), 7) * scale,
                          !is_vector && size == 2 ? 2 : 0);
    } else if ((word & 0x3b200000) == 0x38000000) {
        describe_transfer(instruction, word, bits(word, 10, 2),
                          (int32_t)sign_extend(bits(word, 12, 9), 9), !is_vector && size == 3);
    } else if ((word & 0xff800000) == 0xf9000000) {
        describe_transfer(instruction, word, 0, (int32_t)bits(word, 10, 12) * 8, 1);
    }
}

/* The size of a large frame is put in a register just before. 0 if it was not. */
static int32_t constant_before(const uint8_t *at, unsigned number)
{
    for (const uint8_t *before = at - 4; before >= at - DECODER_REACH; before -= 4) {
        uint32_t word = word_at(before);
        if (bits(word, 0, 5) == number)
            return word >> 21 == 0x694 ? (int32_t)bits(word, 5, 16) : 0; /* movz */
    }
    return 0;
}

static void describe_arithmetic(struct instruction *instruction, const uint8_t *at, uint32_t word)
{
    unsigned to = bits(word, 0, 5), from = bits(word, 5, 5);
    int sign = bits(word, 30, 1) ? -1 : 1;
    if ((word & 0xbf800000) == 0x91000000) { /* add or sub, with a constant */
        int32_t offset = sign * (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));
        if (to == SP) {
            instruction->stack_offset = offset;
            instruction->stack_move = from == SP    ? STACK_FROM_ITSELF
                                      : from == X29 ? STACK_FROM_FRAME_POINTER
                                                    : STACK_FROM_ELSEWHERE;
        } else if (to == X29 && from == SP) {
            instruction->frame_pointer = (struct register_effect){USE_POINT, offset};
        }
    } else if ((word & 0xbfe00000) == 0x8b200000 && to == SP) { /* with a register */
        instruction->stack_offset = sign * constant_before(at, bits(word, 16, 5));
        if (from != SP || !instruction->stack_offset || bits(word, 10, 3))
            instruction->stack_move = STACK_FROM_ELSEWHERE;
    } else if ((word & 0xff800000) == 0x92000000 && to == SP) { /* and */
        instruction->stack_move = STACK_FROM_ELSEWHERE;
    } else if (word == MOV_0_TO_X29 || word == MOV_XZR_TO_X29) {
        instruction->frame_pointer.use = USE_CLEAR;
    }
}

struct instruction decode_aarch64(const uint8_t *at)
{
    uint32_t word = word_at(at);
    struct instruction instruction = {4, FLOW_NEXT};
    instruction.reads_table = (word & 0x3b200c00) == 0x38200800;
    describe_flow(&instruction, word);
    if (bits(word, 5, 5) == SP)
        describe_memory(&instruction, word);
    describe_arithmetic(&instruction, at, word);
    return instruction;
}
