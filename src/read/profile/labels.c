#include "read/profile/labels.h"

#include <string.h>

#include "common/base/text.h"
#include "read/profile/origin.h"

#define LONGEST_DETAIL 40
#define DEEPEST_PATH 8

static char *shortened(const char *text)
{
    g_autofree char *line = g_strstrip(g_strndup(text, strcspn(text, "\n")));
    if (g_utf8_strlen(line, -1) <= LONGEST_DETAIL)
        return g_steal_pointer(&line);
    *g_utf8_offset_to_pointer(line, LONGEST_DETAIL - 1) = '\0';
    return g_strconcat(line, "…", NULL);
}

static const char *last_components(const char *path, int count)
{
    const char *start = path + strlen(path);
    while (start > path && (start[-1] != '/' || !*start || --count))
        start--;
    return start;
}

/* A server that sets its title writes its name, a colon and its role. */
static bool set_title(struct process_label *label, char **words, char *program, const char *tag)
{
    if (!strchr(words[0], ':'))
        return false;
    g_autofree char *title = g_strjoinv(" ", words);
    const char *colon = strstr(title, ": ");
    if (!colon || memchr(title, ' ', colon - title) || !g_str_has_prefix(title, program))
        return false;
    /* Some write the title into their short name too. */
    program[strcspn(program, ":")] = '\0';
    label->detail = shortened(colon + 2);
    /* Past two words, titles give the peer or the state of the moment. */
    const char *end = strchrnul(label->detail, ' ');
    end = *end ? strchrnul(end + 1, ' ') : end;
    label->kind = g_strdup_printf("%s: %.*s", program, (int)(end - label->detail), label->detail);
    label->text = g_strconcat(program, ": ", label->detail, tag, NULL);
    return true;
}

char *subject_detail(const struct subject *subject, unsigned depth)
{
    if (!subject->word)
        return NULL;
    const char *word = subject->is_path ? last_components(subject->word, depth) : subject->word;
    /* The end of a path or a package says most. */
    long excess = strpbrk(word, " \n") ? 0 : g_utf8_strlen(word, -1) - LONGEST_DETAIL;
    g_autofree char *part = excess > 0
                                ? g_strconcat("…", g_utf8_offset_to_pointer(word, excess + 1), NULL)
                                : shortened(word);
    g_autofree char *option = subject->option ? shortened(subject->option) : NULL;
    return g_strconcat(option ?: "", option ? " " : "", part, subject->note ? " " : NULL,
                       subject->note, NULL);
}

const char *subject_file(const struct subject *subject)
{
    return subject->is_path ? last_components(subject->word, 1) : NULL;
}

/* By the name of a file: how many components tell apart all the paths that end in it. */
static GHashTable *find_depths(const GArray *labels)
{
    GHashTable *depths = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_open = true;
    for (unsigned depth = 1; is_open && depth < DEEPEST_PATH; depth++) {
        g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal); /* by their ends */
        is_open = false;
        FOR_EACH(const struct process_label, label, labels) {
            const char *file = subject_file(&label->subject), *path = label->subject.word;
            if (!file || GPOINTER_TO_UINT(g_hash_table_lookup(depths, file)) + 1 < depth)
                continue;
            const char *end = last_components(path, depth);
            const char *other = g_hash_table_lookup(paths, end);
            /* A path that ends in another may well be the same file. */
            if (!other || g_str_has_suffix(path, other)) {
                g_hash_table_insert(paths, (char *)end, (char *)path);
            } else if (!g_str_has_suffix(other, path)) {
                g_hash_table_insert(depths, (char *)file, GUINT_TO_POINTER(depth));
                is_open = true;
            }
        }
    }
    return depths;
}

static struct process_label read_command(const struct profile_process *process)
{
    struct process_label label = {0};
    g_autofree char *program = process_untagged_name(process);
    g_autofree char *line = g_strdup(process->command ?: "");
    g_autoptr(GPtrArray) list = text_split_in_place(line);
    char **words = (char **)list->pdata;
    if (!words[0])
        label.subject.program = g_steal_pointer(&program);
    else if (!set_title(&label, words, program, process->name + strlen(program)))
        label.subject = subject_of(program, words);
    return label;
}

static void clear_label(void *row)
{
    struct process_label *label = row;
    g_free(label->kind);
    g_free(label->detail);
    g_free(label->text);
    subject_clear(&label->subject);
}

enum command_role process_role(const struct profile_process *process)
{
    struct process_label label = read_command(process);
    enum command_role role = label.subject.role;
    clear_label(&label);
    return role;
}

GArray *process_labels(const struct profile *profile)
{
    GArray *labels = array_of(struct process_label);
    g_array_set_clear_func(labels, clear_label);
    FOR_EACH(const struct profile_process, process, profile->processes) {
        struct process_label label = read_command(process);
        g_array_append_val(labels, label);
    }
    g_autoptr(GHashTable) depths = find_depths(labels);
    for (uint32_t i = 0; i < labels->len; i++) {
        struct process_label *label = label_at(labels, i);
        if (label->text)
            continue;
        const struct profile_process *process = profile_process_at(profile, i);
        g_autofree char *name = process_untagged_name(process);
        const char *file = subject_file(&label->subject);
        label->depth = 1 + (file ? GPOINTER_TO_UINT(g_hash_table_lookup(depths, file)) : 0);
        label->kind = g_strdup(label->subject.program);
        label->detail = subject_detail(&label->subject, label->depth);
        label->text = g_strconcat(label->kind, label->detail ? " " : "", label->detail ?: "",
                                  (process->name ?: "") + strlen(name), NULL);
    }
    return labels;
}

char *thread_kind(const struct profile_thread *thread)
{
    size_t stem = strlen(thread->name);
    while (stem && g_ascii_isdigit(thread->name[stem - 1]))
        stem--;
    return g_strdup_printf("%.*s*", (int)stem, thread->name);
}

char *thread_label(const struct profile *profile, const GArray *labels,
                   const struct profile_thread *thread)
{
    const struct process_label *label = label_at(labels, thread->process);
    if (is_true_main_thread(profile, thread))
        return g_strdup(label->text);
    return g_str_equal(thread->name, label->kind)
               ? g_strdup_printf("%s · thread %d", label->kind, thread->tid)
               : g_strdup_printf("%s · %s", label->kind, thread->name);
}
