/* Where libsetae-preload.so is, by a name that LD_PRELOAD can hold. */
#pragma once

struct preload_file {
    char *path; /* NULL if it is missing */
    char *link; /* a temporary one to its folder, or NULL */
};

void preload_file_init(struct preload_file *file);
void preload_file_deinit(struct preload_file *file);
