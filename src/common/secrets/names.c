#include "common/secrets/names.h"

#include <glib.h>
#include <string.h>

#define SHORTEST_TOKEN 20
#define LONGEST_NAME 96

/* In lower case, with each dash and dot as an underscore. */
static const char *const header_names[] = {"*authorization", "*cookie", NULL};
static const char *const secret_names[] = {
    "*pass",        "*password",   "*passwd",    "*passphrase", "*pwd",         "*secret",
    "*token",       "*apikey",     "*api_key",   "*_auth",      "auth",         "*credential",
    "*credentials", "*access_key", "*accesskey", "*accountkey", "*private_key", "*privatekey",
    "*secret_key",  "*secretkey",  "*_key_base", "*bearer",     "sig",          "*_signature",
    "*_pw",         NULL};
static const char *const doubtful_names[] = {"*password*", "*passwd*", "*passphrase*", "*secret*",
                                             NULL};
static const char *const harmless_names[] = {
    "*bypass",   "*compass", "*askpass", "*ask_pass",   "__no_*", "__disable*",
    "__enable*", "__skip_*", "__ask_*",  "__without_*", "*_file", "*_path",
    "*_dir",     "*_fd",     "*_stdin",  "*_env",       "*_name", "*_id",
    "*_url",     "*_c",      "*_o",      NULL};

static const char *const token_starts[] = {
    "ghp_*",     "gho_*",     "ghs_*",     "ghu_*",      "ghr_*",  "github_pat_*", "glpat-*",
    "glrt-*",    "xoxb-*",    "xoxp-*",    "xoxa-*",     "xoxs-*", "xapp-*",       "sk_live_*",
    "sk_test_*", "rk_live_*", "pypi-AgE*", "dckr_pat_*", "hvs.*",  "ya29.*",       "AIza*",
    "AKIA*",     "ASIA*",     "eyJ*",      NULL};
/* Names start like this too, but have no long run of mixed characters. */
static const char *const doubtful_token_starts[] = {"sk-*", "npm_*", "hf_*", NULL};

/* Short options mean something else in every program. */
static const struct secret_option secret_options[] = {
    {"mysql*", "-p", ATTACHED},
    {"mariadb*", "-p", ATTACHED},
    {"7z*", "-p", ATTACHED},
    {"sshpass", "-p", ATTACHED | DETACHED},
    {"redis-cli", "-a", DETACHED},
    {"redis-cli", "AUTH", DETACHED},
    {"redis-cli", "auth", DETACHED},
    {"login", "-p", DETACHED},
    {"mongo*", "-p", DETACHED},
    {"ldap*", "-w", ATTACHED | DETACHED},
    {"*zip", "-P", DETACHED},
    {"sqlcmd", "-P", ATTACHED | DETACHED},
    {"ipmitool", "-P", DETACHED},
    {"mosquitto_*", "-P", DETACHED},
    {"ssh-keygen", "-N", DETACHED},
    {"ssh-keygen", "-P", DETACHED},
    {"openssl", "-k", DETACHED},
    {"smbclient", "-U", ATTACHED | DETACHED, '%'},
    {"http", "-a", DETACHED, ':'},
    {"curl", "-u", ATTACHED | DETACHED, ':', "046fgGiIjJkLlnNOpqRsSvZ"},
    {"curl", "-U", ATTACHED | DETACHED, ':', "046fgGiIjJkLlnNOpqRsSvZ"},
    {"curl", "-b", ATTACHED | DETACHED, '=', "046fgGiIjJkLlnNOpqRsSvZ"},
    {"curl", "-E", ATTACHED | DETACHED, ':', "046fgGiIjJkLlnNOpqRsSvZ"},
    {"curl", "--cert", DETACHED, ':'},
    {"curl", "--proxy-cert", DETACHED, ':'},
    {"curl", "--user", DETACHED, ':'},
    {"curl", "--proxy-user", DETACHED, ':'},
};

bool word_matches(struct word word, const char *pattern)
{
    bool is_open_before = *pattern == '*';
    if (!is_open_before && *pattern != *word.start)
        return false;
    pattern += is_open_before;
    size_t length = strchrnul(pattern, '*') - pattern, size = word.end - word.start;
    bool is_open_after = pattern[length];
    if (is_open_before && is_open_after)
        return memmem(word.start, size, pattern, length);
    return (is_open_before || is_open_after ? size >= length : size == length) &&
           memcmp(is_open_before ? word.end - length : word.start, pattern, length) == 0;
}

static bool matches_any(struct word word, const char *const *patterns)
{
    while (*patterns && !word_matches(word, *patterns))
        patterns++;
    return *patterns;
}

enum secrecy secrecy_of_name(struct word name)
{
    char text[LONGEST_NAME];
    size_t size = MIN(name.end - name.start, LONGEST_NAME);
    for (size_t i = 0; i < size; i++) {
        char character = (name.end - size)[i];
        text[i] = character == '-' || character == '.' ? '_' : g_ascii_tolower(character);
    }
    struct word plain = {text, text + size};
    enum secrecy secrecy = matches_any(plain, header_names)   ? SECRET_HEADER
                           : matches_any(plain, secret_names) ? SECRET
                           : matches_any(plain, doubtful_names) || word_matches(name, "*_KEY")
                               ? MAYBE_SECRET
                               : NO_SECRET;
    bool is_compiler_pass = word_matches(plain, "_f*") && word_matches(plain, "*_pass");
    return secrecy && !is_compiler_pass && !matches_any(plain, harmless_names) ? secrecy
                                                                               : NO_SECRET;
}

static bool has_random_run(struct word word)
{
    unsigned length = 0, capitals_and_digits = 0;
    for (const char *at = word.start; at < word.end; at++) {
        length = g_ascii_isalnum(*at) ? length + 1 : 0;
        capitals_and_digits = length ? capitals_and_digits + !g_ascii_islower(*at) : 0;
        if (length >= SHORTEST_TOKEN / 2 && capitals_and_digits >= 3)
            return true;
    }
    return false;
}

bool is_issued_token(struct word word)
{
    return word.end - word.start >= SHORTEST_TOKEN &&
           (matches_any(word, token_starts) ||
            (matches_any(word, doubtful_token_starts) && has_random_run(word)));
}

uint64_t options_of_program(struct word word)
{
    uint64_t options = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(secret_options); i++)
        options |= (uint64_t)word_matches(word, secret_options[i].program) << i;
    return options;
}

const struct secret_option *option_in_word(uint64_t options, struct word word, const char **value)
{
    for (; options; options &= options - 1) {
        const struct secret_option *known = &secret_options[__builtin_ctzll(options)];
        const char *letter = word.start + 1 + strspn(word.start + 1, known->flags ?: "");
        bool is_short = strlen(known->option) == 2;
        *value = is_short ? letter + 1 : word.end;
        if (is_short ? *word.start == '-' && *letter == known->option[1]
                     : word_matches(word, known->option))
            return known;
    }
    return NULL;
}
