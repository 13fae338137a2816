/* A child that is stopped under ptrace. */
#pragma once

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "../unit/own_process.h"

static inline void read_registers(pid_t pid, struct snapshot *snapshot)
{
    struct user_regs_struct r;
    g_assert_cmpint(ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){&r, sizeof r}), ==,
                    0);
#ifdef __x86_64__
    uint64_t by_number[] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp,
                            r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
    memcpy(snapshot->registers, by_number, sizeof by_number);
    snapshot->known_registers = 0xffff;
    snapshot->pc = r.rip;
    snapshot->sp = r.rsp;
#else
    memcpy(snapshot->registers, r.regs, sizeof r.regs);
    snapshot->known_registers = 0x7fffffff;
    snapshot->pc = r.pc;
    snapshot->sp = r.sp;
#endif
}

/* The bytes last until the next call. */
static inline struct snapshot take_snapshot(pid_t pid)
{
    static uint8_t copy[1 << 20];
    struct snapshot snapshot = {.time = clock_now(), .architecture = ARCHITECTURE_NATIVE};
    read_registers(pid, &snapshot);
    snapshot.bytes = copy;
    snapshot.bytes_address = snapshot.sp;
    ssize_t size = process_vm_readv(pid, &(struct iovec){copy, sizeof copy}, 1,
                                    &(struct iovec){(void *)snapshot.sp, sizeof copy}, 1, 0);
    snapshot.size = MAX(size, 0);
    return snapshot;
}

static inline void map_tracee(const struct own_process *ours, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    map_from_file(ours->unwinder, pid, path);
}

/* Naming a stack is slow, so only the first few are printed. */
static inline void complain(const struct own_process *ours, const char *what,
                            const struct stack *stack)
{
    static int count;
    if (count++ >= 20)
        return;
    g_autofree char *text = stack_to_text(ours->binaries, stack);
    fprintf(stderr, "%s at %#" PRIx64 ": %s\n", what, stack->frames[stack->depth - 1].address,
            text);
}
