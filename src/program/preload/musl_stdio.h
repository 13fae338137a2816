/* Each of musl's streams reaches the kernel through pointers of its own, which are redirected. */
#pragma once

#include <stdio.h>

/* Does nothing under another libc, or if the standard streams are not as expected. */
void musl_stdio_install_hooks(void);

/* For a stream that has just been opened, or NULL. Returns it. */
FILE *musl_stdio_adopt(FILE *stream);
