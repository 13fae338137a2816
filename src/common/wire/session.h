/* What a process needs to join a recording. It travels as text, in the environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Changes with any change to a layout in this folder. */
#define WIRE_VERSION 3

#define SESSION_VARIABLE "SETAE_SESSION"
/* The same, put into an environment that had been scrubbed: the new image takes it out again. */
#define HIDDEN_SESSION_VARIABLE "SETAE_HIDDEN_SESSION"
#define SESSION_TEXT_SIZE 368

enum session_flag {
    SESSION_REPORTS_MODULES = 1 << 0,
    SESSION_USES_COUNTER = 1 << 1,
    SESSION_FROM_LIBRARY = 1 << 2, /* root_pid started the recorder */
    SESSION_PREFERS_SIGWINCH = 1 << 3,
    SESSION_FOLLOWS_FILES = 1 << 7,
    SESSION_NATIVE_ONLY = 1 << 8,
    SESSION_TIMES_ONLY_SCRIPTS = 1 << 9, /* timers are only for the sake of script notes */
};

/* A recorder's sockets are abstract, and anyone can list their names, which hold this much. */
struct recorder_name {
    int32_t pid;
    int32_t root_pid; /* the process that it attached to, or 0 */
    uint64_t nonce;
};

struct session {
    struct recorder_name recorder;
    uint32_t uid; /* the recorder's */
    uint64_t secret[2];
    uint64_t timer_interval; /* 0: arm no timers */
    uint32_t stack_size;
    uint32_t ring_budget;         /* beyond this, the rings of a process grow no more for markers */
    uint32_t allocation_interval; /* in bytes; 0: sample no allocations */
    uint32_t ticks_per_millisecond;
    uint32_t flags;
    int32_t arena_descriptor; /* of the common arena, in the recorder's table */
    uint64_t arena_inode;     /* 0 if there is none */
    uint64_t ipc_namespace;   /* the inode of the recorder's */
    uint64_t lethal_calls;    /* those in own_calls.h that the recorder's seccomp filters punish */
    uint32_t filters;         /* how many of those it has */
    uint32_t mild_filters;    /* how many more the process may have, which never punish */
    uint32_t vouched_for; /* the digest of the name of a program that is known to have no other */
    uint32_t state;       /* enum wire_state, when this was written */
};

void session_format(const struct session *session, char text[SESSION_TEXT_SIZE]);
bool session_parse(const char *text, struct session *session);

/* Of a path's last part. Never 0. */
uint32_t program_digest(const char *path);

#define SOCKET_PATH_PREFIX "/tmp/.setae."

enum socket_role {
    SOCKET_JOIN = 'j',
    SOCKET_CONTROL = 'c',
    SOCKET_JOIN_BY_PATH =
        'p', /* an abstract name cannot be reached from another network namespace */
};

/* Async-signal-safe. Returns the address's length. */
socklen_t recorder_address(const struct recorder_name *name, enum socket_role role,
                           struct sockaddr_un *address);

/* Reads the name of a control socket, without its leading NUL. */
bool recorder_name_parse(const char *text, struct recorder_name *name);
