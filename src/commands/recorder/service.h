/*
 * Under systemd, the recorder is the service's main process, and stands in for the command. The
 * variables that name the main process are made to name the command, and the command's sd_notify()
 * messages come to the recorder, which sends them on as its own. Those of other processes are sent
 * on by a helper, so that NotifyAccess= decides about them as it would have.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct service {
    int inbox;         /* where the messages arrive; -1 if nobody expects any */
    int to_helper;     /* with an inbox */
    int32_t helper;    /* its pid */
    int32_t successor; /* named in MAINPID= by a process that is not the command; or 0 */
};

/* Does nothing unless NOTIFY_SOCKET is set. */
bool service_start(struct service *service, GError **error);
void service_stop(struct service *service);

/* In the recorder's child, before its exec. Returns the changed environment. */
char **service_hand_over(const struct service *service, char **environment);

/* Sends on what has arrived. The command may name another process in its place, with MAINPID=. */
void service_relay(struct service *service, int32_t *command);
