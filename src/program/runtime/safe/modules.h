/*
 * Tells the recorder of the loaded ELF objects, where the kernel does not. It follows the loader's
 * list without the loader's lock, so every read is checked.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/* The two objects that are not found through the list, from the auxiliary vector. */
struct module_roots {
    uintptr_t program_headers, program_header_count;
    const char *program_path; /* for when /proc is missing */
    uintptr_t vdso;
};

/* After joining, with the loader's lock held. All that is loaded counts as new. */
void modules_begin(const struct module_roots *roots);

/* Reports what has been loaded since the last look, at the price of one read if nothing has. */
void modules_report_new(bool is_sampling);

/* The same, but only if nothing has been reported yet; and only if something has. */
void modules_report_first(void);
void modules_report_last(void);

/* Reports what has been unloaded too. The caller holds the loader's lock. */
void modules_report_changes(void);

void modules_reset_after_fork(void);

bool modules_program_is_go(void);
bool modules_code_is_go(uintptr_t code);

/* A copy of the loader's record of the object that holds this code; all zero if none does. */
struct link_map modules_object_of(uintptr_t code);
