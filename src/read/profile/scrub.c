#include "read/profile/scrub.h"

#include <stdlib.h>
#include <string.h>

#include "read/profile/origin.h"
#include "read/profile/wakes.h"

/* By tid. */
static GHashTable *threads_left_out(const struct profile *part, const struct profile *whole)
{
    GHashTable *threads = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct profile_thread, thread, whole->threads)
        g_hash_table_insert(threads, GINT_TO_POINTER(thread->tid), thread);
    FOR_EACH(const struct profile_thread, thread, part->threads)
        g_hash_table_remove(threads, GINT_TO_POINTER(thread->tid));
    return threads;
}

/* Texts name a thread as "NAME (TID)" or "NAME (TID, a thread of PROCESS)". */
static const char *without_names(struct profile *part, const struct profile *whole,
                                 GHashTable *left_out, const char *text)
{
    g_autoptr(GString) result = NULL;
    const char *copied = text;
    for (const char *at = text; at && (at = strstr(at, " (")); at++) {
        char *end;
        const struct profile_thread *thread =
            g_hash_table_lookup(left_out, GINT_TO_POINTER(strtol(at + 2, &end, 10)));
        if (!thread || at < copied || (*end != ')' && *end != ','))
            continue;
        g_autofree char *process =
            process_untagged_name(profile_process_at(whole, thread->process));
        result = g_string_append_len(result ?: g_string_new(NULL), copied, at - copied);
        const char *name = g_str_has_suffix(result->str, process) ? process : thread->name;
        if (g_str_has_suffix(result->str, name))
            g_string_truncate(result, result->len - strlen(name));
        g_string_append(result, "another thread");
        const char *named = *end == ',' ? strstr(end, process) : NULL;
        copied = strchrnul(named ? named + strlen(process) : end, ')');
        copied += *copied != '\0';
    }
    return result ? profile_intern(part, g_string_append(result, copied)->str) : text;
}

static void scrub_facts(struct profile *part)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_library, library, part->libraries)
        g_hash_table_add(paths, (char *)library->path);
    for (unsigned i = part->facts->len; i-- > 0;) {
        const struct profile_fact *fact = &g_array_index(part->facts, struct profile_fact, i);
        if (g_str_equal(fact->section, SECTION_MISSING_NAMES) &&
            !g_hash_table_contains(paths, fact->label))
            g_array_remove_index(part->facts, i);
    }
}

void profile_scrub(struct profile *part, const struct profile *whole)
{
    g_autoptr(GHashTable) left_out = threads_left_out(part, whole);
    FOR_EACH(struct profile_finding, finding, part->findings)
        finding->text = without_names(part, whole, left_out, finding->text);
    FOR_EACH(struct profile_value, value, part->values) {
        if (value->type == VALUE_STRING)
            value->string = without_names(part, whole, left_out, value->string);
    }
    FOR_EACH(const struct profile_thread, thread, part->threads) {
        for (size_t i = 0; thread->wakes && i < thread->wakes->len; i++) {
            const char **object = &g_array_index(thread->wakes, struct profile_wake, i).object;
            *object = without_names(part, whole, left_out, *object);
        }
    }
    const struct profile_process *first = profile_process_at(part, 0);
    if (first->pid != profile_process_at(whole, 0)->pid && whole->meta.has_states) {
        part->meta.command = first->command;
        part->meta.product = first->name;
    }
    scrub_facts(part);
}
