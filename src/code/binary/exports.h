/* Looks up one of a binary's dynamic symbols, as the loader would, at the price of a few pages. */
#pragma once

#include "code/binary/binary.h"

/* Its address in the file, or 0 if the binary does not define it. */
uint64_t binary_find_export(struct binary *binary, const char *name);
