/* What both ends of the wire must agree on about the CPU. */
#pragma once

#include <elf.h>
#include <stdint.h>

#define CPU_ELF_MACHINE EM_X86_64
#define CPU_CLOCKSOURCE "tsc"

static inline uint64_t cpu_counter(void)
{
    return __builtin_ia32_rdtsc();
}
