#include "record/poller/exits.h"

#include <glib.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/netlink.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/base/clock.h"

/* The end of a thread that is much older than its process's says nothing about that. */
#define LONGEST_EXIT (100 * MILLISECOND)
#define EXIT_EVENT 0x80000000 /* whose name has moved between versions of the header */
#define FIRST_PID_NAMESPACE "pid:[4026531836]" /* the kernel's PROC_PID_INIT_INO */
#define MOST_MESSAGES_AT_ONCE 4096

struct exits {
    int socket;
    struct exit {
        int32_t pid, wait_status;
        uint64_t time;
    } latest[4096]; /* by pid, which may share its place */
};

struct message {
    struct nlmsghdr header;
    uint8_t connector[sizeof(struct cn_msg)];
    uint8_t data[sizeof(struct proc_event)];
};

static bool subscribe(int socket, enum proc_cn_mcast_op operation)
{
    struct message message = {{offsetof(struct message, data) + sizeof operation, NLMSG_DONE}};
    memcpy(message.connector, &(struct cn_msg){{CN_IDX_PROC, CN_VAL_PROC}, .len = sizeof operation},
           sizeof message.connector);
    memcpy(message.data, &operation, sizeof operation);
    return send(socket, &message, message.header.nlmsg_len, 0) > 0;
}

struct exits *exits_open(void)
{
    struct utsname system;
    if (uname(&system) < 0 || strverscmp(system.release, "6.15") >= 0)
        return NULL;
    int descriptor =
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_CONNECTOR);
    if (descriptor < 0)
        return NULL;
    struct sockaddr_nl address = {AF_NETLINK, .nl_groups = CN_IDX_PROC};
    /* Its pids are the machine's, so it is of no use in a namespace of one's own. */
    g_autofree char *namespace = g_file_read_link("/proc/self/ns/pid", NULL);
    if (g_strcmp0(namespace, FIRST_PID_NAMESPACE) != 0 ||
        bind(descriptor, (struct sockaddr *)&address, sizeof address) < 0 ||
        !subscribe(descriptor, PROC_CN_MCAST_LISTEN)) {
        close(descriptor);
        return NULL;
    }
    struct exits *exits = g_new0(struct exits, 1);
    exits->socket = descriptor;
    return exits;
}

void exits_close(struct exits *exits)
{
    if (!exits)
        return;
    subscribe(exits->socket, PROC_CN_MCAST_IGNORE);
    close(exits->socket);
    g_free(exits);
}

void exits_collect(struct exits *exits)
{
    struct message message;
    for (int i = 0;
         exits && i < MOST_MESSAGES_AT_ONCE && recv(exits->socket, &message, sizeof message, 0) > 0;
         i++) {
        struct proc_event event;
        memcpy(&event, message.data, sizeof event);
        int32_t pid = event.event_data.exit.process_tgid;
        if (event.what == EXIT_EVENT)
            exits->latest[(uint32_t)pid % G_N_ELEMENTS(exits->latest)] =
                (struct exit){pid, event.event_data.exit.exit_code, event.timestamp_ns};
    }
}

int exits_status(const struct exits *exits, int32_t pid, uint64_t ended_at)
{
    const struct exit *exit =
        exits ? &exits->latest[(uint32_t)pid % G_N_ELEMENTS(exits->latest)] : NULL;
    return exit && exit->pid == pid && exit->time + LONGEST_EXIT > ended_at ? exit->wait_status
                                                                            : -1;
}
