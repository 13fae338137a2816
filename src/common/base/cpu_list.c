#include "common/base/cpu_list.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>

char *cpu_list_format(const cpu_set_t *cpus)
{
    GString *text = g_string_new(NULL);
    for (int cpu = 0, left = CPU_COUNT(cpus); left; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        int first = cpu;
        while (CPU_ISSET(cpu + 1, cpus))
            cpu++;
        left -= cpu - first + 1;
        g_string_append_printf(text, "%s%d", text->len ? "," : "", first);
        if (cpu > first)
            g_string_append_printf(text, "-%d", cpu);
    }
    return g_string_free(text, false);
}

void cpu_list_parse(const char *text, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    for (char *at = (char *)text; g_ascii_isdigit(*at); at += *at == ',') {
        unsigned long first = strtoul(at, &at, 10);
        unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        for (unsigned long cpu = first; cpu <= MIN(last, CPU_SETSIZE - 1); cpu++)
            CPU_SET(cpu, cpus);
    }
}
