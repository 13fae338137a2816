/* The signals that reach the recorder, most of which were meant for the command. */
#pragma once

#include "commands/recorder/recording.h"

/* Blocks them, and returns a descriptor to read them from, or -1. */
int signals_take_over(void);

/* Acts on those that are pending. */
void signals_handle(struct recording *recording);
