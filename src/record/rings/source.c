#include "record/rings/source.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/proc/optional_call.h"
#include "common/proc/proc.h"
#include "common/wire/environment.h"
#include "common/wire/messages.h"
#include "common/wire/own_calls.h"
#include "common/wire/search.h"
#include "record/control/listener.h"
#include "record/rings/errands.h"
#include "record/rings/image.h"
#include "record/rings/preload.h"
#include "record/rings/stream.h"

#define LEAST_RING_BUDGET (6 << 20)
#define MOST_RING_BUDGET (256 << 20)

struct runtime_source {
    struct source source;
    struct runtime_source_options options;
    struct session session;
    struct listener joins, joins_by_path;
    struct errand_runner *errands;
    struct census *census; /* NULL unless memory or files are followed */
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
        struct arena *arena = belongs ? arena_map(packet.file) : NULL;
        if (arena) {
            arena->founder_pid = packet.peer.pid;
            arena->founder = (struct member_name){join->ticks, join->pid};
            roster_add_arena(&runtime->stream.roster, arena);
        } else if (belongs) {
            runtime_stream_add_absence(&runtime->stream, packet.peer.pid, &message, packet.size);
        }
        if (packet.file >= 0)
            close(packet.file);
        close(connection);
    }
}

static void take_in_arenas(struct runtime_source *runtime)
{
    take_in_callers(runtime, &runtime->joins);
    if (runtime->joins_by_path.path)
        take_in_callers(runtime, &runtime->joins_by_path);
}

static void collect(struct source *source)
{
    struct runtime_source *runtime = (struct runtime_source *)source;
    take_in_arenas(runtime);
    runtime_stream_collect(&runtime->stream);
    /* After the rings, so that the last look at a process is here if its exit is. */
    if (runtime->census)
        census_deliver(runtime->census,
                       &(struct event_sink){event_queue_add, runtime->stream.facts});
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

/* Without it, every process makes an arena of its own. */
static void open_common_arena(struct runtime_source *runtime)
{
    int file = runtime->session.arena_descriptor = arena_file_create();
    struct arena *arena = runtime->stream.roster.common = arena_map(file);
    if (!arena)
        return;
    arena_header_init(arena_header(arena), WIRE_ACTIVE);
    roster_add_arena(&runtime->stream.roster, arena);
    runtime->session.arena_inode = arena->inode;
    runtime->errands = errand_runner_start(file, runtime->census);
}

static void describe_confinement(struct session *session)
{
    g_autofree char *status = NULL;
    uint64_t filters = 0;
    if (g_file_get_contents("/proc/self/status", &status, NULL, NULL) &&
        !proc_number(status, "Seccomp_filters:", &filters) &&
        proc_number(status, "Seccomp:", &filters))
        filters = filters != 0;
    session->filters = filters;
    session->lethal_calls = calls_find_fatal(own_calls, G_N_ELEMENTS(own_calls));
    struct stat namespace;
    if (stat("/proc/self/ns/ipc", &namespace) == 0)
        session->ipc_namespace = namespace.st_ino;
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
    describe_confinement(&runtime->session);
    arena_remove_orphans();
    open_common_arena(runtime);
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
    runtime_stream_init(&runtime->stream, options->timer_interval);
    preload_file_init(&runtime->preload);
    if (options->allocation_interval || options->follows_files)
        runtime->census = census_create(options->allocation_interval, options->follows_files);
    if (open_session(runtime, error))
        return runtime;
    runtime_source_destroy(runtime);
    return NULL;
}

static void tell_members(struct runtime_source *runtime, enum wire_state state)
{
    runtime->session.state = state;
    if (runtime->joins.callers)
        take_in_arenas(runtime);
    roster_set_state(&runtime->stream.roster, state);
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
    g_clear_pointer(&runtime->errands, errand_runner_stop);
    g_clear_pointer(&runtime->census, census_destroy);
    if (runtime->session.arena_descriptor > 0)
        close(runtime->session.arena_descriptor);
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
    struct environment_change change = {entry, .preload = preload ? runtime->preload.path : NULL};
    char buffer[PATH_MAX];
    const char *program = program_search(command[0], g_getenv("PATH"), buffer);
    *obstacle = obstacle_text(!preload         ? OBSTACLE_NONE
                              : change.preload ? image_obstacle(program)
                                               : OBSTACLE_NO_PRELOAD);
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
    roster_accept(&runtime->stream.roster, event);
    if (runtime->census)
        census_accept(runtime->census, event);
    if (event->type == EVENT_STATE)
        tell_members(runtime, states[event->state]);
}
