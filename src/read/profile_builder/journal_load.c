#include "read/profile_builder/journal_load.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "read/history_decoder/description.h"
#include "read/profile_builder/journal_parse.h"
#include "read/profile_builder/replay.h"

bool journal_has_magic(const void *bytes, size_t size)
{
    return size >= strlen(JOURNAL_MAGIC) &&
           memcmp(bytes, JOURNAL_MAGIC, strlen(JOURNAL_MAGIC)) == 0;
}

/* NULL if nothing is missing. */
static char *describe_damage(const struct journal_contents *contents, GKeyFile *description)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned share = 0; share < JOURNAL_STREAMS; share++) {
        if (!contents->missing[share])
            continue;
        g_autofree char *size =
            g_format_size_full(contents->missing[share], G_FORMAT_SIZE_IEC_UNITS);
        g_string_append_printf(text, "%s%s of %s",
                               text->len ? ", " : "the journal is cut off or corrupt, and lacks ",
                               size, history_share_name(share));
    }
    uint64_t origin = g_key_file_get_uint64(description, DESCRIPTION_GROUP, KEY_ORIGIN, NULL);
    if (contents->missing[SHARE_TIME] && contents->whole_until > origin) {
        g_autofree char *time =
            text_from_milliseconds(to_milliseconds(contents->whole_until - origin));
        g_string_append_printf(text, "; the threads are whole up to %s", time);
    }
    return text->len ? g_strdup(text->str) : NULL;
}

struct profile *journal_load(GBytes *bytes, GError **error)
{
    struct journal_contents contents;
    bool is_parsed =
        journal_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &contents, error);
    g_bytes_unref(bytes);
    if (!is_parsed)
        return NULL;
    g_autofree char *text = contents.description;
    g_autoptr(GPtrArray) chunks = contents.chunks;

    g_autoptr(GKeyFile) description = g_key_file_new();
    if (!g_key_file_load_from_data(description, text, strlen(text), G_KEY_FILE_NONE, NULL)) {
        fail(error, "the journal's description is corrupt");
        return NULL;
    }
    g_autofree char *damage = describe_damage(&contents, description);
    if (damage)
        g_key_file_set_string(description, "Recording", "Damage", damage);
    struct replay_input input = {chunks, contents.whole_from, description};
    if (!g_key_file_has_key(description, DESCRIPTION_GROUP, KEY_KEEPS_SECRETS, NULL))
        input.secrets =
            secrets_create(); /* for the names that are only now read from a JIT's map */
    struct profile *profile = replay_history(&input, error);
    secrets_destroy(input.secrets);
    if (damage && profile) {
        say("%s", damage);
    } else if (damage) {
        g_clear_error(error);
        fail(error, "%s; what is left makes no profile", damage);
    }
    return profile;
}
