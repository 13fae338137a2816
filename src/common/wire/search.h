/* Finds a program as exec would. Nothing here allocates, opens or is a cancellation point. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

bool program_is_runnable(const char *path, struct stat *status);

/* The file that execvp() would run, given this PATH or NULL; `name` if there is none. */
const char *program_search(const char *name, const char *search_path, char buffer[PATH_MAX]);
