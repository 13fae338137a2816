#include "commands/recorder/service.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "commands/recorder/helper.h"
#include "common/base/error.h"
#include "common/proc/optional_call.h"
#include "common/proc/proc.h"
#include "common/wire/recent_calls.h"

#define NOTIFY_SOCKET "NOTIFY_SOCKET"
#define MOST_DESCRIPTORS 253 /* in one message: the kernel's limit */

struct message {
    char text[PIPE_BUF + 1]; /* systemd takes no more */
    struct ucred sender;
    int descriptors[MOST_DESCRIPTORS];
    size_t descriptor_count;
};

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
};

/* Returns the length of the text, or -1. */
static ssize_t receive(int socket, int flags, struct message *message)
{
    union control control;
    struct iovec text = {message->text, sizeof message->text - 1};
    struct msghdr header = {.msg_iov = &text,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t size = recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return size;
    message->text[header.msg_flags & MSG_TRUNC ? 0 : size] = '\0';
    message->sender = (struct ucred){0, -1, -1};
    message->descriptor_count = 0;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part; part = CMSG_NXTHDR(&header, part)) {
        size_t length = MIN(part->cmsg_len - CMSG_LEN(0), sizeof message->descriptors);
        if (part->cmsg_type == SCM_CREDENTIALS) {
            memcpy(&message->sender, CMSG_DATA(part), sizeof message->sender);
        } else if (part->cmsg_type == SCM_RIGHTS) {
            memcpy(message->descriptors, CMSG_DATA(part), length);
            message->descriptor_count = length / sizeof(int);
        }
    }
    return size;
}

/* To `name`, as NOTIFY_SOCKET has it, or if that is NULL to the socket's peer. */
static void send_on(int socket, const char *name, struct message *message)
{
    struct sockaddr_un address = {AF_UNIX};
    size_t length = name ? g_strlcpy(address.sun_path, name, sizeof address.sun_path) : 0;
    if (address.sun_path[0] == '@')
        address.sun_path[0] = '\0';
    size_t size = message->descriptor_count * sizeof(int);
    union control control = {.room = {0}};
    control.header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), message->descriptors, size);
    struct msghdr header = {.msg_name = name ? &address : NULL,
                            .msg_namelen = offsetof(struct sockaddr_un, sun_path) + length,
                            .msg_iov = &(struct iovec){message->text, strlen(message->text)},
                            .msg_iovlen = 1,
                            .msg_control = size ? &control : NULL,
                            .msg_controllen = size ? CMSG_SPACE(size) : 0};
    if (*message->text && sendmsg(socket, &header, MSG_NOSIGNAL) < 0)
        say("cannot pass a notification on to %s: %s", g_getenv(NOTIFY_SOCKET), g_strerror(errno));
}

/* BARRIER=1 waits for this. */
static void close_descriptors(const struct message *message)
{
    for (size_t i = 0; i < message->descriptor_count; i++)
        close(message->descriptors[i]);
}

static _Noreturn void relay_for_others(int from_recorder, int outlet)
{
    for (struct message message; receive(from_recorder, 0, &message) > 0;) {
        send_on(outlet, g_getenv(NOTIFY_SOCKET), &message);
        close_descriptors(&message);
    }
    _exit(0);
}

static bool names(const char *variable, int32_t pid)
{
    const char *value = g_getenv(variable);
    return value && atoi(value) == pid;
}

bool service_start(struct service *service, GError **error)
{
    const char *name = g_getenv(NOTIFY_SOCKET);
    bool is_main = !g_getenv("SYSTEMD_EXEC_PID") || names("SYSTEMD_EXEC_PID", getpid());
    if (!is_main || !name || (*name != '/' && *name != '@') ||
        strlen(name) >= sizeof((struct sockaddr_un *)NULL)->sun_path)
        return true;
    /* Without a name, it is given an abstract one. */
    int inbox = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), ends[2];
    if (inbox < 0 || setsockopt(inbox, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0 ||
        bind(inbox, &(struct sockaddr){AF_UNIX}, sizeof(sa_family_t)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, errno, "cannot make a socket for the service's notifications");
    int32_t pid = helper_fork("notify-relay", (int[]){ends[1], inbox, STDERR_FILENO}, 3);
    if (pid == 0)
        relay_for_others(ends[1], inbox);
    int code = errno;
    close(ends[1]);
    *service = (struct service){inbox, ends[0], pid};
    return pid > 0 || fail_errno(error, code, "cannot start a process");
}

void service_stop(struct service *service)
{
    if (service->inbox < 0)
        return;
    close(service->inbox);
    close(service->to_helper);
    helper_wait(service->helper);
}

char **service_hand_over(const struct service *service, char **environment)
{
    static const char *const variables[] = {"LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"};
    g_autofree char *pid = g_strdup_printf("%d", getpid());
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        if (names(variables[i], getppid()))
            environment = g_environ_setenv(environment, variables[i], pid, true);
    }
    /* The inode of a pidfd. Without the variable, LISTEN_PID alone counts. */
    if (g_getenv("LISTEN_PIDFDID") && names("LISTEN_PID", getppid())) {
        struct stat status;
        bool is_known = fstat(optional_system_call(SYS_pidfd_open, getpid()), &status) == 0;
        g_autofree char *id = is_known ? g_strdup_printf("%ju", (uintmax_t)status.st_ino) : NULL;
        environment = id ? g_environ_setenv(environment, "LISTEN_PIDFDID", id, true)
                         : g_environ_unsetenv(environment, "LISTEN_PIDFDID");
    }
    struct sockaddr_un address = {0};
    if (getsockname(service->inbox, (void *)&address, &(socklen_t){sizeof address}) < 0)
        return environment;
    address.sun_path[0] = '@';
    return g_environ_setenv(environment, NOTIFY_SOCKET, address.sun_path, true);
}

static bool is_descendant(int32_t pid)
{
    while (pid > 0 && pid != getpid())
        pid = process_parent(pid);
    return pid > 0;
}

/* Returns the process that MAINPID= or MAINPIDFD= names, or 0, and the other lines in `rest`. */
static int32_t named_main(const struct message *message, GString *rest)
{
    uint64_t pid = 0;
    g_auto(GStrv) lines = g_strsplit(message->text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "MAINPID"))
            g_string_append_printf(rest, "%s%s", rest->len ? "\n" : "", *line);
    }
    proc_number(message->text, "MAINPID=", &pid);
    char facts[PROC_TEXT_SIZE];
    if (proc_field(message->text, "MAINPIDFD=1") && message->descriptor_count == 1 &&
        proc_read(facts, sizeof facts, "/proc/self/fdinfo/%d", message->descriptors[0]) > 0)
        proc_number(facts, "Pid:", &pid);
    return pid;
}

/* The recorder stays the main process: systemd sees the end only of its own child. */
static void pass_on(struct service *service, struct message *message, int32_t *command)
{
    bool is_from_command = message->sender.pid == *command;
    g_autoptr(GString) rest = g_string_new(NULL);
    int32_t named = named_main(message, rest);
    if (named == *command || (named != getpid() && is_descendant(named))) {
        *(is_from_command ? command : &service->successor) = named;
        g_strlcpy(message->text, rest->str, sizeof message->text);
    }
    if (is_from_command)
        send_on(service->inbox, g_getenv(NOTIFY_SOCKET), message);
    else
        send_on(service->to_helper, NULL, message);
}

void service_relay(struct service *service, int32_t *command)
{
    struct message message;
    while (service->inbox >= 0 && receive(service->inbox, MSG_DONTWAIT, &message) >= 0) {
        /* Anyone can send to an abstract socket. */
        if (message.sender.pid == *command || message.sender.uid == geteuid() ||
            is_descendant(message.sender.pid))
            pass_on(service, &message, command);
        close_descriptors(&message);
    }
}
