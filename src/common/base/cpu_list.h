/* Sets of CPUs in the kernel's notation: "0-3,8". */
#pragma once

#include <sched.h>

/* Newly allocated. */
char *cpu_list_format(const cpu_set_t *cpus);

/* Stops at the first thing that it cannot read. */
void cpu_list_parse(const char *text, cpu_set_t *cpus);
