/*
 * What each descriptor leads to. The kernel is asked once, and again after the descriptor has been
 * closed or, since it can be closed past the hooks, after a tenth of a second or so.
 */
#pragma once

#include "common/wire/touch.h"

/* The medium is MEDIUM_NONE for what cannot be matched, such as a terminal or a remote socket. */
struct touch descriptor_touch(int descriptor, enum touch_role role);

/* For a descriptor that is new, or has been connected. */
void descriptor_forget(int descriptor);

/* It is a new pidfd. */
void descriptor_note_process(int descriptor, int32_t pid);

/* Closing it will release a lock on its file. */
void descriptor_note_lock(int descriptor);

/* These are about to be closed: by a call, or by the end of the process. */
void descriptors_report_closing(unsigned first, unsigned last);
