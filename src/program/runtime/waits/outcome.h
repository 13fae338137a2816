/* What a call that has returned was waiting on, and what ended the wait. */
#pragma once

#include "program/runtime/waits/call.h"

/* Fills in those, and the descriptor. It follows the call's pointers only if the call has. */
void outcome_describe(const struct waiting_call *call, long result, struct record_call *record);
