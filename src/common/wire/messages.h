/* What is said over the recorder's sockets. Each message is one SOCK_SEQPACKET packet. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "common/wire/records.h"

/* Sent to the join socket with the descriptor of a new arena. There is no answer. */
struct join_message {
    uint32_t version;
    int32_t pid; /* as the process sees it */
    uint64_t secret[2];
    uint64_t ticks;
};

/* Sent there instead by a new image that could not hand over an arena, up to its last argument. */
struct absence_message {
    struct join_message join;
    uint64_t age; /* in ns: it was born at least this long before */
    int32_t parent_pid;
    char name[16];
    char arguments[WIRE_MAX_ARGUMENTS];
};

enum wire_command {
    COMMAND_START,
    COMMAND_STOP,
    COMMAND_PAUSE,
    COMMAND_RESUME,
    COMMAND_STATUS,
    COMMAND_SAVE,
    COMMAND_FIND, /* whether the subject is being recorded */
    COMMAND_EXIT, /* the process that started the recorder is exiting, and waits for the file */
    COMMAND_COUNT,
};

/* Sent to the control socket, up to and including the path's NUL. */
struct request_message {
    uint16_t version, command;
    int32_t subject;
    uint64_t secret[2];  /* zero from `setae ctl` */
    char path[PATH_MAX]; /* absolute, or empty */
};

/* A recorder that is starting may send the library any number of these before its answer. */
#define REPLY_WARNING (-1)

/*
 * Sent up to and including the text's NUL. A starting recorder's answer holds the session, a space,
 * and the path of the preload library if it has one.
 */
struct reply_message {
    int32_t code; /* 0 or an errno value */
    char text[4092];
};

/* The library starts `setae KEEPER_COMMAND PID [VARIABLE=VALUE...]`, with its socket here. */
#define KEEPER_COMMAND "serve-library"
#define KEEPER_SOCKET 3

_Static_assert(sizeof(struct join_message) == 32, "wire layout");
_Static_assert(sizeof(struct request_message) == 24 + PATH_MAX, "wire layout");
_Static_assert(sizeof(struct reply_message) == 4096, "wire layout");
