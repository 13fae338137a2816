/*
 * With --io, the recording has who read what another wrote. Otherwise command lines tell: a job's
 * output is named after -o, and a later job that names the same file reads it.
 */
#include "read/path/inputs.h"

#include <math.h>

#include "common/base/order.h"
#include "common/base/text.h"
#include "read/profile/files.h"
#include "read/profile/labels.h"

struct knowledge {
    bool names_output, has_files;
    const char *kind; /* its program; NULL for a build tool's errand, such as a progress message */
    double longest;   /* of the jobs in it */
};

struct learner {
    struct build *build;
    GHashTable *writers; /* a file's name to the latest job that wrote it, plus one */
    struct knowledge *jobs;
};

static void note_use(struct learner *learner, uint32_t reader, const char *name)
{
    uint32_t writer = GPOINTER_TO_UINT(g_hash_table_lookup(learner->writers, name)) - 1;
    struct job *job = build_job_at(learner->build, reader);
    if (writer == PROFILE_NONE || build_job_at(learner->build, writer)->end > job->start)
        return;
    g_array_append_vals(learner->build->inputs, &(struct job_input){reader, writer}, 1);
    if (build_job_at(learner->build, writer)->end >= job->ordered_at - ROUNDING_MS)
        job->waited_for_slot = false;
}

static void note_output(struct learner *learner, uint32_t job, const char *name)
{
    g_hash_table_insert(learner->writers, g_strdup(name), GUINT_TO_POINTER(job + 1));
}

static const char *file_name_of(const char *word)
{
    const char *slash = strrchr(word, '/');
    return slash ? slash + 1 : word;
}

/* NULL unless this word of a command line names what it writes. */
static const char *output_named(char **words, size_t i)
{
    const char *word = words[i], *before = i ? words[i - 1] : "";
    if (g_str_equal(before, "-o") || g_str_equal(before, "--output") || g_str_equal(before, ">") ||
        (i <= 3 && g_str_has_suffix(words[0], "ar") && g_str_has_suffix(word, ".a")))
        return file_name_of(word);
    /* rustc's outputs are called libNAME-HASH.rlib and the like. */
    return g_str_has_prefix(word, "extra-filename=") ? strchr(word, '=') + 1 : NULL;
}

static void read_command(struct learner *learner, uint32_t job, const char *command)
{
    /* Quotes are dropped, so that the words of `sh -c '...'` count too. */
    g_autofree char *line = g_strdup(command);
    for (char *quote = line; (quote = strpbrk(quote, "'\"\\"));)
        *quote = ' ';
    g_autoptr(GPtrArray) list = text_split_in_place(line);
    char **words = (char **)list->pdata;
    for (size_t i = 0; words[i]; i++) {
        const char *output = output_named(words, i), *name = file_name_of(words[i]);
        if (output) {
            note_output(learner, job, output);
            learner->jobs[job].names_output = true;
            continue;
        }
        if (*name != '-')
            note_use(learner, job, name);
        if (i && g_str_equal(words[i - 1], "--extern") && strrchr(name, '-')) {
            g_autofree char *hash = g_strndup(strrchr(name, '-'), strcspn(strrchr(name, '-'), "."));
            note_use(learner, job, hash);
        }
    }
}

static void read_files(struct learner *learner, uint32_t job, const struct profile_thread *thread)
{
    for (size_t i = 0; thread->files && i < thread->files->len; i++) {
        const struct file_row *row = &g_array_index(thread->files, struct file_total, i).sums;
        learner->jobs[job].has_files = true;
        if (row->path && row->written > 0)
            note_output(learner, job, row->path);
        else if (row->path)
            note_use(learner, job, row->path);
    }
}

/* These start their jobs in the order given, and know of no dependencies. */
static bool is_plain_dispatcher(const struct profile_process *process)
{
    return g_strcmp0(process->name, "xargs") == 0 || g_strcmp0(process->name, "parallel") == 0;
}

/* A recursive make is like the longest job in it. */
static void find_kinds(struct learner *learner, const struct profile *profile)
{
    const struct build *build = learner->build;
    for (uint32_t i = build->jobs->len; i-- > 0;) {
        const struct job *job = build_job_at(build, i);
        const struct profile_process *worker = profile_process_at(profile, job->worker);
        struct knowledge *known = &learner->jobs[i];
        if (job->takes_slot && (known->names_output || process_role(worker) != COMMAND_WRAPS))
            known->kind = worker->name ?: "";
        uint32_t outer = build->job_of[build_dispatcher_at(build, job->dispatcher)->process];
        if (outer != PROFILE_NONE && known->kind &&
            job->end - job->start > learner->jobs[outer].longest) {
            learner->jobs[outer] = *known;
            learner->jobs[outer].longest = job->end - job->start;
        }
    }
}

/* Of the jobs that had ended, the latest of one kind in a row. */
struct run {
    const char *kind;
    uint32_t start;
};

/*
 * A job that says what it writes is taken to say what it needs of its own kind, though not of
 * others, such as a generated header. Any other job may have needed all that had ended.
 */
static void bound_inputs(struct learner *learner, const struct profile *profile,
                         const struct dispatcher *dispatcher)
{
    const struct profile_process *owner = profile_process_at(profile, dispatcher->process);
    const uint32_t *order = (void *)dispatcher->by_end->data;
    size_t count = dispatcher->by_end->len;
    g_autofree struct run *runs = g_new0(struct run, count + 1); /* by how many had ended */
    for (size_t i = 0; i < count; i++) {
        const char *kind = learner->jobs[order[i]].kind;
        bool goes_on = !kind || kind == runs[i].kind;
        runs[i + 1] = goes_on ? runs[i] : (struct run){kind, runs[i].kind ? i : 0};
    }
    for (size_t i = 0; i < count; i++) {
        struct job *job = build_job_at(learner->build, order[i]);
        const struct knowledge *known = &learner->jobs[order[i]];
        size_t ended = COUNT_WHILE(k, i, build_job_at(learner->build, order[k])->end <= job->start);
        uint32_t process = profile_thread_at(profile, job->thread)->process;
        bool is_fork = profile_process_at(profile, process)->command == owner->command;
        if (is_fork || known->has_files || !known->kind || is_plain_dispatcher(owner))
            ended = 0;
        else if (known->names_output && known->kind == runs[ended].kind)
            ended = runs[ended].start;
        job->possible_inputs = ended;
    }
}

void build_find_inputs(struct build *build, const struct profile *profile)
{
    g_autoptr(GHashTable) writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree struct knowledge *jobs = g_new0(struct knowledge, build->jobs->len);
    struct learner learner = {build, writers, jobs};
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        const struct profile_process *process = profile_process_at(profile, thread->process);
        uint32_t job = build->job_of[thread->process];
        if (job == PROFILE_NONE)
            continue;
        read_files(&learner, job, thread);
        if (thread->is_main && process->command)
            read_command(&learner, job, process->command);
    }
    find_kinds(&learner, profile);
    FOR_EACH(const struct dispatcher, dispatcher, build->dispatchers)
        bound_inputs(&learner, profile, dispatcher);
}
