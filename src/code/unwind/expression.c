#include "code/unwind/expression.h"

#include <dwarf.h>

#define OPERAND_LIMIT 16

struct machine {
    uint64_t operands[OPERAND_LIMIT];
    size_t depth;
    bool failed, is_value;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == OPERAND_LIMIT)
        machine->failed = true;
    else
        machine->operands[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, size_t below_top)
{
    machine->failed |= below_top >= machine->depth;
    return machine->failed ? 0 : machine->operands[machine->depth - 1 - below_top];
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= !machine->failed;
    return value;
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
    uint64_t right = pop(machine), left = pop(machine);
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        machine->failed = true;
        return 0;
    }
}

static void push_register(struct machine *machine, const struct frame_state *state, uint64_t number,
                          uint64_t offset)
{
    uint64_t value = 0;
    machine->failed |= !state_get(state, number, &value);
    push(machine, value + offset);
}

static void execute(struct machine *machine, const struct expression_context *context,
                    const Dwarf_Op *operation)
{
    uint8_t atom = operation->atom;
    uint64_t value = 0;
    switch (atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(machine, operation->number);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, context->state, atom - DW_OP_breg0, operation->number);
        break;
    case DW_OP_bregx:
        push_register(machine, context->state, operation->number, operation->number2);
        break;
    case DW_OP_regx:
        push_register(machine, context->state, operation->number, 0);
        machine->is_value = true;
        break;
    case DW_OP_call_frame_cfa:
        push(machine, context->cfa);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + operation->number);
        break;
    case DW_OP_deref:
        machine->failed |= !snapshot_read(context->snapshot, pop(machine), &value);
        push(machine, value);
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(machine, peek(machine, atom == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_stack_value:
        machine->is_value = true;
        break;
    case DW_OP_nop:
        break;
    default:
        push(machine, combine(machine, atom));
    }
}

bool expression_evaluate(const struct expression_context *context, const Dwarf_Op *operations,
                         size_t count, uint64_t *result, bool *is_value)
{
    struct machine machine = {0};
    for (size_t i = 0; i < count && !machine.failed; i++)
        execute(&machine, context, &operations[i]);
    *result = pop(&machine);
    *is_value = machine.is_value;
    return !machine.failed;
}
