#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "commands/cli/commands.h"
#include "commands/recorder/file_name.h"
#include "commands/recorder/recorder.h"
#include "common/base/clock.h"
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

static void read_words(struct words *words, struct recorder_options *options, int *argc,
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
    parse_options(&help, entries, true, argc, argv);
}

/* 0 for NULL. */
static uint64_t time_of(const char *option, const char *text, bool may_be_zero)
{
    uint64_t time = 0;
    OR_BLAME(option, !text || parse_time(text, SECOND, &time, &error));
    if (text && !time && !may_be_zero)
        refuse("%s'%s' is no time at all", option, text);
    return time;
}

static uint64_t size_of(const char *option, const char *text, uint64_t otherwise)
{
    OR_BLAME(option, !text || parse_size(text, &otherwise, &error));
    return otherwise;
}

/* As pgrep and pidof print them, or with commas. */
static void take_ids(const char *list, GArray *ids)
{
    g_auto(GStrv) items = g_strsplit_set(list, ", \t\r\n", -1);
    unsigned before = ids->len;
    for (char **item = items; *item; item++) {
        int32_t pid = whole_number("-p", **item ? *item : NULL, 1, INT32_MAX, "a process id");
        g_array_append_vals(ids, &pid, pid != 0);
    }
    if (ids->len == before)
        refuse("-p: '%s' is not a process id", list);
}

static void take_target(const struct words *words, char **command, struct recorder_options *options)
{
    for (char **list = words->pids; list && *list; list++)
        take_ids(*list, words->ids);
    if (words->pids && *command)
        refuse("give either a command or -p, not both");
    if (!words->pids && !*command)
        refuse("no command to record (try 'setae record -- COMMAND', or '-p PID')");
    options->pids = (const int32_t *)words->ids->data;
    options->command = *command ? command : NULL;
}

static void take_amounts(const struct words *words, struct recorder_options *options)
{
    if (words->workers)
        options->workers =
            whole_number("--workers", words->workers, 0, UINT_MAX, "a number of threads (try 4)");
    double rate = (double)SECOND / options->interval;
    OR_BLAME("-F: ", !words->rate || parse_rate(words->rate, &rate, &error));
    options->interval = round(SECOND / MAX(rate, 0.5));
    options->buffer_size = size_of("--buffer: ", words->buffer, options->buffer_size);
    uint64_t stack_size = size_of("--stack-size: ", words->stack_size, 0);
    if (words->stack_size)
        options->runtime_stack_size = options->stack_size = MIN(stack_size, UINT32_MAX);
    if (words->memory)
        options->allocation_interval = size_of("--memory: ", *words->memory ? words->memory : NULL,
                                               DEFAULT_ALLOCATION_INTERVAL);
    if (words->memory && !options->allocation_interval)
        refuse("--memory: '%s' is no size at all", words->memory);
    options->duration = time_of("-d: ", words->duration, false);
    options->delay = time_of("--delay: ", words->delay, true);
    options->last = time_of("--last: ", words->last, false);
}

static void take_series(struct words *words, struct recorder_options *options)
{
    options->keep = whole_number("--keep", words->keep, 1, INT32_MAX, "a number of files (try 10)");
    for (char **text = words->save_on; text && *text; text++) {
        struct trigger trigger;
        OR_BLAME("--save-on: ", trigger_parse(*text, &trigger, &error));
        g_array_append_val(words->triggers, trigger);
    }
    if (options->on_save && !*options->on_save)
        refuse("--on-save needs a command");
    options->triggers = (void *)words->triggers->data;
    options->trigger_count = words->triggers->len;
    options->every = time_of("--every: ", words->every, false);

    /* Each of several files needs a name of its own. */
    if (!words->output)
        words->output =
            g_strdup(options->format == FORMAT_PPROF ? "profile.pb.gz" : DEFAULT_OUTPUT);
    if ((options->every || options->trigger_count || options->keep) &&
        !pattern_has(words->output, 't') && output_is_plain_file(words->output)) {
        g_autofree char *plain = words->output;
        words->output = pattern_with(plain, 'n');
    }
    options->output = words->output;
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
    refusal_status = EXIT_OWN_FAILURE;
    read_words(&words, &options, &argc, &argv);
    argv[argc] = NULL;
    OR_BLAME("--engine: ", !words.engine || engine_parse(words.engine, &options.engine, &error));
    OR_BLAME("--format: ",
             !words.format || profile_format_parse(words.format, &options.format, &error));
    take_amounts(&words, &options);
    take_series(&words, &options);
    take_target(&words, argv + 1, &options);
    return end_as(recorder_run(&options));
}

int command_see_command_out(G_GNUC_UNUSED int argc, char **argv)
{
    return end_as(recorder_see_command_out(argv + 1));
}
