#include "record/history/secrets.h"

#include <stdbool.h>
#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-"
#define BLANKS " \t\r\n"
#define WORD_ENDS BLANKS ";&|<>)`"
#define SHORTEST_TOKEN 20

/* In lower case, with each dash and dot as an underscore. */
static const char *const secret_names[] = {"*pass",        "*password*",
                                           "*passwd*",     "*passphrase*",
                                           "*_pwd",        "__pwd",
                                           "*secret*",     "*token",
                                           "*apikey",      "*api_key",
                                           "*_auth",       "auth",
                                           "*credential",  "*credentials",
                                           "*cookie",      "*access_key",
                                           "*private_key", "*authorization",
                                           "*bearer",      "sig",
                                           "*_signature",  NULL};
static const char *const harmless_names[] = {
    "*bypass", "*compass", "*askpass", "_f*_pass", "__no_*", "*_file", "*_path", "*_dir", "*_fd",
    "*_stdin", "*_env",    "*_name",   "*_id",     "*_url",  "*_c",    "*_o",    NULL};

/* Issuers start their tokens like this, so that they can be found. */
static const char *const token_starts[] = {"ghp_*",        "gho_*",    "ghs_*",  "ghu_*",
                                           "github_pat_*", "glpat-*",  "xox?-*", "sk-*",
                                           "sk_live_*",    "eyJ*.*.*", NULL};

/* Short options mean something else in every program. */
static const struct secret_option {
    const char *program, *option;
    bool is_attached;  /* the value follows without a space, or not at all */
    bool follows_user; /* as in USER:PASSWORD */
} secret_options[] = {
    {"mysql*", "-p", true},
    {"mariadb*", "-p", true},
    {"sshpass", "-p"},
    {"redis-cli", "-a"},
    {"login", "-p"},
    {"mongo*", "-p"},
    {"curl", "-u", false, true},
    {"curl", "--user", false, true},
    {"ldap*", "-w"},
};

struct scan {
    GString *masked;
    const char *argument, *copied; /* up to here, the argument is in `masked` */
    bool is_script;
    unsigned programs; /* a bit for each of secret_options whose program has been named */
    struct secret_option pending; /* `option` is set if the next argument is its value */
};

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && !g_pattern_match_simple(*patterns, text))
        patterns++;
    return *patterns;
}

static bool is_secret_name(const char *name)
{
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(name, -1), "-.", '_');
    return (matches_any(secret_names, plain) || g_str_has_suffix(name, "_KEY")) &&
           !matches_any(harmless_names, plain);
}

static const char *hide(struct scan *scan, const char *start, const char *end)
{
    if (start < end) {
        g_string_append_len(scan->masked, scan->copied, start - scan->copied);
        g_string_append(scan->masked, SECRET_MASK);
        scan->copied = end;
    }
    return end;
}

static bool is_quote(char character)
{
    return character == '\'' || character == '"';
}

/* Returns the quote that closes the one at `at`, or the end of the text. */
static const char *closing_quote(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote)
        at += 1 + (quote == '"' && *at == '\\' && at[1]);
    return at;
}

/* A quote within an unquoted word is taken for the end of the string that the word is in. */
static const char *end_of_word(const char *at)
{
    if (*at == '\\' && is_quote(at[1])) {
        const char *end = strstr(at + 2, (char[]){'\\', at[1], '\0'});
        return end ? end + 2 : at + strlen(at);
    }
    for (bool is_quoted = is_quote(*at); *at && !strchr(WORD_ENDS, *at); at += *at != '\0') {
        if (is_quote(*at) && !is_quoted && (!at[1] || strchr(WORD_ENDS, at[1])))
            break;
        if (is_quote(*at))
            at = closing_quote(at);
        else if (*at == '\\' && at[1])
            at++;
    }
    return at;
}

/* `start` is that of the name, which may open an argument or a quoted string that it shares. */
static const char *end_of_value(const struct scan *scan, const char *start, const char *value)
{
    if (start == scan->argument && !scan->is_script)
        return value + strlen(value);
    if (start > scan->argument && is_quote(start[-1]) && closing_quote(start - 1) > value)
        return closing_quote(start - 1);
    return end_of_word(value);
}

static const char *hide_value(struct scan *scan, const struct secret_option *option,
                              const char *start, const char *end)
{
    const char *colon = memchr(start, ':', end - start);
    bool is_option = *start == '-' && (start[1] == '-' || end - start <= 2);
    if (is_option || (option->follows_user && !colon))
        return start;
    return hide(scan, option->follows_user ? colon + 1 : start, end);
}

/* `at` is just past the "://". */
static const char *mask_url(struct scan *scan, const char *at)
{
    const char *last_at = memrchr(at, '@', strcspn(at, BLANKS "'\""));
    const char *end_of_user = at + strcspn(at, ":/@");
    if (last_at && *end_of_user == '@' && end_of_user - at >= SHORTEST_TOKEN)
        return hide(scan, at, end_of_user);
    size_t digits = *end_of_user == ':' ? strspn(end_of_user + 1, G_CSET_DIGITS) : 0;
    bool is_port = digits && end_of_user[1 + digits] == '/';
    return last_at > end_of_user && *end_of_user == ':' && !is_port
               ? hide(scan, end_of_user + 1, last_at)
               : at;
}

static struct secret_option option_named(struct scan *scan, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(secret_options); i++) {
        const struct secret_option *known = &secret_options[i];
        scan->programs |= g_pattern_match_simple(known->program, name) << i;
        if (scan->programs >> i & 1 && (known->is_attached ? g_str_has_prefix(name, known->option)
                                                           : g_str_equal(name, known->option)))
            return *known;
    }
    return (struct secret_option){.option = *name == '-' && is_secret_name(name) ? "" : NULL};
}

/* Looks at the name from `start` to `end`, and returns where to go on. */
static const char *mask_after_name(struct scan *scan, const char *start, const char *end)
{
    g_autofree char *name = g_strndup(start, end - start);
    struct secret_option option = option_named(scan, name);
    const char *colon = end + strspn(end, "\\\"'");
    if (end - start >= SHORTEST_TOKEN && matches_any(token_starts, name))
        return hide(scan, start, end);
    if (g_str_has_prefix(end, "://"))
        return mask_url(scan, end + strlen("://"));
    if (option.is_attached)
        return hide(scan, start + 2, end_of_value(scan, start, start + 2));
    if (*end == '=' && (option.option || is_secret_name(name)))
        return hide(scan, end + 1, end_of_value(scan, start, end + 1));
    if (*colon == ':' && colon[1] != ':' && is_secret_name(name)) { /* a header, JSON or YAML */
        const char *value = colon + 1 + strspn(colon + 1, " \t");
        const char *last = is_quote(*value) && *closing_quote(value)
                               ? closing_quote(value) + 1
                               : end_of_value(scan, start, value);
        bool has_scheme = *last == ' ' && g_str_has_suffix(name, "uthorization");
        return hide(scan, value, has_scheme ? end_of_word(last + 1) : last);
    }
    if (option.option && !*end)
        scan->pending = option;
    const char *value = end + strspn(end, BLANKS);
    if ((option.option || g_str_equal(name, "Bearer")) && value > end)
        return hide_value(scan, &option, value, end_of_word(value));
    return end;
}

static void mask_argument(struct scan *scan, const char *argument)
{
    const char *at = scan->argument = scan->copied = argument;
    if (scan->pending.option)
        at = hide_value(scan, &scan->pending, at, at + strlen(at));
    scan->pending.option = NULL;
    while (*(at += strcspn(at, NAME_CHARACTERS)))
        at = mask_after_name(scan, at, at + strspn(at, NAME_CHARACTERS));
    g_string_append_len(scan->masked, scan->copied, strlen(scan->copied) + 1);
    scan->is_script = g_pattern_match_simple("-*c", argument) && argument[1] != '-';
}

GString *secrets_mask(const char *arguments, size_t size)
{
    struct scan scan = {g_string_sized_new(size)};
    for (size_t at = 0; at < size; at += strlen(arguments + at) + 1)
        mask_argument(&scan, arguments + at);
    return scan.masked;
}
