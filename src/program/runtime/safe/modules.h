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

/* Reports every module afresh; faster if the caller holds the loader's lock. */
void modules_report_all(const struct module_roots *roots, bool holds_loader_lock);

/* Reports what has been loaded since the last look, at the price of one read if nothing has. */
void modules_report_new(bool is_sampling);

/* Reports what has been unloaded too. The caller holds the loader's lock. */
void modules_report_changes(void);

void modules_reset_after_fork(void);

bool modules_program_is_go(const struct module_roots *roots);
