#include "record/history/dictionary.h"

#include <string.h>

#include "common/base/keys.h"
#include "common/secrets/secrets.h"

/* A process is written again at each change, and masking its secrets is dear. */
#define REMEMBERED_COMMAND_LINES 64

/* What tells frames apart. Each kind leaves the others' members 0. */
struct frame_key {
    uint64_t address;
    uint32_t module;
    uint32_t name, site;                       /* of a label */
    uint32_t file, first_line, line, language; /* of a script's frame, with `name` */
};

struct node_key {
    uint64_t address;
    uint32_t module, parent;
};

void dictionary_init(struct dictionary *dictionary, struct history *history,
                     enum history_share share, module_describer *describe, void *context)
{
    Keeper *keeper = keeper_create();
    *dictionary = (struct dictionary){
        .history = history,
        .share = share,
        .describe = describe,
        .context = context,
        .chunk_number = history->streams[share].chunk_number,
        .keeper = keeper,
        .strings = kept_table(keeper, g_str_hash, g_str_equal, g_free, NULL),
        .modules = kept_map(keeper, NULL),
        .frames = {kept_array(keeper, struct frame_key), KEY_UP_TO(struct frame_key, language)},
        .nodes = {kept_array(keeper, struct node_key), sizeof(struct node_key)},
        .arguments =
            kept_table(keeper, g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .schemas = kept_map(keeper, NULL),
        .processes = kept_map(keeper, NULL),
        .threads = kept_map(keeper, NULL),
    };
}

void dictionary_deinit(struct dictionary *dictionary)
{
    g_array_unref(dictionary->keeper);
    row_index_clear(&dictionary->frames);
    row_index_clear(&dictionary->nodes);
    for (size_t i = 0; i < G_N_ELEMENTS(dictionary->stacks); i++) {
        stack_unref(dictionary->stacks[i].object);
        wait_unref(dictionary->waits[i].object);
    }
}

void dictionary_begin(struct dictionary *dictionary)
{
    history_make_room(dictionary->history, dictionary->share);
    if (dictionary->chunk_number != dictionary->history->streams[dictionary->share].chunk_number) {
        dictionary_deinit(dictionary);
        dictionary_init(dictionary, dictionary->history, dictionary->share, dictionary->describe,
                        dictionary->context);
    }
}

#define APPEND(dictionary, ...) \
    HISTORY_APPEND((dictionary)->history, (dictionary)->share, __VA_ARGS__)

static bool is_new(struct row_index *index, const void *key, uint32_t *number)
{
    uint32_t known = index->rows->len;
    return (*number = row_index_add(index, key) + 1) > known;
}

static uint32_t look_up(GHashTable *table, const void *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
}

static uint32_t remember(GHashTable *table, void *key, uint32_t number)
{
    g_hash_table_insert(table, key, GUINT_TO_POINTER(number));
    return number;
}

/* Every string passes here. It is masked before it is cut, which could hide a secret's context. */
static uint32_t store_bytes(struct dictionary *dictionary, enum text_kind kind, const char *bytes,
                            size_t size)
{
    g_autoptr(GString) masked = secrets_mask(dictionary->history->secrets, kind, bytes, size);
    if (masked) {
        bytes = masked->str;
        size = masked->len;
    }
    size = MIN(size, ENTRY_MAX_STRING);
    memcpy(APPEND(dictionary, ENTRY_STRING, string, 0, size + 1, size), bytes, size);
    return ++dictionary->string_count;
}

uint32_t dictionary_string(struct dictionary *dictionary, const char *text)
{
    if (!text)
        return 0;
    uint32_t number = look_up(dictionary->strings, text);
    if (number)
        return number;
    return remember(dictionary->strings, g_strdup(text),
                    store_bytes(dictionary, TEXT_NAME, text, strlen(text)));
}

uint32_t dictionary_arguments(struct dictionary *dictionary, const char *bytes, size_t size)
{
    if (!bytes)
        return 0;
    g_autoptr(GBytes) key = g_bytes_new(bytes, size);
    uint32_t number = look_up(dictionary->arguments, key);
    if (number)
        return number;
    number = store_bytes(dictionary, TEXT_COMMAND, bytes, size);
    if (g_hash_table_size(dictionary->arguments) == REMEMBERED_COMMAND_LINES)
        g_hash_table_remove_all(dictionary->arguments);
    return remember(dictionary->arguments, g_steal_pointer(&key), number);
}

/* 0 for a module that is not known. */
static uint32_t store_module(struct dictionary *dictionary, uint32_t module)
{
    uint32_t number = look_up(dictionary->modules, GUINT_TO_POINTER(module));
    const struct module_identity *identity =
        number || module == MODULE_NONE ? NULL : dictionary->describe(dictionary->context, module);
    if (!identity)
        return number;
    secrets_note_path(dictionary->history->secrets, identity->path);
    uint32_t path = dictionary_string(dictionary, identity->path);
    uint32_t build_id = dictionary_string(dictionary, identity->build_id);
    APPEND(dictionary, ENTRY_MODULE, module, identity->kind, 0, path, build_id, identity->stamp);
    return remember(dictionary->modules, GUINT_TO_POINTER(module), ++dictionary->module_count);
}

static uint32_t store_address(struct dictionary *dictionary, const struct frame *frame)
{
    uint32_t number;
    if (is_new(&dictionary->frames, &(struct frame_key){frame->address, frame->module}, &number))
        APPEND(dictionary, ENTRY_FRAME, frame, 0, 0, store_module(dictionary, frame->module),
               frame->address);
    return number;
}

static uint32_t store_label(struct dictionary *dictionary, const struct label_text *label)
{
    const char *name = label->strings;
    const char *category = name + strlen(name) + 1, *color = category + strlen(category) + 1;
    struct frame made_at = label->site;
    struct frame_key key = {0, MODULE_LABEL, .site = store_address(dictionary, &made_at)};
    key.name = dictionary_string(dictionary, name);
    uint32_t number;
    if (is_new(&dictionary->frames, &key, &number))
        APPEND(dictionary, ENTRY_LABEL, label, 0, 0, key.name,
               dictionary_string(dictionary, *category ? category : NULL),
               dictionary_string(dictionary, *color ? color : NULL), key.site);
    return number;
}

static uint32_t store_script(struct dictionary *dictionary, const struct frame *frame)
{
    const struct script_function *function = frame_script_function(frame);
    struct frame_key key = {0, MODULE_SCRIPT, .first_line = function->line, frame->line,
                            function->language};
    key.name = dictionary_string(dictionary, function->name);
    key.file = dictionary_string(dictionary, function->file);
    uint32_t number;
    if (is_new(&dictionary->frames, &key, &number))
        APPEND(dictionary, ENTRY_SCRIPT, script, key.language, 0, key.name, key.file,
               key.first_line, key.line);
    return number;
}

static uint32_t store_node(struct dictionary *dictionary, uint32_t parent,
                           const struct stack *stack, const struct frame *frame)
{
    /* The others' addresses mean nothing beyond this stack, so their numbers stand for them. */
    uint32_t added = frame->module == MODULE_SCRIPT ? store_script(dictionary, frame)
                     : frame->module == MODULE_LABEL
                         ? store_label(dictionary, (const void *)(stack->text + frame->address))
                         : 0;
    struct node_key key = {added ?: frame->address, frame->module, parent};
    uint32_t number;
    if (is_new(&dictionary->nodes, &key, &number))
        APPEND(dictionary, ENTRY_NODE, node, 0, 0, parent,
               added ?: store_address(dictionary, frame));
    return number;
}

static uint32_t shared_depth(const struct dictionary *dictionary, const struct stack *stack)
{
    uint32_t depth = 0;
    for (; depth < MIN(stack->depth, dictionary->last_depth); depth++) {
        const struct frame *now = &stack->frames[depth], *last = &dictionary->last_frames[depth];
        if (!frame_equal(now, last) || now->module == MODULE_LABEL)
            break;
    }
    return depth;
}

static struct recent *place_among(struct recent *recent, const void *object)
{
    return &recent[key_hash(object) >> (32 - RECENT_BITS)];
}

uint32_t dictionary_stack(struct dictionary *dictionary, struct stack *stack)
{
    if (!stack)
        return 0;
    struct recent *recent = place_among(dictionary->stacks, stack);
    if (recent->object == stack)
        return recent->number;

    uint32_t depth = shared_depth(dictionary, stack);
    uint32_t node = depth ? dictionary->last_nodes[depth - 1] : 0;
    for (; depth < stack->depth; depth++) {
        node = store_node(dictionary, node, stack, &stack->frames[depth]);
        if (depth < REMEMBERED_DEPTH) {
            dictionary->last_frames[depth] = stack->frames[depth];
            dictionary->last_nodes[depth] = node;
        }
    }
    dictionary->last_depth = MIN(stack->depth, REMEMBERED_DEPTH);
    stack_unref(recent->object);
    *recent = (struct recent){stack_ref(stack), node};
    return node;
}

uint32_t dictionary_wait(struct dictionary *dictionary, struct wait *wait)
{
    if (!wait)
        return 0;
    struct recent *recent = place_among(dictionary->waits, wait);
    if (recent->object == wait)
        return recent->number;
    const struct event_wait *seen = &wait->seen;
    struct stored_object objects[WAIT_MAX_OBJECTS];
    for (unsigned i = 0; i < seen->object_count; i++) {
        const struct wait_object *object = &seen->objects[i];
        objects[i] = (struct stored_object){object->id, dictionary_string(dictionary, object->name),
                                            object->descriptor, object->kind, object->is_output};
    }
    uint32_t call = dictionary_string(dictionary, seen->system_call);
    uint32_t variable = seen->variable.module ? store_address(dictionary, &seen->variable) : 0;
    size_t tail = seen->object_count * sizeof *objects;
    memcpy(APPEND(dictionary, ENTRY_WAIT, wait, seen->kind, tail, call, variable, seen->peer,
                  seen->waker, seen->woken_at, seen->ending, seen->has_timeout,
                  seen->unnamed_objects),
           objects, tail);
    if (seen->deadline)
        APPEND(dictionary, ENTRY_DEADLINE, deadline, 0, 0, seen->deadline);
    wait_unref(recent->object);
    *recent = (struct recent){wait_ref(wait), ++dictionary->wait_count};
    return recent->number;
}

uint32_t dictionary_schema(struct dictionary *dictionary, const struct marker_schema *schema)
{
    if (!schema)
        return 0;
    uint32_t number = look_up(dictionary->schemas, GUINT_TO_POINTER(schema->id));
    if (number)
        return number;

    struct stored_field fields[MARKER_MAX_FIELDS];
    for (uint32_t i = 0; i < schema->field_count; i++) {
        const struct marker_field *field = &schema->fields[i];
        fields[i] = (struct stored_field){.format = field->format, .graph = field->graph};
        fields[i].key = dictionary_string(dictionary, field->key);
        fields[i].label = dictionary_string(dictionary, field->label);
    }
    uint32_t name = dictionary_string(dictionary, schema->name);
    size_t tail = schema->field_count * sizeof *fields;
    memcpy(APPEND(dictionary, ENTRY_SCHEMA, schema, schema->field_count, tail, name), fields, tail);
    return remember(dictionary->schemas, GUINT_TO_POINTER(schema->id), ++dictionary->schema_count);
}
