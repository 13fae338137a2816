/*
 * This folder is libsetae: the functions of setae.h, and what stands in for preloading.
 *
 * A linked library cannot interpose, and should not until it has to. When a recording starts,
 * this points the loaded objects' own references to libc at the hooks.
 */
#pragma once

void rebind_hooks(void);
