/* The calls that steer a recording. setae.h gives their contracts. */
#pragma once

#include "program/runtime/process.h"
#include "setae.h"

/* Once in a process; later calls do nothing. Obeys SETAE_HELP and SETAE_STARTUP. */
void control_init(const struct process_entry *entry);

int control_start(const struct setae_options *options);
int control_save(const char *path);
int control_stop(void);
int control_pause(void);
int control_resume(void);
enum wire_state control_state(void);
int control_add_callback(unsigned changes, setae_callback *callback, void *context);
int control_remove_callback(setae_callback *callback, void *context);
