/* What the runtime needs of aarch64. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <ucontext.h>

#include "common/wire/records.h"

#define CPU_AUDIT_ARCHITECTURE AUDIT_ARCH_AARCH64
#define CPU_RED_ZONE 0
#define CPU_RELOCATION_CALL R_AARCH64_JUMP_SLOT
#define CPU_RELOCATION_ADDRESS R_AARCH64_GLOB_DAT
#define CPU_RELOCATION_DATA R_AARCH64_ABS64

static inline __attribute__((always_inline)) long cpu_system_call(long number, long a, long b,
                                                                  long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

/* Not memcpy(), whose sanitized versions object to reading whole stack frames. */
static inline void cpu_copy(void *to, const void *from, size_t size)
{
    uint64_t low, high;
    for (; size >= 16; size -= 16)
        __asm__ volatile("ldp %0, %1, [%3], 16; stp %0, %1, [%2], 16"
                         : "=&r"(low), "=&r"(high), "+r"(to), "+r"(from)
                         :
                         : "memory");
    for (; size; size--)
        __asm__ volatile("ldrb %w0, [%2], 1; strb %w0, [%1], 1"
                         : "=&r"(low), "+r"(to), "+r"(from)
                         :
                         : "memory");
}

static inline uintptr_t cpu_stack_pointer(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

static inline void cpu_read_context(const ucontext_t *context, struct wire_stack *stack)
{
    cpu_copy(stack->registers, context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    stack->known_registers = 0x7fffffff;
    stack->pc = context->uc_mcontext.pc;
    stack->sp = context->uc_mcontext.sp;
}

/* Looks for `svc 0` before the pc, unless that lies in another page, which may not be mapped. */
static inline bool cpu_follows_system_call(const ucontext_t *context)
{
    uint64_t pc = context->uc_mcontext.pc;
    return pc % 4096 != 0 && *(const uint32_t *)(pc - 4) == 0xd4000001;
}

/* The registers that a call preserves, as they are at this point of the caller. */
static inline __attribute__((always_inline)) void cpu_read_here(struct wire_stack *stack)
{
    register uint64_t pc __asm__("x9"), sp __asm__("x10");
    register uint64_t *registers __asm__("x11") = stack->registers;
    __asm__ volatile("stp x19, x20, [%2, 19*8]; stp x21, x22, [%2, 21*8];"
                     "stp x23, x24, [%2, 23*8]; stp x25, x26, [%2, 25*8];"
                     "stp x27, x28, [%2, 27*8]; stp x29, x30, [%2, 29*8];"
                     "mov %1, sp; adr %0, ."
                     : "=&r"(pc), "=&r"(sp)
                     : "r"(registers)
                     : "memory");
    stack->pc = pc;
    stack->sp = sp;
    stack->known_registers = 0xfffu << 19;
}

static inline uintptr_t cpu_signal_frame(const siginfo_t *info, const ucontext_t *context)
{
    (void)context;
    return (uintptr_t)info;
}

static inline bool cpu_is_kernels_call(const void *frame_address, const siginfo_t *info,
                                       const ucontext_t *context)
{
    return (uintptr_t)frame_address == cpu_signal_frame(info, context);
}

/* Calls `function` as the kernel would, with a frame that has been copied `shift` bytes away. */
static inline __attribute__((always_inline)) _Noreturn void
cpu_enter_moved_frame(void *function, int signal, siginfo_t *info, ucontext_t *context,
                      void *argument, uintptr_t shift, void *restorer)
{
    /* Registers that do not fit in the context lie behind it, and one record points to them. */
    for (struct _aarch64_ctx *record = (void *)context->uc_mcontext.__reserved; record->magic;
         record = (void *)((char *)record + record->size)) {
        if (record->magic == EXTRA_MAGIC)
            ((struct extra_context *)record)->datap += shift;
    }
    register uintptr_t x0 __asm__("x0") = signal, x1 __asm__("x1") = (uintptr_t)info;
    register void *x2 __asm__("x2") = context, *x3 __asm__("x3") = argument;
    register void *x4 __asm__("x4") = restorer, *x16 __asm__("x16") = function;
    __asm__ volatile("mov sp, x1; mov x30, x4; br x16"
                     :
                     : "r"(x0), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x16)
                     : "memory");
    __builtin_unreachable();
}
