#include "code/languages/node/wasm.h"

#include "code/binary/cursor.h"
#include "common/proc/system_call.h"

#define MOST_MODULES 64
#define MOST_CODES (1 << 20)
#define LARGEST_SECTION (32 << 20)
#define SEARCHED_WORDS 96
#define DEEPEST_TREE 48
#define INSTANCE_REGISTER 4 /* rsi, at the start of a function */

/* From the module's object, through a Foreign and its destructor, to V8's NativeModule. */
static const uint8_t way_to_native_module[] = {24 - 1, 8 - 1, 24, 0};

/* In words. Its code is in a std::map by address, or still in the std::vector that follows that. */
enum {
    MAP_ROOT = 1,
    MAP_FIRST,
    VECTOR_START = 5,
    VECTOR_END,
    CODE_LISTS_SIZE
};
enum {
    NODE_LEFT = 2,
    NODE_RIGHT,
    NODE_KEY,
    NODE_VALUE,
    NODE_SIZE
};

enum {
    CUSTOM_SECTION,
    EXPORT_SECTION = 7,
    FUNCTION_NAMES = 1,
    FUNCTION_EXPORT = 0
};

struct module {
    uint64_t address, code_lists;
    uint32_t script_id;
    char *file;
    GHashTable *names;             /* by index */
    GTree *codes;                  /* struct wasm_code, which is its own key */
    uint64_t first_new, new_count; /* how much of the vector has been seen */
};

struct wasm_modules {
    struct v8_reader *reader;
    GQueue known; /* the latest first */
    /* The search is made once for a stack, and starts where it last ended. */
    uint64_t last_instance, last_time;
    unsigned instance_field, module_field, script_field;
};

static void code_destroy(void *data)
{
    g_free(((struct wasm_code *)data)->name);
    g_free(data);
}

static void module_destroy(void *data)
{
    struct module *module = data;
    g_hash_table_unref(module->names);
    g_tree_unref(module->codes);
    g_free(module->file);
    g_free(module);
}

struct wasm_modules *wasm_modules_create(struct v8_reader *reader)
{
    return g_memdup2(&(struct wasm_modules){reader}, sizeof(struct wasm_modules));
}

void wasm_modules_destroy(struct wasm_modules *modules)
{
    g_queue_clear_full(&modules->known, module_destroy);
    g_free(modules);
}

static uint64_t word_at(struct v8_reader *reader, uint64_t address)
{
    uint64_t word;
    v8_gather(reader, &word, &address, 1, sizeof word);
    return word;
}

/* A length, and so many bytes. */
static struct byte_cursor take_part(struct byte_cursor *cursor)
{
    uint64_t size = take_leb128(cursor);
    const uint8_t *start = cursor->at;
    cursor->failed |= size > (uint64_t)(cursor->end - start);
    cursor->at += cursor->failed ? 0 : size;
    return (struct byte_cursor){start, cursor->at, cursor->failed};
}

static void add_name(struct module *module, uint64_t index, struct byte_cursor name)
{
    if (name.at < name.end)
        g_hash_table_insert(
            module->names, GUINT_TO_POINTER(index),
            g_utf8_make_valid((const char *)name.at, MIN(name.end - name.at, V8_LONGEST_TEXT)));
}

/* The section of names comes after that of exports, and overrules it. */
static void read_section(struct module *module, uint64_t kind, struct byte_cursor section)
{
    for (uint64_t left = kind == EXPORT_SECTION ? take_leb128(&section) : 0;
         left && !section.failed; left--) {
        struct byte_cursor name = take_part(&section);
        uint64_t exported = take_unsigned(&section, 1), index = take_leb128(&section);
        if (exported == FUNCTION_EXPORT && !section.failed)
            add_name(module, index, name);
    }
    take_part(&section);
    while (kind == CUSTOM_SECTION && !section.failed) {
        bool is_of_functions = take_unsigned(&section, 1) == FUNCTION_NAMES;
        struct byte_cursor list = take_part(&section);
        for (uint64_t left = take_leb128(&list); is_of_functions && left && !list.failed; left--) {
            uint64_t index = take_leb128(&list);
            add_name(module, index, take_part(&list));
        }
    }
}

/* If `vector` is the start and size of a module's file. */
static void read_names(struct v8_reader *reader, struct module *module, uint64_t vector)
{
    uint64_t at = word_at(reader, vector), end = at + word_at(reader, vector + 8);
    if (word_at(reader, at) != UINT64_C(0x16d736100)) /* "\0asm", and the version */
        return;
    at += 8;
    for (uint8_t bytes[16] = {0}; at < end && task_read_memory(reader->tid, at, bytes, 16);) {
        struct byte_cursor head = byte_cursor_at(bytes, sizeof bytes, 1);
        uint64_t size = take_leb128(&head), start = at + (head.at - bytes);
        if (!size || size > end - start)
            break;
        at = start + size;
        if (size > LARGEST_SECTION ||
            (bytes[0] == CUSTOM_SECTION ? memcmp(head.at, "\4name", 5) != 0
                                        : bytes[0] != EXPORT_SECTION))
            continue;
        g_autofree uint8_t *section = g_malloc(size);
        size = task_read_memory(reader->tid, start, section, size);
        read_section(module, bytes[0], byte_cursor_at(section, size, 0));
    }
}

static int compare_codes(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    const struct wasm_code *a = left, *b = right;
    return (a->range.start >= b->range.end) - (a->range.end <= b->range.start);
}

/* Returns whether V8's WasmCode at this address is one of the module's. */
static bool add_code(struct v8_reader *reader, struct module *module, uint64_t address)
{
    union {
        uint64_t words[8];
        int32_t numbers[16];
    } read;
    v8_gather(reader, &read, &address, 1, sizeof read);
    bool is_old = reader->layout->version <= 1204;
    int32_t size = read.numbers[is_old ? 6 : 8], index = read.numbers[is_old ? 11 : 14];
    if (read.words[0] != module->address || size <= 0)
        return false;
    /* The others are V8's glue, such as jump tables. */
    if (index >= 0) {
        const char *name = g_hash_table_lookup(module->names, GUINT_TO_POINTER(index));
        /* Every module has these numbers. */
        g_autofree char *owner = g_path_get_basename(module->file);
        struct wasm_code *code = g_new(struct wasm_code, 1);
        *code = (struct wasm_code){{read.words[1], read.words[1] + size},
                                   g_strdup(name)
                                       ?: g_strdup_printf("wasm-function[%d]@%s", index, owner),
                                   module->file};
        g_tree_replace(module->codes, code, code);
    }
    return true;
}

static struct module *module_create(struct v8_reader *reader, uint64_t address, uint64_t script)
{
    struct module *module = g_new(struct module, 1);
    *module = (struct module){
        address, .script_id = v8_script_id(reader, script),
        .file =
            v8_read_text(reader, v8_follow(reader, script, reader->layout->facts[V8_SCRIPT_NAME])),
        .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .codes = g_tree_new_full(compare_codes, NULL, NULL, code_destroy)};
    uint64_t words[SEARCHED_WORDS + CODE_LISTS_SIZE];
    v8_gather(reader, words, &address, 1, sizeof words);
    for (size_t i = 0; i < SEARCHED_WORDS && !g_hash_table_size(module->names); i++)
        read_names(reader, module, words[i]);
    for (size_t i = 0; i < SEARCHED_WORDS && !module->code_lists; i++) {
        uint64_t map = address + 8 * i, root = words[i + MAP_ROOT];
        uint64_t place = words[i + MAP_FIRST] == map        ? words[i + VECTOR_START]
                         : word_at(reader, root + 8) == map ? root + 8 * NODE_VALUE
                                                            : 0;
        if (add_code(reader, module, word_at(reader, place)))
            module->code_lists = map;
    }
    return module;
}

/* The object's field of this type, or 0. */
static uint64_t find_field(struct v8_reader *reader, uint64_t object, enum v8_fact type,
                           unsigned *index)
{
    uint64_t words[SEARCHED_WORDS];
    v8_read(reader, words, object, 0, sizeof words);
    for (unsigned i = 0; words[0] && reader->layout->facts[type] && i <= SEARCHED_WORDS; i++) {
        unsigned at = i ? i - 1 : *index;
        if (v8_type(reader, v8_follow(reader, words[at], 0)) == reader->layout->facts[type])
            return words[*index = at];
    }
    return 0;
}

/* Puts the module of this instance first, if it can be found. */
static void learn_module(struct wasm_modules *modules, uint64_t instance)
{
    struct v8_reader *reader = modules->reader;
    /* Since Node 22, a frame has only the instance's data. */
    if (reader->layout->version >= 1204)
        instance = find_field(reader, instance, V8_TYPE_WASM_INSTANCE, &modules->instance_field);
    uint64_t address = find_field(reader, instance, V8_TYPE_WASM_MODULE, &modules->module_field);
    uint64_t script = find_field(reader, address, V8_TYPE_SCRIPT, &modules->script_field);
    uint32_t script_id = v8_script_id(reader, script);
    for (size_t i = 0; i < sizeof way_to_native_module; i++)
        address = word_at(reader, address + way_to_native_module[i]);
    if (!script_id || !address)
        return;
    for (GList *link = modules->known.head; link; link = link->next) {
        const struct module *module = link->data;
        if (module->address == address && module->script_id == script_id) {
            g_queue_unlink(&modules->known, link);
            g_queue_push_head_link(&modules->known, link);
            return;
        }
    }
    struct module *module = module_create(reader, address, script);
    if (module->code_lists)
        g_queue_push_head(&modules->known, module);
    else
        module_destroy(module);
    if (modules->known.length > MOST_MODULES)
        module_destroy(g_queue_pop_tail(&modules->known));
}

static void learn_code(struct v8_reader *reader, struct module *module, uint64_t pc)
{
    uint64_t lists[CODE_LISTS_SIZE], node[NODE_SIZE], nearest = 0;
    v8_gather(reader, lists, &module->code_lists, 1, sizeof lists);
    uint64_t at = lists[MAP_ROOT];
    for (int depth = 0; at && depth < DEEPEST_TREE; depth++) {
        v8_gather(reader, node, &at, 1, sizeof node);
        nearest = node[NODE_KEY] <= pc ? node[NODE_VALUE] : nearest;
        at = node[node[NODE_KEY] <= pc ? NODE_RIGHT : NODE_LEFT];
    }
    add_code(reader, module, nearest);

    uint64_t start = lists[VECTOR_START], count = (lists[VECTOR_END] - start) / 8;
    uint64_t first = word_at(reader, start);
    if (first != module->first_new || count < module->new_count)
        module->new_count = 0;
    module->first_new = first;
    while (module->new_count < MIN(count, MOST_CODES) &&
           add_code(reader, module, word_at(reader, start + 8 * module->new_count)))
        module->new_count++;
}

bool is_wasm_frame(const struct wasm_modules *modules, const struct snapshot *snapshot,
                   uint64_t record)
{
    return v8_frame_is(snapshot, record, modules->reader->layout->facts[V8_WASM_FRAME]);
}

const struct wasm_code *wasm_find(struct wasm_modules *modules, const struct snapshot *snapshot,
                                  uint64_t record, uint64_t pc)
{
    /* WasmCode changed its layout somewhere between Node 22 and 24. */
    uint32_t version = modules->reader->layout->version;
    if (version > 1204 && version < 1306)
        return NULL;
    uint64_t instance = 0, context;
    if (is_wasm_frame(modules, snapshot, record))
        snapshot_read(snapshot, record + V8_FRAME_FUNCTION, &instance);
    else if (pc == snapshot->pc && snapshot_read(snapshot, record + V8_FRAME_CONTEXT, &context) &&
             !v8_is_pointer(context))
        instance = snapshot->registers[INSTANCE_REGISTER];
    if (instance != modules->last_instance || snapshot->time != modules->last_time)
        learn_module(modules, instance);
    modules->last_instance = instance;
    modules->last_time = snapshot->time;

    struct module *module = g_queue_peek_head(&modules->known);
    struct wasm_code wanted = {{pc, pc + 1}};
    if (module && !g_tree_lookup(module->codes, &wanted))
        learn_code(modules->reader, module, pc);
    return module ? g_tree_lookup(module->codes, &wanted) : NULL;
}
