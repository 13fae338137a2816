/* Requests on the control socket, and the texts that name a session and a recorder. */
#include <string.h>

#include "common/wire/records.h"
#include "fuzz.h"
#include "record/control/requests.h"

#define OWNER 1000
#define STRANGER 1001

static void check_request(const uint8_t *data, size_t size, uid_t user)
{
    static const struct session session = {{1, 2, 3}, OWNER, {4, 5}};
    size = MIN(size, sizeof(struct request_message));
    /* No larger than the packet, so that reading past it is caught. */
    g_autofree struct request_message *message = g_memdup2(data, size);
    struct control_request request;
    const char *reason = NULL;
    if (request_check(message, size, &(struct ucred){7, user, user}, &session, &request, &reason)) {
        g_assert(reason);
        return;
    }
    g_assert(user == OWNER && request.command < COMMAND_EXIT);
    g_assert(!request.path || (request.path[0] == '/' && strlen(request.path) < PATH_MAX));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_request(data, size, OWNER);
    check_request(data, size, STRANGER);

    g_autofree char *text = g_malloc0(size + 1);
    memcpy(text, data, size);
    struct recorder_name name;
    struct sockaddr_un address;
    if (recorder_name_parse(text, &name))
        g_assert(recorder_address(&name, SOCKET_CONTROL, &address) <= sizeof address);
    struct session session;
    g_assert(!session_parse(text, &session) || session.stack_size <= WIRE_MAX_STACK);
    return 0;
}
