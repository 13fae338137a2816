#include "common/wire/session.h"

#include <stddef.h>
#include <string.h>

#include "common/wire/digits.h"
#include "common/wire/records.h"

/* In the order of the text, where they follow the version. All are in hexadecimal. */
/* clang-format off */
#define FOR_EACH_FIELD(X)                                                                          \
    X(recorder.pid) X(recorder.root_pid) X(recorder.nonce) X(uid) X(secret[0]) X(secret[1])        \
    X(timer_interval) X(stack_size) X(ring_budget) X(allocation_interval)                          \
    X(ticks_per_millisecond) X(flags) X(arena_descriptor) X(arena_inode) X(ipc_namespace)          \
    X(lethal_calls) X(filters) X(mild_filters) X(vouched_for) X(state)
/* clang-format on */

/* Neither uses stdio, whose code and tables every short process would have to page in. */
void session_format(const struct session *session, char text[SESSION_TEXT_SIZE])
{
    text = put_number(text, WIRE_VERSION, 16);
#define PUT_FIELD(name) text = put_number(put_text(text, "."), session->name, 16);
    FOR_EACH_FIELD(PUT_FIELD)
}

bool session_parse(const char *text, struct session *session)
{
    bool is_whole = take_number(&text, 16) == WIRE_VERSION;
#define TAKE_FIELD(name)          \
    is_whole = is_whole && *text; \
    session->name = take_number(&text, 16);
    FOR_EACH_FIELD(TAKE_FIELD)
    return is_whole && session->stack_size <= WIRE_MAX_STACK;
}

uint32_t program_digest(const char *path)
{
    uint32_t digest = 0;
    for (; *path; path++)
        digest = *path == '/' ? 0 : digest * 31 + (uint8_t)*path;
    return digest ?: 1;
}

socklen_t recorder_address(const struct recorder_name *name, enum socket_role role,
                           struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *at = role == SOCKET_JOIN_BY_PATH ? put_text(address->sun_path, SOCKET_PATH_PREFIX)
                                           : put_text(address->sun_path + 1, "setae.");
    *at++ = role;
    at = put_number(put_text(at, "."), (uint32_t)name->pid, 10);
    at = put_number(put_text(at, "."), (uint32_t)name->root_pid, 10);
    at = put_number(put_text(at, "."), name->nonce, 16);
    return at - (char *)address;
}

bool recorder_name_parse(const char *text, struct recorder_name *name)
{
    static const char prefix[] = "setae.c.";
    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return false;
    text += strlen(prefix);
    name->pid = take_number(&text, 10);
    name->root_pid = take_number(&text, 10);
    bool is_whole = *text;
    name->nonce = take_number(&text, 16);
    return is_whole;
}
