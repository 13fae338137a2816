/*
 * Starts a recorder for this process, under a keeper: a child that sends no signal when it ends and
 * never execs. So wait() and SIGCHLD show neither, even to a subreaper or to pid 1.
 */
#pragma once

#include "common/wire/messages.h"
#include "setae.h"

/* Waits until the recorder is ready. Returns 0 with its welcome, or -errno with the reason. */
int keeper_start(const struct setae_options *options, struct reply_message *reply);

/* Waits for the keeper of a recorder that has been told to end. */
void keeper_reap(void);
