#include "read/formats/firefox/private_text.h"

#include <string.h>

#include "read/formats/numbering.h"
#include "read/profile/wakes.h"
#include "read/profile/wording.h"

#define OF_COMMAND "command"
#define OF_HOST "host"
#define OF_PROFILE_COMMAND "profile command"
#define OF_PROFILE_HOST "profile host"
#define OF_OBJECT "object"
#define OF_FINDING "finding"
#define OF_CLUE "clue"
#define OF_FACT_LABEL "fact label"
#define OF_FACT_VALUE "fact value"

/* What the viewer leaves of a text. */
#define BLANKED "<sanitized>"

/* "I/O" and "MB/s" are no paths, and /proc is nobody's secret. */
static bool is_path(const char *word, size_t size)
{
    const char *slash = memchr(word, '/', size);
    if (!slash || size == 1 || (g_str_has_prefix(word, "/proc") && size <= strlen("/proc,")))
        return false;
    size_t rest = word + size - slash - 1;
    return slash == word || !g_ascii_isalnum(slash[-1]) || memchr(slash + 1, '/', rest) ||
           (rest && memchr(slash + 1, '.', rest - 1));
}

/* "10.0.0.7", "[::1]:80", "db.example.org:5432", or an abstract socket's "@name". */
static bool is_address(const char *word, size_t size)
{
    unsigned dotted_numbers = 0;
    bool has_dot = false;
    for (size_t i = 1; i + 1 < size; i++) {
        bool precedes_digit = g_ascii_isdigit(word[i + 1]);
        if (word[i] == ':' && precedes_digit && (has_dot || word[i - 1] == ']'))
            return true;
        has_dot |= word[i] == '.';
        dotted_numbers += word[i] == '.' && precedes_digit && g_ascii_isdigit(word[i - 1]);
    }
    return dotted_numbers >= 3 || (size > 1 && *word == '@');
}

/* The first word that is a path or an address, or NULL. */
static const char *find_private_word(const char *text)
{
    for (size_t size; *text; text += size + (text[size] != '\0')) {
        size = strchrnul(text, ' ') - text;
        if (is_path(text, size) || is_address(text, size))
            return text;
    }
    return NULL;
}

void put_public_part(yajl_gen json, const char *key, const char *text)
{
    /* A path may hold spaces, so there is no telling where it ends. */
    const char *word = find_private_word(text);
    g_autofree char *part = word ? g_strdup_printf("%.*s…", (int)(word - text), text) : NULL;
    json_put_string(json, key, part ?: text);
}

bool has_command_of_first_process(const struct profile *profile)
{
    return profile->meta.command && profile->processes->len &&
           profile->meta.command == profile_process_at(profile, 0)->command;
}

static void add(GArray *texts, struct private_text text)
{
    if (text.text)
        g_array_append_val(texts, text);
}

static const char *if_private(const char *text)
{
    return find_private_word(text) ? text : NULL;
}

static void add_texts_of_meta(GArray *texts, const struct profile *profile, GStringChunk *kept)
{
    if (!has_command_of_first_process(profile))
        add(texts,
            (struct private_text){0, "Command", OF_PROFILE_COMMAND, 0, profile->meta.command});
    add(texts, (struct private_text){0, "Host", OF_PROFILE_HOST, 0, profile->meta.host});
    for (uint32_t i = 0, clues = 0; i < profile->findings->len; i++) {
        const struct profile_finding *finding = profile_finding_at(profile, i);
        g_autofree char *text = finding_text(profile, finding);
        add(texts, (struct private_text){0, "Finding", OF_FINDING, i,
                                         if_private(g_string_chunk_insert(kept, text))});
        for (uint32_t at = 0; at < finding->clues.count; at++) {
            const char *name = profile_clue_at(profile, finding->clues.first + at)->name;
            add(texts, (struct private_text){0, "Clue", OF_CLUE, clues++, if_private(name)});
        }
    }
    for (uint32_t i = 0; i < profile->facts->len; i++) {
        const struct profile_fact *fact = &g_array_index(profile->facts, struct profile_fact, i);
        const char *name = fact->section;
        add(texts, (struct private_text){0, name, OF_FACT_LABEL, i, if_private(fact->label)});
        add(texts, (struct private_text){0, name, OF_FACT_VALUE, i, if_private(fact->value)});
    }
}

/* They are numbered in the order of their first use, as in the thread's table of wakes. */
static void add_objects(GArray *texts, uint32_t thread, const Column *wakes)
{
    g_auto(Numbering) objects = numbering_create();
    FOR_EACH(const struct profile_wake, wake, wakes) {
        if (wake->object)
            number_of(&objects, wake->object);
    }
    for (uint32_t i = 0; i < objects.keys->len; i++)
        add(texts, (struct private_text){thread, "Waited for", OF_OBJECT, i,
                                         if_private(objects.keys->pdata[i])});
}

bool is_private_object(const struct private_text *text)
{
    return g_strcmp0(text->of, OF_OBJECT) == 0 && g_strcmp0(text->text, BLANKED) != 0;
}

GArray *private_texts_of(const struct profile *profile, GStringChunk *kept)
{
    GArray *texts = array_of(struct private_text);
    add_texts_of_meta(texts, profile, kept);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        uint32_t i = thread - profile_thread_at(profile, 0);
        const struct profile_process *process = profile_process_at(profile, thread->process);
        if (thread->is_main)
            add(texts, (struct private_text){i, "Command", OF_COMMAND, 0, process->command});
        if (thread->is_main && process->host != profile->meta.host)
            add(texts, (struct private_text){i, "Host", OF_HOST, 0, process->host});
        if (thread->wakes)
            add_objects(texts, i, thread->wakes);
    }
    return texts;
}

static const char **find_member(struct firefox_reader *reader, const struct private_text *text)
{
    struct profile *profile = reader->profile;
    struct profile_process *process =
        profile_process_at(profile, profile_thread_at(profile, text->thread)->process);
    if (g_str_equal(text->of, OF_COMMAND))
        return &process->command;
    if (g_str_equal(text->of, OF_HOST))
        return &process->host;
    if (g_str_equal(text->of, OF_PROFILE_COMMAND))
        return &profile->meta.command;
    if (g_str_equal(text->of, OF_PROFILE_HOST))
        return &profile->meta.host;
    if (g_str_equal(text->of, OF_FINDING) && text->index < profile->findings->len)
        return (const char **)&reader->sentences->pdata[text->index];
    if (g_str_equal(text->of, OF_CLUE) && text->index < profile->clues->len)
        return &profile_clue_at(profile, text->index)->name;
    if (text->index >= profile->facts->len)
        return NULL;
    struct profile_fact *fact = &g_array_index(profile->facts, struct profile_fact, text->index);
    if (g_str_equal(text->of, OF_FACT_LABEL))
        return &fact->label;
    return g_str_equal(text->of, OF_FACT_VALUE) ? &fact->value : NULL;
}

void private_text_restore(struct firefox_reader *reader, const struct private_text *text)
{
    const char **member = text->of ? find_member(reader, text) : NULL;
    if (member && text->text && !g_str_equal(text->text, BLANKED))
        *member = profile_intern(reader->profile, text->text);
}

/* These are private whatever they look like. */
static bool is_always_private(const struct profile_schema *schema,
                              const struct profile_field *field)
{
    return g_str_equal(schema->name, "Exec") && g_str_equal(field->key, "arguments");
}

static void add_fields_of_marker(GHashTable *fields, const struct profile *profile,
                                 const struct profile_marker *marker)
{
    FOR_EACH_VALUE(value, profile, marker) {
        if (value->type != VALUE_STRING)
            continue;
        const struct profile_schema *schema = profile_schema_at(profile, marker->schema);
        FOR_EACH(struct profile_field, field, schema->fields) {
            if (field->key == value->key && g_str_equal(field->format, "string") &&
                !g_hash_table_contains(fields, field) &&
                (is_always_private(schema, field) || find_private_word(value->string)))
                g_hash_table_add(fields, field);
        }
    }
}

GHashTable *private_fields_of(const struct profile *profile)
{
    GHashTable *fields = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_marker, marker, thread->markers) {
            if (marker->schema != PROFILE_NONE)
                add_fields_of_marker(fields, profile, marker);
        }
    }
    return fields;
}
