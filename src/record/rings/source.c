#include "record/rings/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/wire/environment.h"
#include "common/wire/messages.h"
#include "record/control/listener.h"
#include "record/rings/guests.h"
#include "record/rings/preload.h"
#include "record/rings/stream.h"

#define LEAST_RING_BUDGET (6 << 20)
#define MOST_RING_BUDGET (256 << 20)

struct runtime_source {
    struct source source;
    struct runtime_source_options options;
    struct session session;
    struct listener joins, joins_by_path;
    struct guests *guests;
    struct runtime_stream stream;
    struct preload_file preload;
};

static void take_in_callers(struct runtime_source *runtime, struct listener *listener)
{
    struct absence_message message;
    const struct join_message *join = &message.join;
    struct packet packet = {&message,
                            offsetof(struct absence_message, arguments) + sizeof message.arguments};
    for (int connection; (connection = listener_next(listener, &packet)) >= 0;) {
        /* The secret, not the uid, shows membership: a process may have changed its user. */
        bool belongs = packet.size >= sizeof *join && join->version == WIRE_VERSION &&
                       session_has_secret(&runtime->session, join->secret) && packet.peer.pid > 0;
        struct member *member =
            belongs ? member_create(packet.file, packet.peer.pid, join->pid) : NULL;
        if (member) {
            member_set_state(member, runtime->session.state);
            runtime_stream_add(&runtime->stream, member, join->ticks);
        } else if (belongs) {
            runtime_stream_add_absence(&runtime->stream, packet.peer.pid, &message, packet.size);
        }
        if (packet.file >= 0)
            close(packet.file);
        close(connection);
    }
}

static void take_in_members(struct runtime_source *runtime)
{
    take_in_callers(runtime, &runtime->joins);
    if (runtime->joins_by_path.path)
        take_in_callers(runtime, &runtime->joins_by_path);
    guests_admit(runtime->guests, &runtime->stream, runtime->session.state);
}

static void collect(struct source *source)
{
    struct runtime_source *runtime = (struct runtime_source *)source;
    take_in_members(runtime);
    runtime_stream_collect(&runtime->stream);
}

static uint64_t next_time(struct source *source)
{
    return runtime_stream_next_time(&((struct runtime_source *)source)->stream);
}

static void deliver(struct source *source, uint64_t until, const struct event_sink *sink)
{
    runtime_stream_deliver(&((struct runtime_source *)source)->stream, until, sink);
}

static bool choose_signal(struct session *session, GError **error)
{
    const char *value = g_getenv("SETAE_SIGNAL");
    g_autofree char *text = g_strstrip(g_ascii_strup(value ? value : "", -1));
    const char *name = g_str_has_prefix(text, "SIG") ? text + 3 : text;
    if (g_str_equal(name, "WINCH"))
        session->flags |= SESSION_PREFERS_SIGWINCH;
    else if (*text && !g_str_equal(name, "URG"))
        return fail(error, "SETAE_SIGNAL: '%s' is neither SIGURG nor SIGWINCH", value);
    return true;
}

static bool open_session(struct runtime_source *runtime, GError **error)
{
    const struct runtime_source_options *options = &runtime->options;
    uint64_t random[3];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return fail_errno(error, errno, "cannot make the recording's secret");
    runtime->session = (struct session){
        .recorder = {getpid(), options->root_pid, random[0]},
        .uid = geteuid(),
        .secret = {random[1], random[2]},
        .timer_interval = options->timer_interval,
        .stack_size = MIN(options->stack_size, WIRE_MAX_STACK),
        .ring_budget = CLAMP(options->buffer_size / 4, LEAST_RING_BUDGET, MOST_RING_BUDGET),
        .allocation_interval = options->allocation_interval,
        .ticks_per_millisecond = tick_clock_rate(&runtime->stream.decoder.clock),
        .flags = (options->follows_files ? SESSION_FOLLOWS_FILES : 0) |
                 (options->reports_modules ? SESSION_REPORTS_MODULES : 0) |
                 (options->is_native_only ? SESSION_NATIVE_ONLY : 0) |
                 (options->times_only_scripts ? SESSION_TIMES_ONLY_SCRIPTS : 0) |
                 (runtime->stream.decoder.clock.uses_counter ? SESSION_USES_COUNTER : 0),
        .state = WIRE_ACTIVE,
    };
    /* Without it, only processes in other network namespaces are missed. */
    listener_init(&runtime->joins_by_path, &runtime->session.recorder, SOCKET_JOIN_BY_PATH, NULL);
    return choose_signal(&runtime->session, error) &&
           listener_init(&runtime->joins, &runtime->session.recorder, SOCKET_JOIN, error);
}

struct runtime_source *runtime_source_create(const struct runtime_source_options *options,
                                             GError **error)
{
    struct runtime_source *runtime = g_new0(struct runtime_source, 1);
    runtime->source = (struct source){collect, next_time, deliver};
    runtime->options = *options;
    runtime->guests = guests_create();
    runtime_stream_init(&runtime->stream, options->timer_interval);
    preload_file_init(&runtime->preload);
    if (open_session(runtime, error))
        return runtime;
    runtime_source_destroy(runtime);
    return NULL;
}

static void tell_members(struct runtime_source *runtime, enum wire_state state)
{
    runtime->session.state = state;
    if (runtime->joins.callers)
        take_in_members(runtime);
    for (unsigned i = 0; i < runtime->stream.members->len; i++)
        member_set_state(runtime->stream.members->pdata[i], state);
}

void runtime_source_end(struct runtime_source *runtime)
{
    tell_members(runtime, WIRE_ENDED);
}

void runtime_source_destroy(struct runtime_source *runtime)
{
    runtime_source_end(runtime);
    listener_deinit(&runtime->joins);
    listener_deinit(&runtime->joins_by_path);
    guests_destroy(runtime->guests);
    runtime_stream_deinit(&runtime->stream);
    preload_file_deinit(&runtime->preload);
    g_free(runtime);
}

struct source *runtime_source_events(struct runtime_source *runtime)
{
    return &runtime->source;
}

const struct session *runtime_source_session(const struct runtime_source *runtime)
{
    return &runtime->session;
}

char **runtime_source_environment(const struct runtime_source *runtime, char *const *command,
                                  bool preload, const char **obstacle)
{
    char text[SESSION_TEXT_SIZE];
    session_format(&runtime->session, text);
    g_autofree char *entry = g_strconcat(SESSION_VARIABLE "=", text, NULL);
    struct environment_change change = {.session_entry = entry};

    struct image image = {0};
    if (preload) {
        char buffer[PATH_MAX];
        image = image_inspect(AT_FDCWD, image_search(command[0], g_getenv("PATH"), buffer));
        if (!runtime->preload.path)
            image.obstacle = OBSTACLE_NO_PRELOAD;
        environment_plan_preload(&change, &image, runtime->preload.path);
    }
    *obstacle = obstacle_text(image.obstacle);
    g_autofree char **room = g_new(char *, environment_room(environ, &change));
    return g_strdupv(environment_apply(environ, &change, room));
}

char *runtime_source_welcome(const struct runtime_source *runtime)
{
    struct session session = runtime->session;
    session.flags |= SESSION_FROM_LIBRARY;
    char text[SESSION_TEXT_SIZE];
    session_format(&session, text);
    return g_strconcat(text, " ", runtime->preload.path, NULL);
}

void runtime_source_accept(struct runtime_source *runtime, const struct event *event)
{
    static const enum wire_state states[] = {
        [RECORDING_STOPPED] = WIRE_STOPPED,
        [RECORDING_ACTIVE] = WIRE_ACTIVE,
        [RECORDING_PAUSED] = WIRE_PAUSED,
    };
    guests_accept(runtime->guests, event);
    if (event->type == EVENT_STATE)
        tell_members(runtime, states[event->state]);
    if (event->type != EVENT_PROCESS || event->change.kind != TASK_ENDED)
        return;
    /* Its rings are released once they are drained. */
    for (unsigned i = 0; i < runtime->stream.members->len; i++) {
        struct member *member = runtime->stream.members->pdata[i];
        member->has_ended |= member->pid == event->pid && member->join_time <= event->time;
    }
}
