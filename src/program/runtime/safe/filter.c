#include "program/runtime/safe/filter.h"

#include <errno.h>
#include <linux/seccomp.h>

#include "common/wire/own_calls.h"
#include "program/runtime/safe/cpu.h"

atomic_bool is_filtered, is_sandboxed, is_confined;
static const struct filter *_Atomic latest;
static uint64_t forbidden;

void filter_add(const struct sock_fprog *program, struct filter *copy)
{
    cpu_copy(copy->steps, program->filter, program->len * sizeof *program->filter);
    copy->program = (struct sock_fprog){program->len, copy->steps};
    copy->earlier = latest;
    while (!atomic_compare_exchange_weak(&latest, &copy->earlier, copy))
        continue;
    is_filtered = true;
}

void filter_forbid(uint64_t calls)
{
    if (calls) {
        forbidden = calls;
        is_filtered = true;
    }
}

void filter_forbid_all(void)
{
    is_confined = is_filtered = true;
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

static __attribute__((noinline)) bool filter_allows(long number, const long arguments[6])
{
    for (uint64_t calls = forbidden; calls; calls &= calls - 1) {
        if (own_calls[(size_t)__builtin_ctzll(calls) % COUNT_OF(own_calls)] == number)
            return false;
    }
    const struct filter *filter = latest;
    while (filter && filter_would_allow(&filter->program, number, arguments))
        filter = filter->earlier;
    return !filter && may_call_kernel();
}

long filter_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    return !atomic_load_explicit(&is_filtered, memory_order_relaxed) ||
                   filter_allows(number, (long[]){a, b, c, d, e, f})
               ? cpu_system_call(number, a, b, c, d, e, f)
               : -EPERM;
}
