#include "common/wire/session.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "common/wire/digits.h"
#include "common/wire/records.h"

#define SESSION_FORMAT \
    "%u.%d.%d.%" PRIx64 ".%u.%" PRIx64 ".%" PRIx64 ".%" PRIu64 ".%u.%u.%u.%u.%x.%u"

void session_format(const struct session *session, char text[SESSION_TEXT_SIZE])
{
    snprintf(text, SESSION_TEXT_SIZE, SESSION_FORMAT, WIRE_VERSION, session->recorder.pid,
             session->recorder.root_pid, session->recorder.nonce, session->uid, session->secret[0],
             session->secret[1], session->timer_interval, session->stack_size, session->ring_budget,
             session->allocation_interval, session->ticks_per_millisecond, session->flags,
             session->state);
}

bool session_parse(const char *text, struct session *session)
{
    /* Not sscanf(), whose code and tables every short process would have to page in. */
    if (take_number(&text, 10) != WIRE_VERSION)
        return false;
    session->recorder.pid = take_number(&text, 10);
    session->recorder.root_pid = take_number(&text, 10);
    session->recorder.nonce = take_number(&text, 16);
    session->uid = take_number(&text, 10);
    session->secret[0] = take_number(&text, 16);
    session->secret[1] = take_number(&text, 16);
    session->timer_interval = take_number(&text, 10);
    session->stack_size = take_number(&text, 10);
    session->ring_budget = take_number(&text, 10);
    session->allocation_interval = take_number(&text, 10);
    session->ticks_per_millisecond = take_number(&text, 10);
    session->flags = take_number(&text, 16);
    bool is_whole = *text;
    session->state = take_number(&text, 10);
    return is_whole && session->stack_size <= WIRE_MAX_STACK;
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
