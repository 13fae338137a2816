/* What both ends of the wire must agree on about the CPU. */
#pragma once

#include <elf.h>
#include <stdint.h>

#define CPU_ELF_MACHINE EM_AARCH64
#define CPU_CLOCKSOURCE "arch_sys_counter"

static inline uint64_t cpu_counter(void)
{
    uint64_t count;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
    return count;
}
