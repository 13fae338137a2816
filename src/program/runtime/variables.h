/* The variables that the library reads itself. The recorder reads the others. */
#pragma once

#include <stdbool.h>

/* Complains of a value that is neither yes nor no, and takes it for no. */
bool variable_is_on(const char *name);

void variables_print_help(void);
