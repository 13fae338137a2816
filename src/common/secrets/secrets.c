#include "common/secrets/secrets.h"

#include <stdint.h>
#include <string.h>

#include "common/secrets/spotter.h"

/* Beyond this many, the oldest is forgotten. */
#define MOST_KNOWN 4096
#define LONGEST_KNOWN 4096
#define SHORTEST_KNOWN 6
/* From this length on, a secret is taken for no ordinary word, and is found inside others too. */
#define LONG_SECRET 12
/* A name may have been cut off in the middle of one. */
#define SHORTEST_BEGINNING 10
#define KERNEL_NAME_LENGTH 15
#define BUCKET_BITS 12
#define SEEN_VARIABLES 1024

struct known {
    struct known *next; /* in its bucket */
    size_t size;
    char text[];
};

struct secrets {
    GQueue known;                       /* oldest first */
    struct known **buckets;             /* by their first bytes; NULL until one is known */
    GArray *spots;                      /* of the text at hand */
    GHashTable *real_paths;             /* by their masked forms */
    unsigned variables[SEEN_VARIABLES]; /* hashes: most processes have the same */
};

struct secrets *secrets_create(void)
{
    struct secrets *secrets = g_new0(struct secrets, 1);
    secrets->spots = g_array_new(false, false, sizeof(struct spot));
    secrets->real_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return secrets;
}

void secrets_destroy(struct secrets *secrets)
{
    if (!secrets)
        return;
    g_queue_clear_full(&secrets->known, g_free);
    g_free(secrets->buckets);
    g_array_unref(secrets->spots);
    g_hash_table_unref(secrets->real_paths);
    g_free(secrets);
}

static struct known **bucket_of(const struct secrets *secrets, const char *text)
{
    uint32_t first, last; /* they overlap */
    memcpy(&first, text, sizeof first);
    memcpy(&last, text + SHORTEST_KNOWN - sizeof last, sizeof last);
    return &secrets->buckets[(first + last) * 0x9e3779b1U >> (32 - BUCKET_BITS)];
}

/* A password such as "postgres" is also the name of much else, which must stay readable. */
static bool is_distinctive(const char *text, size_t size)
{
    bool has_letter = false, has_digit = false, has_sign = false;
    for (size_t i = 0; i < size; i++) {
        has_letter |= g_ascii_isalpha(text[i]);
        has_digit |= g_ascii_isdigit(text[i]);
        has_sign |= !g_ascii_isalnum(text[i]) && !strchr("_-. ", text[i]);
    }
    return size >= LONG_SECRET || (size >= SHORTEST_KNOWN + 2 && (has_digit || has_sign)) ||
           (size >= SHORTEST_KNOWN && has_digit && has_letter);
}

static void remember(struct secrets *secrets, const char *text)
{
    size_t size = text ? strlen(text) : 0;
    if (!is_distinctive(text, size))
        return;
    if (!secrets->buckets)
        secrets->buckets = g_new0(struct known *, 1 << BUCKET_BITS);
    struct known **link = bucket_of(secrets, text);
    for (; *link; link = &(*link)->next) {
        if (g_str_equal((*link)->text, text))
            return;
    }
    *link = g_malloc(sizeof **link + size + 1);
    **link = (struct known){.size = size};
    memcpy((*link)->text, text, size + 1);
    g_queue_push_tail(&secrets->known, *link);
    if (secrets->known.length > MOST_KNOWN) { /* the oldest is the first in its bucket */
        g_autofree struct known *oldest = g_queue_pop_head(&secrets->known);
        *bucket_of(secrets, oldest->text) = oldest->next;
    }
}

/* Without its quotes or its scheme, as a URL or a regular expression has it, and its first word. */
static void learn(struct secrets *secrets, const struct spot *spot)
{
    const char *start = spot->start, *end = spot->end;
    if (!spot->is_certain || end - start < SHORTEST_KNOWN || end - start > LONGEST_KNOWN)
        return;
    size_t quotes = MIN(strspn(start, "\\\"'"), 2);
    g_autofree char *whole = g_strndup(start + quotes, end - start - 2 * quotes);
    bool has_scheme = g_ascii_strncasecmp(whole, "Bearer ", 7) == 0 ||
                      g_ascii_strncasecmp(whole, "Basic ", 6) == 0 ||
                      g_ascii_strncasecmp(whole, "token ", 6) == 0;
    const char *text = has_scheme ? strchr(whole, ' ') + 1 : whole;
    bool refers_to_it = strchr("/$~", *text) || g_str_has_prefix(text, "./");
    if (refers_to_it || strstr(text, SECRET_MASK) || !is_distinctive(text, strlen(text)))
        return;
    remember(secrets, text);
    char *forms[] = {g_uri_escape_string(text, NULL, false), g_uri_unescape_string(text, NULL),
                     g_regex_escape_string(text, -1), g_strndup(text, strcspn(text, " ;"))};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        remember(secrets, forms[i]);
        g_free(forms[i]);
    }
}

static bool is_of_word(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

/* The length of the longest known secret at `at`, or 0. */
static size_t known_at(const struct secrets *secrets, const char *text, const char *at)
{
    size_t longest = 0;
    for (const struct known *known = *bucket_of(secrets, at); known; known = known->next) {
        size_t same = 0;
        while (same < known->size && at[same] == known->text[same])
            same++;
        bool stands_alone = (at == text || !is_of_word(at[-1])) && !is_of_word(at[same]);
        bool ends_name = at + same - text == KERNEL_NAME_LENGTH && strchr(" ", at[same]);
        bool is_cut_off = (ends_name || (same >= SHORTEST_BEGINNING && !at[same])) &&
                          is_distinctive(at, MIN(same, LONG_SECRET - 1));
        if (same == known->size ? same >= LONG_SECRET || stands_alone : is_cut_off)
            longest = MAX(longest, same);
    }
    return longest;
}

static void find_spots(struct secrets *secrets, enum text_kind kind, const char *text, size_t size)
{
    g_array_set_size(secrets->spots, 0);
    if (kind != TEXT_MASKED)
        spot_secrets(text, size, kind == TEXT_COMMAND, secrets->spots);
    for (unsigned i = 0; i < secrets->spots->len; i++)
        learn(secrets, &g_array_index(secrets->spots, struct spot, i));
}

GString *secrets_mask(struct secrets *secrets, enum text_kind kind, const char *text, size_t size)
{
    if (!secrets)
        return NULL;
    find_spots(secrets, kind, text, size);
    if (!secrets->spots->len && !secrets->buckets)
        return NULL;
    const struct spot *spots = (const void *)secrets->spots->data;
    GString *masked = NULL;
    const char *copied = text, *end = text + size; /* what is before `copied` is dealt with */
    unsigned next = 0;
    for (const char *at = text; at < end; at++) {
        const char *until = at;
        if (secrets->buckets && at >= copied && end - at >= SHORTEST_KNOWN)
            until += known_at(secrets, text, at);
        for (; next < secrets->spots->len && spots[next].start <= at; next++)
            until = MAX(until, spots[next].end);
        if (until == at)
            continue;
        if (at >= copied) {
            masked = g_string_append_len(masked ?: g_string_new(NULL), copied, at - copied);
            g_string_append(masked, SECRET_MASK);
        }
        copied = MAX(copied, until);
    }
    return masked ? g_string_append_len(masked, copied, end - copied) : NULL;
}

char *secrets_mask_name(struct secrets *secrets, const char *name)
{
    GString *masked = name ? secrets_mask(secrets, TEXT_NAME, name, strlen(name)) : NULL;
    return masked ? g_string_free(masked, false) : g_strdup(name);
}

void secrets_learn_variable(struct secrets *secrets, const char *variable)
{
    unsigned hash = g_str_hash(variable);
    if (!secrets || secrets->variables[hash % SEEN_VARIABLES] == hash)
        return;
    secrets->variables[hash % SEEN_VARIABLES] = hash;
    find_spots(secrets, TEXT_COMMAND, variable, strlen(variable));
}

void secrets_note_path(struct secrets *secrets, const char *path)
{
    g_autofree char *masked = secrets_mask_name(secrets, path);
    if (g_strcmp0(masked, path) != 0)
        g_hash_table_insert(secrets->real_paths, g_steal_pointer(&masked), g_strdup(path));
}

const char *secrets_real_path(const struct secrets *secrets, const char *masked)
{
    return (secrets ? g_hash_table_lookup(secrets->real_paths, masked) : NULL) ?: masked;
}
