#include "read/profile/labels.h"

#include <string.h>

#include "read/profile/origin.h"

#define LONGEST_DETAIL 40

static bool is_among(const char *word, const char *spaced_list)
{
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);
    return *word && strstr(spaced_list, spaced);
}

static bool is_source(const char *word)
{
    const char *dot = strrchr(word, '.');
    return *word != '-' && dot && dot != word && !strchr(word, ' ') &&
           is_among(dot + 1,
                    " c cc cpp cxx C m mm cu f f90 F90 adb d go rs zig swift hs ml java kt "
                    "scala jar py js mjs ts rb pl php lua sh sql tex proto ");
}

static const char *value_of(char **words, const char *option)
{
    for (; *words; words++) {
        if (g_str_equal(*words, option))
            return words[1];
        if (g_str_has_prefix(*words, option) && (*words)[strlen(option)] == '=')
            return *words + strlen(option) + 1;
    }
    return NULL;
}

static const char *find_source(char **words)
{
    for (char **word = words + 1; *word; word++) {
        if (is_source(*word) && !is_among(word[-1], " -o -include -MT -MF -cp -classpath "))
            return *word;
    }
    return NULL;
}

/* One that looks like a file, or else the first. What follows a long option may be its value. */
static const char *find_operand(char **words)
{
    const char *first = NULL;
    for (words++; *words; words++) {
        if (**words == '-' || (g_str_has_prefix(words[-1], "--") && !strchr(words[-1], '=')))
            continue;
        if (strpbrk(*words, "./"))
            return *words;
        first = first ?: *words;
    }
    return first;
}

/* The word of a command line that says most, and the option to show before it. */
static const char *telling_word(char **words, const char **option)
{
    const char *word = value_of(words, "--crate-name") ?: value_of(words, "--type");
    *option = "";
    if (word || (word = find_source(words)))
        return word;
    if ((word = value_of(words, "-o"))) {
        *option = "-o ";
        return word;
    }
    if ((word = value_of(words, "-c")) && strchr(word, ' ')) {
        *option = "-c ";
        return word;
    }
    return find_operand(words);
}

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
static bool set_title(struct process_label *label, char **words, char *program)
{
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
    g_free(label->kind);
    label->kind = g_strdup_printf("%s: %.*s", program, (int)(end - label->detail), label->detail);
    return true;
}

/* `paths` holds a path for each file name, or "" if several have that name. */
static void note_path(GHashTable *paths, const char *word)
{
    const char *name = last_components(word, 1), *known = g_hash_table_lookup(paths, name);
    bool is_shared = known && !g_str_equal(known, last_components(word, 2));
    g_hash_table_insert(paths, (char *)name, (char *)(is_shared ? "" : last_components(word, 2)));
}

static struct process_label label_of(const struct profile_process *process, char **words,
                                     GHashTable *paths)
{
    g_autofree char *program = process_untagged_name(process);
    const char *tag = process->name + strlen(program);
    struct process_label label = {g_strdup(program)};
    bool is_title = words && set_title(&label, words, program);
    const char *option, *word = words && !is_title ? telling_word(words, &option) : NULL;
    if (word && *word) {
        const char *known = g_hash_table_lookup(paths, last_components(word, 1));
        g_autofree char *part =
            shortened(strchr(word, ' ') ? word : last_components(word, *known ? 1 : 2));
        label.detail = g_strconcat(option, part, NULL);
    }
    label.text = label.detail ? g_strconcat(program, is_title ? ": " : " ", label.detail, tag, NULL)
                              : g_strdup(process->name);
    return label;
}

static void clear_label(void *label)
{
    g_free(((struct process_label *)label)->kind);
    g_free(((struct process_label *)label)->detail);
    g_free(((struct process_label *)label)->text);
}

GArray *process_labels(const struct profile *profile)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(const struct profile_process, process, profile->processes) {
        char **words = NULL;
        const char *option, *word = NULL;
        if (process->command && g_shell_parse_argv(process->command, NULL, &words, NULL))
            word = telling_word(words, &option);
        if (word)
            note_path(paths, word);
        g_ptr_array_add(commands, words);
    }
    GArray *labels = array_of(struct process_label);
    g_array_set_clear_func(labels, clear_label);
    for (uint32_t i = 0; i < commands->len; i++) {
        struct process_label label =
            label_of(profile_process_at(profile, i), commands->pdata[i], paths);
        g_array_append_val(labels, label);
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
