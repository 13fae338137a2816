/* The names that the program chooses. They are kept, for a recording that starts later. */
#pragma once

#include <stdint.h>

void names_set_thread(const char *name);
void names_set_process(const char *name);
void names_set_type(const char *type);

void names_report_all(void);
void names_reset_after_fork(void);

/* Reports the kernel's name for a thread, unless the program chose one for the profile. */
void names_report_kernel_name(int32_t tid, const char *name);
