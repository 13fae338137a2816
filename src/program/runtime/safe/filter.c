#include <errno.h>
#include <linux/seccomp.h>

#include "program/runtime/safe/memory.h"

struct filter {
    const struct filter *earlier;
    struct sock_fprog program;
    struct sock_filter steps[];
};

atomic_bool is_filtered;
static const struct filter *_Atomic latest;
static atomic_bool forbids_all;

bool filter_add(const struct sock_fprog *program)
{
    size_t size = program->len * sizeof *program->filter;
    struct filter *filter = memory_map(NULL, sizeof *filter + size);
    if (!filter)
        return false;
    cpu_copy(filter->steps, program->filter, size);
    filter->program = (struct sock_fprog){program->len, filter->steps};
    filter->earlier = latest;
    while (!atomic_compare_exchange_weak(&latest, &filter->earlier, filter))
        continue;
    is_filtered = true;
    return true;
}

void filter_forbid_all(void)
{
    forbids_all = is_filtered = true;
}

static uint32_t compute(unsigned operation, uint32_t left, uint32_t right)
{
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return right ? left / right : 0;
    case BPF_OR:
        return left | right;
    case BPF_AND:
        return left & right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << (right & 31);
    case BPF_RSH:
        return left >> (right & 31);
    default:
        return -left;
    }
}

static uint32_t jump(const struct sock_filter *step, uint32_t left, uint32_t right)
{
    unsigned test = BPF_OP(step->code);
    bool holds = test == BPF_JEQ   ? left == right
                 : test == BPF_JGT ? left > right
                 : test == BPF_JGE ? left >= right
                                   : left & right;
    return test == BPF_JA ? step->k : holds ? step->jt : step->jf;
}

/* The kernel has not checked the filter yet, so whatever it is, this stays within bounds. */
static uint32_t verdict_of(const struct sock_fprog *program, const struct seccomp_data *call)
{
    uint32_t a = 0, x = 0, scratch[BPF_MEMWORDS] = {0}, words[sizeof *call / sizeof a] = {0};
    cpu_copy(words, call, sizeof *call);
    for (size_t at = 0; at < program->len; at++) {
        const struct sock_filter *step = &program->filter[at];
        unsigned class = BPF_CLASS(step->code), mode = BPF_MODE(step->code);
        uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
        if (class == BPF_LD || class == BPF_LDX)
            *(class == BPF_LD ? &a : &x) = mode == BPF_ABS
                                               ? words[step->k / sizeof a % COUNT_OF(words)]
                                           : mode == BPF_MEM ? scratch[step->k % BPF_MEMWORDS]
                                           : mode == BPF_LEN ? sizeof *call
                                                             : step->k;
        else if (class == BPF_ST || class == BPF_STX)
            scratch[step->k % BPF_MEMWORDS] = class == BPF_ST ? a : x;
        else if (class == BPF_ALU)
            a = compute(BPF_OP(step->code), a, operand);
        else if (class == BPF_JMP)
            at += jump(step, a, operand);
        else if (class == BPF_RET)
            return BPF_RVAL(step->code) == BPF_A ? a : step->k;
        else if (BPF_MISCOP(step->code) == BPF_TAX)
            x = a;
        else
            a = x;
    }
    return SECCOMP_RET_KILL;
}

bool filter_would_allow(const struct sock_fprog *program, long number, const long arguments[6])
{
    struct seccomp_data call = {number, CPU_AUDIT_ARCHITECTURE, (uintptr_t)filter_system_call};
    cpu_copy(call.args, arguments, sizeof call.args);
    uint32_t action = verdict_of(program, &call) & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

bool filter_allows(long number, const long arguments[6])
{
    const struct filter *filter = latest;
    while (filter && filter_would_allow(&filter->program, number, arguments))
        filter = filter->earlier;
    return !filter && !forbids_all;
}

long filter_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    return filter_allows(number, (long[]){a, b, c, d, e, f})
               ? cpu_system_call(number, a, b, c, d, e, f)
               : -EPERM;
}
