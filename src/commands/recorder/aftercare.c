#include "commands/recorder/aftercare.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/helper.h"
#include "common/base/clock.h"
#include "common/base/error.h"

#define SILENT_WAIT_MS 1000

struct message {
    enum {
        FILE_SAVED,
        ROOM_WANTED,
        NO_MORE_FILES,
        GIVE_UP,
    } kind;
    struct saved_file file;
    uint64_t wanted_size;
    char path[PATH_MAX];
};

struct file {
    struct saved_file saved;
    struct stat status; /* so that nothing else that takes its name is removed */
    bool is_waiting, has_failed;
    char path[];
};

struct carer {
    const char *command;
    unsigned keep;
    GQueue kept, waiting; /* of struct file, oldest first; each holds a reference */
    struct file *current; /* whose command runs */
    pid_t child;
    bool has_told_of_delay, has_told_of_full_disk;
};

static bool is_unchanged(const struct file *file)
{
    struct stat now;
    return lstat(file->path, &now) == 0 && now.st_ino == file->status.st_ino &&
           now.st_dev == file->status.st_dev &&
           memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) == 0;
}

static void remove_file(const struct file *file)
{
    if (!is_unchanged(file))
        return;
    if (unlink(file->path) < 0)
        say("--keep: cannot remove %s: %s", file->path, g_strerror(errno));
    else if (file->is_waiting || file->has_failed)
        say("--keep removed %s, %s", file->path,
            file->has_failed ? "for which --on-save had failed" : "before --on-save got to it");
}

/* The numbers of saves that failed are missing, so they are counted and not subtracted. */
static unsigned count_saves(const GQueue *files)
{
    unsigned count = 0;
    for (const GList *link = files->head; link; link = link->next)
        count += !link->prev || ((struct file *)link->prev->data)->saved.number !=
                                    ((struct file *)link->data)->saved.number;
    return count;
}

/* The file of a command that runs stays until that ends. */
static void stop_keeping(struct carer *carer, struct file *file)
{
    g_queue_remove(&carer->kept, file);
    file->saved.is_surplus = true;
    if (file != carer->current)
        remove_file(file);
    if (g_queue_remove(&carer->waiting, file))
        g_rc_box_release(file);
    g_rc_box_release(file);
}

/* Removes the oldest files of other saves, but none unless together they make enough room. */
static bool make_room(struct carer *carer, unsigned number, uint64_t size)
{
    g_autoptr(GPtrArray) oldest = g_ptr_array_new();
    for (const GList *link = carer->kept.head; link && size; link = link->next) {
        struct file *file = link->data;
        if (file != carer->current && file->saved.number != number && is_unchanged(file)) {
            g_ptr_array_add(oldest, file);
            size = excess(size, (uint64_t)file->status.st_blocks * S_BLKSIZE);
        }
    }
    if (size)
        return false;
    if (!carer->has_told_of_full_disk)
        say("the disk is full, so --keep removes older files to make room for each new one");
    carer->has_told_of_full_disk = true;
    for (unsigned i = 0; i < oldest->len; i++)
        stop_keeping(carer, oldest->pdata[i]);
    return true;
}

static void take_file(struct carer *carer, const struct message *message)
{
    struct file *file = g_rc_box_alloc0(sizeof *file + strlen(message->path) + 1);
    file->saved = message->file;
    g_stpcpy(file->path, message->path);
    lstat(file->path, &file->status);
    if (carer->command) {
        file->is_waiting = true;
        g_queue_push_tail(&carer->waiting, g_rc_box_acquire(file));
    }
    const struct file *oldest = g_queue_peek_head(&carer->waiting);
    if (carer->current && oldest->saved.number != file->saved.number && !carer->has_told_of_delay) {
        say("--on-save is falling behind: it still runs for %s", carer->current->path);
        carer->has_told_of_delay = true;
    }
    if (carer->keep && file->saved.number && !file->saved.is_surplus)
        g_queue_push_tail(&carer->kept, g_rc_box_acquire(file));
    if (file->saved.is_surplus && !carer->command)
        remove_file(file);
    while (count_saves(&carer->kept) > carer->keep)
        stop_keeping(carer, g_queue_peek_head(&carer->kept));
    g_rc_box_release(file);
}

/* In a process group of its own, so that the Ctrl-C that ends the recording spares it. */
static int spawn(const char *command, const struct file *file, pid_t *pid)
{
    g_autofree char *from = g_strdup_printf("%.0f", file->saved.from);
    g_autofree char *until = g_strdup_printf("%.0f", file->saved.until);
    g_setenv("SETAE_FILE", file->path, true);
    g_setenv("SETAE_FROM", from, true);
    g_setenv("SETAE_UNTIL", until, true);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int code = posix_spawn(pid, "/bin/sh", NULL, &attributes,
                           (char *[]){"sh", "-c", (char *)command, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    return code;
}

/* `failure` is NULL for a command that went well. */
static void end_command(struct carer *carer, const char *failure)
{
    struct file *file = g_steal_pointer(&carer->current);
    file->has_failed = failure;
    if (failure)
        say("--on-save failed for %s: %s", file->path, failure);
    if (file->saved.is_surplus)
        remove_file(file);
    g_rc_box_release(file);
    carer->has_told_of_delay &= carer->waiting.length > 0;
}

static void run_commands(struct carer *carer)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (!carer->current || pid != carer->child)
            continue;
        g_autofree char *failure = WIFEXITED(status)
                                       ? g_strdup_printf("exit code %d", WEXITSTATUS(status))
                                       : g_strdup(g_strsignal(WTERMSIG(status)));
        end_command(carer, status ? failure : NULL);
    }
    while (!carer->current && (carer->current = g_queue_pop_head(&carer->waiting))) {
        carer->current->is_waiting = false;
        int code = spawn(carer->command, carer->current, &carer->child);
        if (code)
            end_command(carer, g_strerror(code));
    }
}

static _Noreturn void give_up(const struct carer *carer)
{
    if (carer->current) {
        kill(-carer->child, SIGTERM);
        say("--on-save was interrupted for %s", carer->current->path);
    }
    for (const GList *link = carer->waiting.head; link; link = link->next)
        say("--on-save was not run for %s", ((struct file *)link->data)->path);
    _exit(0);
}

/* It outlives a killed recorder for as long as files are waiting. */
static _Noreturn void serve(struct carer carer, int socket)
{
    open("/dev/null", O_RDONLY); /* the commands' standard input */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* or the recorder would adopt and record their orphans */
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    struct pollfd watches[] = {{socket, POLLIN}, {signalfd(-1, &children, SFD_CLOEXEC), POLLIN}};
    for (bool expects_more = true; expects_more || carer.current; run_commands(&carer)) {
        poll(watches, G_N_ELEMENTS(watches), -1);
        if (watches[1].revents)
            sigtimedwait(&children, NULL, &(struct timespec){0});
        struct message message = {NO_MORE_FILES};
        if (!watches[0].revents)
            continue;
        if (recv(socket, &message, sizeof message, 0) <= 0)
            watches[0].fd = -1;
        if (message.kind == FILE_SAVED)
            take_file(&carer, &message);
        else if (message.kind == ROOM_WANTED)
            send(socket, &(bool){make_room(&carer, message.file.number, message.wanted_size)}, 1,
                 MSG_NOSIGNAL);
        else if (message.kind == GIVE_UP)
            give_up(&carer);
        else
            expects_more = false;
    }
    _exit(0);
}

bool aftercare_start(struct aftercare *aftercare, const char *command, unsigned keep,
                     GError **error)
{
    int ends[2];
    if (!command && !keep)
        return true;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, errno, "cannot make a socket");
    int32_t pid = helper_fork("setae-aftercare", (int[]){ends[1], STDERR_FILENO}, 2);
    if (pid == 0)
        serve((struct carer){command, keep}, ends[1]);
    int code = errno;
    close(ends[1]);
    *aftercare = (struct aftercare){MAX(pid, 0), ends[0]};
    return pid > 0 || fail_errno(error, code, "cannot start a process");
}

static bool send_message(const struct aftercare *aftercare, const struct message *message)
{
    size_t size = offsetof(struct message, path) + strlen(message->path) + 1;
    return send(aftercare->socket, message, size, MSG_NOSIGNAL) > 0;
}

void aftercare_tell(const struct aftercare *aftercare, struct saved_file file, const char *path)
{
    if (!aftercare->pid)
        return;
    /* Absolute, so that no command takes it for an option. */
    struct message message = {FILE_SAVED, file};
    if (!realpath(path, message.path) || !send_message(aftercare, &message))
        say("--on-save and --keep cannot see to %s: %s", path, g_strerror(errno));
}

bool aftercare_make_room(const struct aftercare *aftercare, unsigned number, uint64_t size)
{
    bool has_room = false;
    return aftercare->pid &&
           send_message(aftercare, &(struct message){ROOM_WANTED, {number}, size}) &&
           recv(aftercare->socket, &has_room, 1, 0) == 1 && has_room;
}

static bool is_asked_to_end(int signals)
{
    struct signalfd_siginfo info;
    return read(signals, &info, sizeof info) == sizeof info &&
           (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM || info.ssi_signo == SIGQUIT);
}

void aftercare_finish(struct aftercare *aftercare, int signals)
{
    if (!aftercare->pid)
        return;
    send_message(aftercare, &(struct message){NO_MORE_FILES});
    struct pollfd watches[] = {{aftercare->socket, POLLRDHUP}, {signals, POLLIN}};
    for (int patience = SILENT_WAIT_MS; !watches[0].revents;) {
        if (poll(watches, G_N_ELEMENTS(watches), patience) == 0) {
            say("waiting for --on-save; Ctrl-C gives up");
            patience = -1;
        } else if (watches[1].revents && is_asked_to_end(signals)) {
            send_message(aftercare, &(struct message){GIVE_UP});
        }
    }
    helper_wait(aftercare->pid);
    close(aftercare->socket);
}
