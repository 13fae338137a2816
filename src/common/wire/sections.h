/* The sections in which the runtime's hooks lie, by which the recorder leaves them out of stacks.
 */
#pragma once

#define HOOKS_SECTION "setae_hooks"
#define WAITS_SECTION "setae_waits" /* those on calls that can wait */

/* For a function that calls an original, and so is to be left out of stacks. */
#define PASSES_ON __attribute__((section(HOOKS_SECTION)))
