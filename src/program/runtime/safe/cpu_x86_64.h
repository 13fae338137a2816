/* What the runtime needs of x86-64. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <ucontext.h>

#include "common/wire/records.h"

#define CPU_AUDIT_ARCHITECTURE AUDIT_ARCH_X86_64
#define CPU_RED_ZONE 128
#define CPU_RELOCATION_CALL R_X86_64_JUMP_SLOT
#define CPU_RELOCATION_ADDRESS R_X86_64_GLOB_DAT
#define CPU_RELOCATION_DATA R_X86_64_64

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

/* A signal frame starts with the handler's return address. */
static inline uintptr_t cpu_signal_frame(const siginfo_t *info, const ucontext_t *context)
{
    (void)info;
    return (uintptr_t)context - sizeof(void *);
}

static inline bool cpu_is_kernels_call(const void *frame_address, const siginfo_t *info,
                                       const ucontext_t *context)
{
    return (uintptr_t)frame_address == cpu_signal_frame(info, context) + sizeof(void *);
}

/* Calls `function` as the kernel would, with a frame that has been copied `shift` bytes away. */
static inline __attribute__((always_inline)) _Noreturn void
cpu_enter_moved_frame(void *function, int signal, siginfo_t *info, ucontext_t *context,
                      void *argument, uintptr_t shift, void *restorer)
{
    (void)restorer;
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (void *)((uintptr_t)context->uc_mcontext.fpregs + shift);
    __asm__ volatile("mov %0, %%rsp; jmp *%1"
                     :
                     : "r"(cpu_signal_frame(info, context)), "r"(function), "D"(signal), "S"(info),
                       "d"(context), "c"(argument), "a"(0)
                     : "memory");
    __builtin_unreachable();
}
