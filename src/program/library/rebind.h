/*
 * A linked library cannot interpose, and should not until it has to. When the timer engine starts,
 * this points the loaded objects' own references to libc at the hooks.
 */
#pragma once

void rebind_hooks(void);
