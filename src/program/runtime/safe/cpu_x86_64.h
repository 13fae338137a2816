/* What the runtime needs of x86-64. */
#pragma once

#include <elf.h>
#include <ucontext.h>

#include "common/wire/records.h"

#define CPU_RED_ZONE 128
#define CPU_RELOCATION_CALL R_X86_64_JUMP_SLOT
#define CPU_RELOCATION_ADDRESS R_X86_64_GLOB_DAT

static inline __attribute__((always_inline)) long cpu_system_call(long number, long a, long b,
                                                                  long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Not memcpy(), whose sanitized versions object to reading whole stack frames. */
static inline void cpu_copy(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline uintptr_t cpu_stack_pointer(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

static inline void cpu_read_context(const ucontext_t *context, struct wire_stack *stack)
{
    static const uint8_t by_dwarf_number[] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    };
    const greg_t *registers = context->uc_mcontext.gregs;
    for (size_t i = 0; i < sizeof by_dwarf_number; i++)
        stack->registers[i] = registers[by_dwarf_number[i]];
    stack->known_registers = 0xffff;
    stack->pc = registers[REG_RIP];
    stack->sp = registers[REG_RSP];
}

/* The syscall instruction leaves its return address in rcx and the flags in r11. */
static inline bool cpu_follows_system_call(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] && registers[REG_R11] == registers[REG_EFL];
}

/* The registers that a call preserves, as they are at this point of the caller. */
static inline __attribute__((always_inline)) void cpu_read_here(struct wire_stack *stack)
{
    __asm__ volatile("mov %%rbx, 3*8(%2); mov %%rbp, 6*8(%2); mov %%r12, 12*8(%2);"
                     "mov %%r13, 13*8(%2); mov %%r14, 14*8(%2); mov %%r15, 15*8(%2);"
                     "mov %%rsp, %1; lea 0(%%rip), %0"
                     : "=&a"(stack->pc), "=&d"(stack->sp)
                     : "c"(stack->registers)
                     : "memory");
    stack->known_registers = 1u << 3 | 1u << 6 | 0xfu << 12;
}
