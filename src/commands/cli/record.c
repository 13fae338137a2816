#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "commands/cli/commands.h"
#include "commands/recorder/file_name.h"
#include "commands/recorder/recorder.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/units.h"

static const struct command_help help = {
    "[--] COMMAND [ARGUMENT...]",
    "Profile a command and all its descendants, or with -p a running process and its descendants.",
    "Examples:\n"
    "  setae record -- make -j4\n"
    "  setae record -p 1234 -d 10s -o server.json.gz\n"
    "  setae record --last 30s -- ./server    (then: setae ctl PID save)\n"
    "  setae record --every 1m --keep 60 -- ./server\n",
};

/* The options that need more than GLib's parsing, as typed. */
struct words {
    char **pids;
    GArray *ids; /* the same, read */
    char *output, *rate, *duration, *delay, *last, *engine, *format, *buffer, *stack_size;
    char *memory, *every, *keep, *workers;
    char **save_on;
    GArray *triggers; /* the same, read */
};

static bool read_words(struct words *words, struct recorder_options *options, int *argc,
                       char ***argv)
{
    /* As file names, so that any bytes pass in any locale. */
    const GOptionArg text = G_OPTION_ARG_FILENAME, flag = G_OPTION_ARG_NONE;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, text, &words->output,
         "Where to save (profile.json.gz); %p pid, %h host, %r rank, %t time, %n number", "FILE"},
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &words->pids, "Attach to these processes",
         "PID,..."},
        {"frequency", 'F', 0, text, &words->rate, "Samples a second (1000)", "HZ"},
        {"duration", 'd', 0, text, &words->duration, "Save after this long; a command runs on",
         "TIME"},
        {"delay", 0, 0, text, &words->delay, "Begin only after this long", "TIME"},
        {"paused", 0, 0, flag, &options->starts_paused,
         "Begin paused, until 'setae ctl PID resume'"},
        {"engine", 0, 0, text, &words->engine, "auto, perf or timer (auto)", "ENGINE"},
        {"format", 0, 0, text, &words->format, "firefox, gecko or pprof (firefox)", "FORMAT"},
        {"threads", 0, 0, text, &options->threads,
         "Keep only these threads, as in 'worker,io*,pid:123'", "PATTERNS"},
        {"buffer", 0, 0, text, &words->buffer,
         "Memory for the history; the oldest goes first (128MiB)", "SIZE"},
        {"last", 0, 0, text, &words->last, "Keep only the last so much time", "TIME"},
        {"every", 0, 0, text, &words->every, "Save consecutive segments of this length", "TIME"},
        {"save-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words->save_on,
         "Save the history after a long stall:TIME, or a long marker:NAME:TIME", "EVENT"},
        {"keep", 0, 0, text, &words->keep, "Keep only the newest N files of this recording", "N"},
        {"on-save", 0, 0, text, &options->on_save,
         "Run this after each save, with the file in $SETAE_FILE", "COMMAND"},
        {"stack-size", 0, 0, text, &words->stack_size,
         "Stack bytes copied for a sample (32KiB; timer 64KiB)", "SIZE"},
        {"workers", 0, 0, text, &words->workers,
         "Threads that unwind stacks (one for every 16 CPUs, up to 8)", "N"},
        {"memory", 0, G_OPTION_FLAG_OPTIONAL_ARG, text, &words->memory,
         "Sample allocations, once in SIZE bytes; the value may be left out (512KiB)", "SIZE"},
        {"io", 0, 0, flag, &options->follows_files, "Follow file operations"},
        {"split", 0, 0, flag, &options->split, "Save a file for each process"},
        {"wait-all", 0, 0, flag, &options->wait_all, "Go on until daemonised descendants end too"},
        {"embed-source", 0, 0, flag, &options->embed_source, "Put the source files in the profile"},
        {"keep-secrets", 0, 0, flag, &options->keeps_secrets, "Do not mask passwords and tokens"},
        {"native-only", 0, 0, flag, &options->is_native_only,
         "Take no Python, Java or JavaScript frames"},
        {"quiet", 'q', 0, flag, &options->quiet, "Print only errors and warnings"},
        {NULL},
    };
    return parse_options(&help, entries, true, argc, argv);
}

static bool blame(const char *option, GError **error)
{
    g_prefix_error(error, "%s: ", option);
    return false;
}

static bool take_time(const char *option, const char *text, bool may_be_zero, uint64_t *time,
                      GError **error)
{
    if (text && (!parse_time(text, SECOND, time, error) ||
                 (!*time && !may_be_zero && !fail(error, "'%s' is no time at all", text))))
        return blame(option, error);
    return true;
}

/* As pgrep and pidof print them, or with commas. */
static bool take_ids(const char *list, GArray *ids, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(list, ", \t\r\n", -1);
    unsigned before = ids->len;
    for (char **item = items; *item; item++) {
        uint64_t pid;
        if (!**item)
            continue;
        if (!g_ascii_string_to_unsigned(*item, 10, 1, INT32_MAX, &pid, NULL))
            return fail(error, "-p: '%s' is not a process id", *item);
        g_array_append_vals(ids, &(int32_t){(int32_t)pid}, 1);
    }
    return ids->len > before || fail(error, "-p: '%s' is not a process id", list);
}

static bool take_target(const struct words *words, char **command, struct recorder_options *options,
                        GError **error)
{
    for (char **list = words->pids; list && *list; list++) {
        if (!take_ids(*list, words->ids, error))
            return false;
    }
    if (words->pids && *command)
        return fail(error, "give either a command or -p, not both");
    if (!words->pids && !*command)
        return fail(error, "no command to record (try 'setae record -- COMMAND', or '-p PID')");
    options->pids = (const int32_t *)words->ids->data;
    options->command = *command ? command : NULL;
    return true;
}

static bool take_allocation_interval(const char *text, struct recorder_options *options,
                                     GError **error)
{
    options->allocation_interval = DEFAULT_ALLOCATION_INTERVAL;
    return (!*text || parse_size(text, &options->allocation_interval, error)) &&
           (options->allocation_interval || fail(error, "'%s' is no size at all", text));
}

static bool take_amounts(const struct words *words, struct recorder_options *options,
                         GError **error)
{
    double rate = (double)SECOND / options->interval;
    uint64_t stack_size = options->stack_size, workers = options->workers;
    if (words->workers &&
        !g_ascii_string_to_unsigned(g_strstrip(words->workers), 10, 0, UINT_MAX, &workers, NULL))
        return fail(error, "--workers: '%s' is not a number of threads (try 4)", words->workers);
    options->workers = workers;
    if (words->rate && !parse_rate(words->rate, &rate, error))
        return blame("-F", error);
    if (words->buffer && !parse_size(words->buffer, &options->buffer_size, error))
        return blame("--buffer", error);
    if (words->stack_size && !parse_size(words->stack_size, &stack_size, error))
        return blame("--stack-size", error);
    if (words->memory && !take_allocation_interval(words->memory, options, error))
        return blame("--memory", error);
    options->interval = round(SECOND / MAX(rate, 0.5));
    options->stack_size = MIN(stack_size, UINT32_MAX);
    if (words->stack_size)
        options->runtime_stack_size = options->stack_size;
    return take_time("-d", words->duration, false, &options->duration, error) &&
           take_time("--delay", words->delay, true, &options->delay, error) &&
           take_time("--last", words->last, false, &options->last, error);
}

static bool take_series(struct words *words, struct recorder_options *options, GError **error)
{
    uint64_t keep = 0;
    if (words->keep && !g_ascii_string_to_unsigned(words->keep, 10, 1, INT32_MAX, &keep, NULL))
        return fail(error, "--keep: '%s' is not a number of files (try 10)", words->keep);
    for (char **text = words->save_on; text && *text; text++) {
        struct trigger trigger;
        if (!trigger_parse(*text, &trigger, error))
            return blame("--save-on", error);
        g_array_append_val(words->triggers, trigger);
    }
    if (options->on_save && !*options->on_save)
        return fail(error, "--on-save needs a command");
    options->keep = keep;
    options->triggers = (void *)words->triggers->data;
    options->trigger_count = words->triggers->len;
    if (!take_time("--every", words->every, false, &options->every, error))
        return false;

    /* Each of several files needs a name of its own. */
    if (!words->output)
        words->output =
            g_strdup(options->format == FORMAT_PPROF ? "profile.pb.gz" : DEFAULT_OUTPUT);
    if ((options->every || options->trigger_count || keep) && !pattern_has(words->output, 't') &&
        output_is_plain_file(words->output)) {
        g_autofree char *plain = words->output;
        words->output = pattern_with(plain, 'n');
    }
    options->output = words->output;
    return true;
}

static bool take_options(struct words *words, char **command, struct recorder_options *options,
                         GError **error)
{
    if (words->engine && !engine_parse(words->engine, &options->engine, error))
        return blame("--engine", error);
    if (words->format && !profile_format_parse(words->format, &options->format, error))
        return blame("--format", error);
    return take_amounts(words, options, error) && take_series(words, options, error) &&
           take_target(words, command, options, error);
}

/* The command has dumped its own core, if any was due. */
static int end_as(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    return 128 + number;
}

int command_record(int argc, char **argv)
{
    /* They last as long as the process. */
    static struct words words;
    static struct recorder_options options;
    words = (struct words){.ids = g_array_new(true, false, sizeof(int32_t)),
                           .triggers = array_of(struct trigger)};
    options = recorder_default_options();
    if (!read_words(&words, &options, &argc, &argv))
        return EXIT_OWN_FAILURE;
    argv[argc] = NULL;

    g_autoptr(GError) error = NULL;
    if (take_options(&words, argv + 1, &options, &error))
        return end_as(recorder_run(&options));
    say("%s", error->message);
    return EXIT_OWN_FAILURE;
}

int command_see_command_out(G_GNUC_UNUSED int argc, char **argv)
{
    return end_as(recorder_see_command_out(argv + 1));
}
