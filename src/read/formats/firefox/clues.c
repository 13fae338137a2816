#include "read/formats/firefox/clues.h"

#include "read/formats/firefox/private_text.h"
#include "read/formats/firefox/sentences.h"
#include "read/profile/wording.h"

static void write_clues(yajl_gen json, const char *key, const struct profile *profile,
                        struct clue_span span)
{
    ARRAY(key)
        for (uint32_t i = 0; i < span.count; i++)
            OBJECT(NULL) {
                const struct profile_clue *clue = profile_clue_at(profile, span.first + i);
                json_put_string(json, "kind", clue_kind_name(clue->kind));
                if (clue_has_thread(clue) && clue->thread != PROFILE_NONE)
                    json_put_number(json, "thread", clue->thread);
                if (*clue->name)
                    put_public_part(json, "name", clue->name);
                json_put_known_number(json, "number", clue->number ?: NAN);
                json_put_known_number(json, "amount", to_nanosecond(clue->amount) ?: NAN);
            }
}

void write_findings(yajl_gen json, const struct profile *profile)
{
    TABLE("findings", struct profile_finding, finding, profile->findings) {
        g_autofree char *text = finding_text(profile, finding);
        json_put_string(json, "kind", finding_kind_name(finding->kind));
        json_put_number(json, "pid", finding->pid);
        json_put_number(json, "tid", finding->tid);
        json_put_known_string(json, "process", finding->process);
        json_put_known_string(json, "origin", finding->origin);
        json_put_time(json, "ms", finding->ms);
        put_public_part(json, "text", text);
        write_clues(json, "clues", profile, finding->clues);
    }
}

void write_marker_clues(yajl_gen json, const struct profile *profile,
                        const struct profile_marker *marker)
{
    size_t count = 0;
    FOR_EACH_VALUE(value, profile, marker) {
        if (value->type != VALUE_CLUES)
            continue;
        if (!count++)
            json_begin_object(json, CLUES_KEY);
        write_clues(json, value->key, profile, value->clues);
    }
    if (count)
        json_end_object(json);
}

static void read_clues(struct profile *profile, struct json list)
{
    struct json entry;
    JSON_FOR_EACH(entry, list) {
        double id = json_number(json_get(entry, "thread"));
        ADD_CLUE(profile, clue_kind_of_name(json_string(json_get(entry, "kind"))),
                 is_index(id, PROFILE_NONE) ? id : PROFILE_NONE,
                 json_string(json_get(entry, "name")), read_amount(entry, "number"),
                 read_amount(entry, "amount"));
    }
}

void read_findings(struct firefox_reader *reader, struct json list)
{
    struct json entry;
    JSON_FOR_EACH(entry, list) {
        read_clues(reader->profile, json_get(entry, "clues"));
        profile_add_finding(reader->profile,
                            (struct profile_finding){
                                .kind = finding_kind_of_name(json_string(json_get(entry, "kind"))),
                                .pid = read_whole(json_get(entry, "pid"), INT32_MAX),
                                .tid = read_whole(json_get(entry, "tid"), INT32_MAX),
                                .ms = read_duration(reader, json_get(entry, "ms"), "ms"),
                                .process = json_string(json_get(entry, "process")),
                                .origin = json_string(json_get(entry, "origin")),
                            });
        g_ptr_array_add(reader->sentences, (char *)read_text(reader, entry, "text"));
    }
}

void read_value_clues(struct firefox_reader *reader, struct json payload, const char *schema,
                      struct profile_value *value)
{
    struct json list = json_get(json_get(payload, CLUES_KEY), value->key);
    if (json_type(list) == JSON_ARRAY)
        read_clues(reader->profile, list);
    else if (g_str_equal(schema, "Gap") && g_str_equal(value->key, "evidence"))
        ADD_CLUE(reader->profile, CLUE_WORDS, .name = value->string);
    else
        return;
    value->type = VALUE_CLUES;
    value->clues = profile_take_clues(reader->profile);
}

/* Returns false if the file lacks a thread that they name. */
static bool resolve_threads(struct firefox_reader *reader, struct clue_span span)
{
    bool is_whole = true;
    for (uint32_t i = 0; i < span.count; i++) {
        struct profile_clue *clue = profile_clue_at(reader->profile, span.first + i);
        if (!clue_has_thread(clue) || clue->thread == PROFILE_NONE)
            continue;
        clue->thread = index_by_key(reader->threads, GUINT_TO_POINTER(clue->thread));
        is_whole &= clue->thread != PROFILE_NONE;
    }
    return is_whole;
}

void finish_clues(struct firefox_reader *reader)
{
    struct profile *profile = reader->profile;
    g_autoptr(GHashTable) tids = NULL;
    for (uint32_t i = 0; i < profile->findings->len; i++) {
        struct profile_finding *finding = profile_finding_at(profile, i);
        /* The viewer removes threads, and leaves the sentences about them. */
        if (resolve_threads(reader, finding->clues) && finding->clues.count)
            continue;
        finding->clues = clues_of_sentence(profile, &tids, reader->sentences->pdata[i] ?: "");
        finding->origin = NULL;
    }
    FOR_EACH(struct profile_value, value, profile->values) {
        if (value->type != VALUE_CLUES || !value->clues.count)
            continue;
        const struct profile_clue *first = profile_clue_at(profile, value->clues.first);
        if (first->kind == CLUE_WORDS && value->clues.count == 1)
            value->clues = clues_of_sentence(profile, &tids, first->name);
        else
            resolve_threads(reader, value->clues);
    }
}
