#include "program/runtime/control.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "program/runtime/callbacks.h"
#include "program/runtime/caller.h"
#include "program/runtime/keeper.h"
#include "program/runtime/sockets.h"
#include "program/runtime/variables.h"

/* Both are guarded by the control lock. */
static int32_t started_by; /* the pid whose setae_start() is in effect */
static struct reply_message reply BULKY;

struct turn {
    int saved_errno, cancel_state;
};

/* Announces what was changed from outside since the last turn. */
static struct turn take_turn(void)
{
    struct turn turn = {errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &turn.cancel_state);
    control_lock();
    callbacks_reach(link_state());
    return turn;
}

static void end_turn(const struct turn *turn)
{
    callbacks_reach(link_state());
    control_unlock();
    pthread_setcancelstate(turn->cancel_state, NULL);
    errno = turn->saved_errno;
}

#define TAKE_TURN __attribute__((cleanup(end_turn), unused)) const struct turn turn = take_turn()

static bool is_recording(void)
{
    return link_state() == WIRE_ACTIVE || link_state() == WIRE_PAUSED;
}

static void leave(void)
{
    bool owns_recorder = process_owns_recorder();
    process_leave();
    if (owns_recorder)
        keeper_reap();
}

static int request(enum wire_command command, const char *path)
{
    int result = sockets_request(command, path, &reply);
    if (result == -ESRCH && !reply.text[0]) /* it has been killed */
        process_leave();
    return result;
}

static int start_recorder(const struct setae_options *options)
{
    if (is_sandboxed || !may_call_kernel())
        return -EPERM;
    leave();
    int result = keeper_start(options, &reply);
    if (result < 0)
        return result;
    result = process_join_own(reply.text);
    if (result < 0) {
        snprintf(reply.text, sizeof reply.text, "cannot join the recorder: %s", strerror(-result));
        struct reply_message ignored;
        sockets_request(COMMAND_STOP, NULL, &ignored);
    }
    return result;
}

/* A newer header may have more members, which this library can honour only if they are unset. */
static bool read_options(const struct setae_options *given, struct setae_options *options)
{
    *options = (struct setae_options){0};
    if (!given)
        return true;
    size_t size = given->size ? given->size : sizeof *options;
    memcpy(options, given, smaller(size, sizeof *options));
    for (size_t i = sizeof *options; i < size; i++) {
        if (((const char *)given)[i])
            return false;
    }
    return true;
}

int control_start(const struct setae_options *given)
{
    TAKE_TURN;
    struct setae_options options;
    if (!read_options(given, &options))
        return -EINVAL;
    bool has_recorder = link_state() != WIRE_ENDED && request(COMMAND_STATUS, NULL) != -ESRCH;
    if (has_recorder && is_recording() && started_by == getpid())
        return -EALREADY;
    int result = !has_recorder    ? start_recorder(&options)
                 : is_recording() ? 0
                                  : request(COMMAND_START, NULL);
    started_by = result == 0 ? getpid() : 0;
    return result;
}

/* The recorder expands % in a path, which must not happen to the name of a directory. */
static int write_directory(char *path, size_t size)
{
    static char directory[PATH_MAX] BULKY;
    if (!getcwd(directory, sizeof directory))
        return -errno;
    size_t length = 0;
    for (const char *at = directory; *at; at++) {
        if (length + sizeof "%%/" > size)
            return -ENAMETOOLONG;
        if (*at == '%')
            path[length++] = '%';
        path[length++] = *at;
    }
    path[length++] = '/';
    return length;
}

int control_save(const char *path)
{
    TAKE_TURN;
    if (!is_recording())
        return -ESRCH;
    if (path && !*path)
        return -ENOENT;
    callbacks_tell(SETAE_SAVING);
    static char absolute[PATH_MAX] BULKY;
    int length = path && *path != '/' ? write_directory(absolute, sizeof absolute) : 0;
    if (length < 0)
        return length;
    if (path && length + strlen(path) >= sizeof absolute)
        return -ENAMETOOLONG;
    copy_text(absolute + length, path, sizeof absolute);
    return request(COMMAND_SAVE, absolute);
}

int control_stop(void)
{
    TAKE_TURN;
    if (!is_recording())
        return -ESRCH;
    callbacks_reach(WIRE_STOPPED);
    int result = request(COMMAND_STOP, NULL);
    if (result == 0 && process_owns_recorder())
        leave();
    return result;
}

int control_pause(void)
{
    TAKE_TURN;
    if (!is_recording())
        return -ESRCH;
    callbacks_reach(WIRE_PAUSED);
    return request(COMMAND_PAUSE, NULL);
}

int control_resume(void)
{
    TAKE_TURN;
    return is_recording() ? request(COMMAND_RESUME, NULL) : -ESRCH;
}

enum wire_state control_state(void)
{
    /* A mere question must not wait for another thread's save. */
    if (control_try_lock()) {
        KEEP_ERRNO;
        callbacks_reach(link_state());
        control_unlock();
    }
    return link_state();
}

int control_add_callback(unsigned changes, setae_callback *callback, void *context)
{
    TAKE_TURN;
    return callbacks_add(changes, callback, context);
}

int control_remove_callback(setae_callback *callback, void *context)
{
    TAKE_TURN;
    return callbacks_remove(callback, context);
}

void control_init(const struct process_entry *entry)
{
    static atomic_bool is_done;
    if (atomic_exchange(&is_done, true) || process_init(entry))
        return;
    if (variable_is_on("SETAE_HELP"))
        variables_print_help();
    if (!variable_is_on("SETAE_STARTUP"))
        return;
    TAKE_TURN;
    if (start_recorder(&(struct setae_options){0}) < 0)
        complain(reply.text);
}
