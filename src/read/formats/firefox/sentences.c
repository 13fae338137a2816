#include "read/formats/firefox/sentences.h"

#include <stdlib.h>
#include <string.h>

#include "read/profile/wording.h"

/* Lists of indexes, since ids repeat in a merged profile. */
static GHashTable *threads_by_tid(const struct profile *profile)
{
    GHashTable *tids = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        void *tid = GINT_TO_POINTER(profile_thread_at(profile, i)->tid), *others = NULL;
        g_hash_table_steal_extended(tids, tid, NULL, &others);
        g_hash_table_insert(tids, tid, g_slist_prepend(others, GUINT_TO_POINTER(i)));
    }
    return tids;
}

struct clue_span clues_of_sentence(struct profile *profile, GHashTable **tids, const char *text)
{
    *tids = *tids ?: threads_by_tid(profile);
    for (const char *at = text; (at = strstr(at, " ("));) {
        const GSList *each = g_hash_table_lookup(*tids, GINT_TO_POINTER(strtol(at + 2, NULL, 10)));
        for (at++; each; each = each->next) {
            g_autofree char *title = thread_title(profile, GPOINTER_TO_UINT(each->data));
            const char *start = strstr(text, title);
            if (!start || start > at)
                continue;
            g_autofree char *before = g_strndup(text, start - text);
            ADD_CLUE(profile, CLUE_WORDS, .name = before);
            ADD_CLUE(profile, CLUE_THREAD, GPOINTER_TO_UINT(each->data));
            at = text = start + strlen(title);
            break;
        }
    }
    ADD_CLUE(profile, CLUE_WORDS, .name = text);
    return profile_take_clues(profile);
}
