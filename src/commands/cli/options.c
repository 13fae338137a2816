#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands/cli/commands.h"
#include "common/base/error.h"
#include "common/base/text.h"

int refusal_status = EXIT_USAGE;

void refuse(const char *format, ...)
{
    say("%s", FORMATTED(format));
    fflush(stdout);
    _exit(refusal_status);
}

unsigned whole_number(const char *option, const char *text, unsigned least, unsigned most,
                      const char *what)
{
    guint64 number = 0;
    g_autofree char *digits = text ? g_strstrip(g_strdup(text)) : NULL;
    if (text && !g_ascii_string_to_unsigned(digits, 10, least, most, &number, NULL))
        refuse("%s%s'%s' is not %s", option, *option ? ": " : "", text, what);
    return number;
}

/* NULL unless the word is an option that takes a value. */
static const GOptionEntry *valued_option(const GOptionEntry *entries, const char *word)
{
    for (const GOptionEntry *entry = entries; *word == '-' && entry->long_name; entry++) {
        if (word[1] == '-' ? g_str_equal(word + 2, entry->long_name)
                           : word[1] && word[1] == entry->short_name)
            return entry->arg != G_OPTION_ARG_NONE ? entry : NULL;
    }
    return NULL;
}

/*
 * GLib does not know "-F99", so it gets "-F", "99". The new list lasts as long as the process.
 * An optional value has to follow "=", and is empty if it does not.
 */
static void detach_values(const GOptionEntry *entries, bool stop_at_operand, int *argc,
                          char ***argv)
{
    static GPtrArray *words;
    words = g_ptr_array_new();
    char **at = *argv;
    for (g_ptr_array_add(words, *at++);
         *at && strcmp(*at, "--") != 0 && (**at == '-' || !stop_at_operand);) {
        char *word = *at++;
        const GOptionEntry *option = valued_option(entries, word);
        if (option && option->flags & G_OPTION_FLAG_OPTIONAL_ARG) {
            g_ptr_array_add(words, word);
            g_ptr_array_add(words, (char *)"");
            continue;
        }
        bool has_value = option;
        bool is_attached = has_value && word[1] != '-' && word[2];
        if (has_value && !is_attached && *at && g_str_has_prefix(*at, "--"))
            refuse("%s needs a value (see '%s --help')", word, g_get_prgname());
        g_ptr_array_add(words,
                        is_attached ? (char *)g_intern_string((char[]){'-', word[1], '\0'}) : word);
        if (is_attached || (has_value && *at))
            g_ptr_array_add(words, is_attached ? word + 2 : *at++);
    }
    while (*at)
        g_ptr_array_add(words, *at++);
    *argc = words->len;
    g_ptr_array_add(words, NULL);
    *argv = (char **)words->pdata;
}

void parse_options(const struct command_help *help, const GOptionEntry *entries,
                   bool stop_at_operand, int *argc, char ***argv)
{
    g_autofree char *program = g_strconcat("setae ", (*argv)[0], NULL);
    g_set_prgname(program);

    g_autoptr(GOptionContext) context = g_option_context_new(help->operands);
    g_option_context_set_summary(context, help->summary);
    g_option_context_set_description(context, help->examples);
    g_option_context_set_strict_posix(context, stop_at_operand);
    g_autoptr(GArray) plain = g_array_new(true, true, sizeof *entries);
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        GOptionEntry copy = *entry;
        copy.flags &= ~G_OPTION_FLAG_OPTIONAL_ARG;
        g_array_append_val(plain, copy);
    }
    g_option_context_add_main_entries(context, (void *)plain->data, NULL);

    detach_values(entries, stop_at_operand, argc, argv);
    GError *error = NULL;
    if (!g_option_context_parse(context, argc, argv, &error))
        refuse("%s (see '%s --help')", error->message, program);
    /* GLib leaves the "--" in place when an operand starts with a dash. */
    if (*argc > 1 && strcmp((*argv)[1], "--") == 0) {
        memmove(*argv + 1, *argv + 2, (*argc - 1) * sizeof **argv);
        --*argc;
    }
}
