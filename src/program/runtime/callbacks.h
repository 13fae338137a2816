/* The program's state callbacks, and the lock that makes changes of state take turns. */
#pragma once

#include "program/runtime/safe/link.h"
#include "setae.h"

/* A thread may take it again, as a callback does when it calls the library. */
void control_lock(void);
void control_unlock(void);
/* For exit, which must not wait for another thread. */
bool control_try_lock(void);
void control_lock_reset_after_fork(void);

bool callbacks_were_added(void);

/* The rest need the lock. */

int callbacks_add(unsigned changes, setae_callback *callback, void *context);
int callbacks_remove(setae_callback *callback, void *context);

/* Does nothing within a callback for the same change. */
void callbacks_tell(enum setae_change change);

/*
 * Announces whatever lies between the state last announced and this one. Within a callback it does
 * nothing, as the change being announced may not have been made yet.
 */
void callbacks_reach(enum wire_state state);
