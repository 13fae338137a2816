#include "common/secrets/spotter.h"

#include <string.h>

#include "common/secrets/names.h"

#define BLANKS " \t\r\n"
#define SHELL_ENDS ";&|<>)`"
#define SHORTEST_USER_TOKEN 20

struct scan {
    GArray *spots;
    bool is_command;
    const char *argument; /* or the whole text, if it is no command */
    bool has_shell;       /* the command has named one */
    bool is_script;       /* the argument is for a shell, as after -c */
    struct word quoted;   /* the string that the scan is in or has last left, without its quotes */
    struct word previous; /* the word before this one */
    uint64_t options;     /* of the programs that the command has named so far */
    bool sets;            /* it has said "set" or "config", so a name may come before its value */
    bool has_pending;     /* the next argument is the value of an option */
    char pending_after_user;
    bool is_pending_certain;
};

static bool is_quote(char character)
{
    return character == '\'' || character == '"';
}

static bool is_among(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool is_of_name(char character)
{
    return g_ascii_isalnum(character) || character == '_' || character == '.' || character == '-';
}

/* Returns where to go on. */
static const char *hide(struct scan *scan, const char *start, const char *end, bool is_certain)
{
    if (start < end)
        g_array_append_vals(scan->spots, &(struct spot){start, end, is_certain}, 1);
    return MAX(start, end);
}

/* Returns the quote that closes the one at `at`, or the end of the text. */
static const char *closing_quote(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote)
        at += 1 + (quote == '"' && *at == '\\' && at[1]);
    return at;
}

/* Returns the end of the string that starts at `at`, quotes and all, or NULL if none does. */
static const char *end_of_string(const char *at)
{
    if (*at == '\\' && is_quote(at[1])) { /* within another */
        const char *end = strstr(at + 2, (char[]){'\\', at[1], '\0'});
        return end ? end + 2 : at + strlen(at);
    }
    const char *end = is_quote(*at) ? closing_quote(at) : NULL;
    return end && *end ? end + 1 : end;
}

/* The text around `at` that the program gets in one piece. Its start is NULL if there is none. */
static struct word piece_around(const struct scan *scan, const char *at)
{
    if (at < scan->quoted.end)
        return scan->quoted;
    bool is_piece = scan->is_command && !scan->is_script;
    return (struct word){is_piece ? scan->argument : NULL, at + strlen(at)};
}

/* A word of a shell. Where that is not known, a sign ends it only if a blank follows. */
static const char *end_of_word(const struct scan *scan, const char *at)
{
    const char *limit = piece_around(scan, at).end;
    if (!scan->is_script && end_of_string(at))
        return end_of_string(at);
    while (at < limit && !is_among(*at, BLANKS) &&
           !(is_among(*at, SHELL_ENDS) && (scan->is_script || !at[1] || is_among(at[1], BLANKS))))
        at = end_of_string(at) ?: at + 1 + (*at == '\\' && at[1]);
    return at;
}

/* What stands before the name shows what kind of list it is in, if any. */
static const char *end_of_value(const struct scan *scan, const char *name, const char *value)
{
    const char *string_end = end_of_string(value);
    if (string_end && is_among(*string_end, BLANKS ";,)"))
        return string_end;
    struct word piece = piece_around(scan, value);
    if (name < piece.start) /* it has quotes of its own */
        piece.start = NULL;
    char before = name > scan->argument ? name[-1] : '\0';
    bool is_listed = is_among(before, "?&;,/") && !string_end;
    bool leads = piece.start && piece.start + strcspn(piece.start, BLANKS "{(") >= name;
    const char *end =
        leads || (piece.start && before == ';') ? piece.end : end_of_word(scan, value);
    const char *separator = is_listed ? strchrnul(value, before == '?' ? '&' : before) : end;
    return MIN(end, separator);
}

/* Past the user's name, if the value has one. Not what is evidently the next option. */
static const char *hide_option_value(struct scan *scan, const char *start, const char *end,
                                     char after_user, bool is_certain)
{
    const char *sign = after_user ? memchr(start, after_user, end - start) : NULL;
    bool is_option = *start == '-' && (start[1] == '-' || end - start <= 2);
    if (is_option || (after_user && !sign))
        return start;
    bool is_cut_string = sign && is_quote(*start) && end[-1] == *start && sign < end - 1;
    hide(scan, sign ? sign + 1 : start, end - is_cut_string, is_certain);
    return end;
}

/* The value is the next word, or the next argument. */
static const char *hide_next(struct scan *scan, const char *at, char after_user, bool is_certain)
{
    scan->has_pending = !*at;
    scan->pending_after_user = after_user;
    scan->is_pending_certain = is_certain;
    const char *value = at + strspn(at, " \t");
    return value > at
               ? hide_option_value(scan, value, end_of_word(scan, value), after_user, is_certain)
               : at;
}

/* `at` is just past "://", or past what a path has left of it. A password may hold any sign. */
static const char *spot_in_url(struct scan *scan, const char *at)
{
    const char *last_at = memrchr(at, '@', strcspn(at, BLANKS "'\""));
    const char *colon = at + strcspn(at, ":/"), *first_at = at + strcspn(at, ":/@");
    size_t digits = *colon == ':' ? strspn(colon + 1, G_CSET_DIGITS) : 0;
    bool is_port = digits && is_among(colon[1 + digits], "/?");
    if (last_at && *first_at == '@' && first_at - at >= SHORTEST_USER_TOKEN)
        return hide(scan, at, first_at, true);
    if (!last_at || last_at < colon || *colon != ':' || is_port)
        return at;
    /* An @ further on may belong to the password, or to the path. */
    const char *next_at = strchr(colon, '@');
    const char *end = memrchr(next_at, '@', MIN(strcspn(next_at, "/?"), last_at + 1U - next_at));
    hide(scan, colon + 1, end, true);
    return hide(scan, colon + 1, last_at, true);
}

/* Forms that show themselves. Returns NULL if the word starts none. */
static const char *spot_by_form(struct scan *scan, struct word word)
{
    const char *at = word.end;
    if (is_issued_token(word))
        return hide(scan, word.start, word.end, true);
    if (*at == ' ' && word_matches(word, "PRIVATE") && g_str_has_prefix(at, " KEY-----")) {
        at += strlen(" KEY-----");
        return hide(scan, at, strstr(at, "-----END") ?: at + strlen(at), false);
    }
    if (*at == '/' && word_matches(word, "hooks.slack.com"))
        return hide(scan, at + 1, at + strcspn(at, BLANKS "'\""), true);
    if (*at != ':')
        return NULL;
    if (at[1] == '/')
        return at[2] == '/' || word.start > scan->argument
                   ? spot_in_url(scan, at + 2 + (at[2] == '/'))
                   : NULL;
    /* The whole content of a module or a file. */
    const char *comma = at + strcspn(at, "," BLANKS);
    if (word_matches(word, "data") && *comma == ',' && memchr(at, '/', comma - at))
        return hide(scan, comma + 1, scan->is_script ? end_of_word(scan, comma) : at + strlen(at),
                    false);
    const char *host = memrchr(at, '@', strcspn(at, "(" BLANKS)); /* as Go's MySQL driver has it */
    if (host && (g_str_has_prefix(host, "@tcp(") || g_str_has_prefix(host, "@unix(")))
        return hide(scan, at + 1, host, true);
    return NULL;
}

/* NAME=VALUE, a header, or a field of JSON, YAML, XML or a program. Returns NULL if it is none. */
static const char *spot_after_name(struct scan *scan, struct word name)
{
    if (*name.end == '/' || !*name.end) /* the usual case, in paths */
        return NULL;
    const char *closed = name.end + strspn(name.end, "\\\"']");
    const char *sign = closed + strspn(closed, " ");
    bool is_encoded = *name.end == '%' && g_ascii_strncasecmp(name.end, "%3D", 3) == 0;
    bool is_tag = *name.end == '>' && name.start > scan->argument && name.start[-1] == '<';
    bool is_assigned = (*sign == '=' || *sign == ':') && sign[1] != *sign;
    enum secrecy secrecy = is_assigned || is_encoded || is_tag ? secrecy_of_name(name) : NO_SECRET;
    if (!secrecy)
        return NULL;
    bool is_certain = secrecy != MAYBE_SECRET || word_matches(name, "*_KEY");
    if (is_tag)
        return hide(scan, name.end + 1, strchrnul(name.end, '<'), is_certain);
    if (is_encoded) {
        const char *end = name.end + strcspn(name.end, "&'\"" BLANKS);
        return hide(scan, name.end + 3, MIN(end, strstr(name.end, "%26") ?: end), is_certain);
    }
    if (*name.end == '=' && name.end[1] != '>') {
        const char *value = name.end + 1;
        bool is_directory =
            is_among(*value, "/$") && g_ascii_strncasecmp(name.end - 3, "pwd", 3) == 0;
        return is_directory ? NULL
                            : hide(scan, value, end_of_value(scan, name.start, value), is_certain);
    }
    const char *after = sign + 1 + (sign[1] == '>'), *value = after + strspn(after, " \t");
    if (end_of_string(value) && value != scan->quoted.end)
        return hide(scan, value, end_of_string(value), is_certain);
    if (*sign != ':' || sign > closed)
        return NULL;
    struct word piece = piece_around(scan, value);
    if (secrecy == SECRET_HEADER && (value > after || scan->is_command)) {
        const char *line_end =
            value + strcspn(value, piece.start || !scan->is_script ? "\r\n" : "\n;|");
        return hide(scan, value, MIN(line_end, piece.end), true);
    }
    if (closed > name.end) /* JSON's numbers and words, and the starts of its objects */
        return hide(scan, value, value + strcspn(value, ",{}[]" BLANKS), is_certain);
    /* Without a blank it may be a host and its port, or in a name a function and its file. */
    if (value == after && !scan->is_command)
        return NULL;
    return hide(scan, value, end_of_value(scan, name.start, value),
                is_certain && (value > after || word_matches(name, "pass")));
}

static bool is_whole_word(const struct scan *scan, struct word word)
{
    return (!*word.end || is_among(*word.end, BLANKS "'\"")) &&
           (word.start == scan->argument || is_among(word.start[-1], BLANKS "'\"(`" SHELL_ENDS));
}

/* Whether it may be the last part of a program's path. */
static bool may_be_program(const struct scan *scan, struct word word)
{
    const char *start = word.start;
    while (start > scan->argument && (is_of_name(start[-1]) || start[-1] == '/'))
        start--;
    return *start != '-' && !memchr(word.start, '.', word.end - word.start) &&
           is_whole_word(scan, (struct word){start, word.end});
}

/* An option and its value, or a setting and its value. */
static const char *spot_in_command(struct scan *scan, struct word word)
{
    const char *value;
    const struct secret_option *option = option_in_word(scan->options, word, &value);
    if (option && (!*value || is_among(*value, BLANKS)))
        return option->places & DETACHED ? hide_next(scan, value, option->after_user, true) : value;
    if (option && (option->places & ATTACHED || *value == '=')) {
        value += *value == '=' && option->option[1] == '-';
        value = hide_option_value(scan, value, end_of_value(scan, word.start, value),
                                  option->after_user, true);
        return MAX(word.end, value);
    }
    bool is_last_part = !*word.end || is_among(*word.end, BLANKS);
    if (*word.start == '-' ? is_whole_word(scan, word) : scan->sets && is_last_part) {
        enum secrecy secrecy = secrecy_of_name(word);
        if (*word.start == '-' ? secrecy : secrecy == SECRET)
            return hide_next(scan, word.end, 0, secrecy != MAYBE_SECRET);
    }
    if (may_be_program(scan, word)) {
        scan->options |= options_of_program(word);
        scan->has_shell |= word_matches(word, "*sh") || word_matches(word, "su") ||
                           word_matches(word, "runuser") || word_matches(word, "flock");
        scan->sets |= word_matches(word, "set") || word_matches(word, "SET") ||
                      word_matches(word, "config") || word_matches(word, "setenv");
    }
    return word.end;
}

/* "Bearer VALUE", and SQL's ways to give a password. Returns NULL if it is neither. */
static const char *spot_after_keyword(struct scan *scan, struct word word)
{
    if (*word.end != ' ')
        return NULL;
    if (word_matches(word, "Bearer"))
        return hide_next(scan, word.end, 0, true);
    bool is_sql = word_matches(word, "PASSWORD") ||
                  (word_matches(word, "password") && word_matches(scan->previous, "with")) ||
                  (word_matches(word, "BY") && word_matches(scan->previous, "IDENTIFIED")) ||
                  (word_matches(word, "by") && word_matches(scan->previous, "identified"));
    const char *end = is_sql ? end_of_string(word.end + 1) : NULL;
    return end ? hide(scan, word.end + 1, end, true) : NULL;
}

static const char *pass_sign(struct scan *scan, const char *at)
{
    bool is_quoted = at <= scan->quoted.end;
    if (is_quote(*at) && !is_quoted && *closing_quote(at))
        scan->quoted = (struct word){at + 1, closing_quote(at)};
    if (scan->is_script && !is_quoted && is_among(*at, ";|&\n"))
        scan->options = scan->sets = 0;
    bool is_escape = *at == '%' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2]);
    return at + (is_escape ? 3 : 1);
}

static void scan_argument(struct scan *scan, const char *at)
{
    scan->argument = at;
    scan->quoted = (struct word){0};
    scan->previous = (struct word){at, at};
    if (scan->has_pending)
        at = hide_option_value(scan, at, at + strlen(at), scan->pending_after_user,
                               scan->is_pending_certain);
    scan->has_pending = false;
    while (*at) {
        struct word word = {at, at};
        while (is_of_name(*word.end))
            word.end++;
        if (word.end == at) {
            at = pass_sign(scan, at);
            continue;
        }
        at = spot_by_form(scan, word)
                 ?: spot_after_name(scan, word)
                 ?: spot_after_keyword(scan, word)
                 ?: scan->is_command ? spot_in_command(scan, word)
                                     : word.end;
        scan->previous = word;
    }
}

void spot_secrets(const char *text, size_t size, bool is_command, GArray *spots)
{
    struct scan scan = {spots, is_command};
    for (const char *at = text; at < text + size; at += strlen(at) + 1) {
        scan_argument(&scan, at);
        scan.is_script =
            scan.has_shell && at[0] == '-' && at[1] != '-' && g_str_has_suffix(at, "c");
    }
}
