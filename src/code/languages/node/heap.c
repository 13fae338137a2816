#include "code/languages/node/heap.h"

#include "code/binary/exports.h"
#include "code/languages/node/names.h"
#include "code/languages/remote.h"
#include "code/unwind/state.h"
#include "common/proc/system_call.h"

/* What is the same in all the known versions. A pointer is its object's address plus one. */
#define FRAME_FUNCTION 16
#define MAP_TYPE 12
#define FIRST_NONSTRING_TYPE 128
#define STRING_LENGTH 12
#define STRING_CONTENT 16 /* the characters, or the first of the strings that it is made of */
#define STRING_EXTRA 24   /* the second of those, a slice's offset, or external characters */
#define SCOPE_LOCAL_COUNT 24
#define SCOPE_START 32 /* where it comes before the locals */
#define MOST_INLINE_LOCALS 74

enum string_type {
    STRING_PLAIN,
    STRING_JOINED,
    STRING_EXTERNAL,
    STRING_SLICED,
    STRING_FORM_MASK = 7,
    STRING_HAS_BYTES = 8,
    STRING_HAS_NO_POINTER = 16, /* of an external one */
};

#define LONGEST_NAME 1024
#define LONGEST_SOURCE (16 << 20)
#define MOST_PIECES 256
#define MOST_LINES 10000

enum fact {
    FUNCTION_SHARED,
    SHARED_TYPE,
    SHARED_SCOPE,
    SHARED_SCRIPT,
    SCOPE_TYPE,
    SCOPE_FIRST_LOCAL,
    SCRIPT_TYPE,
    SCRIPT_NAME,
    SCRIPT_SOURCE,
    FACT_COUNT,
};

/* Under any of these names, after "v8dbg_". */
static const char *const fact_names[FACT_COUNT][4] = {
    [FUNCTION_SHARED] = {"class_JSFunction__shared__SharedFunctionInfo"},
    [SHARED_TYPE] = {"type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"},
    [SHARED_SCOPE] = {"class_SharedFunctionInfo__name_or_scope_info__Object",
                      "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
                      "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_"},
    [SHARED_SCRIPT] = {"class_SharedFunctionInfo__script_or_debug_info__HeapObject",
                       "class_SharedFunctionInfo__script__Tagged_HeapObject_"},
    [SCOPE_TYPE] = {"type_ScopeInfo__SCOPE_INFO_TYPE"},
    [SCOPE_FIRST_LOCAL] = {"scopeinfo_idx_first_vars"},
    [SCRIPT_TYPE] = {"type_Script__SCRIPT_TYPE"},
    [SCRIPT_NAME] = {"class_Script__name__Object"},
    [SCRIPT_SOURCE] = {"class_Script__source__Object"},
};

struct v8_heap {
    struct script_commons *commons;
    uint32_t facts[FACT_COUNT];
    GHashTable *lines; /* by file, its length and a position: finding one reads the source */
    struct remote memory;
};

static bool read_fact(struct binary *binary, const char *const *names, uint32_t *value)
{
    for (; *names; names++) {
        g_autofree char *symbol = g_strconcat("v8dbg_", *names, NULL);
        uint64_t address = binary_find_export(binary, symbol);
        if (address)
            return binary_read(binary, address, value, sizeof *value) == sizeof *value;
    }
    return false;
}

struct v8_heap *v8_heap_create(struct binary *binary, struct script_commons *commons)
{
    g_autofree struct v8_heap *heap = g_new(struct v8_heap, 1);
    for (int fact = 0; fact < FACT_COUNT; fact++) {
        if (!read_fact(binary, fact_names[fact], &heap->facts[fact]))
            return NULL;
    }
    heap->commons = commons;
    heap->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return g_steal_pointer(&heap);
}

void v8_heap_destroy(struct v8_heap *heap)
{
    g_hash_table_unref(heap->lines);
    g_free(heap);
}

void v8_heap_begin(struct v8_heap *heap, int32_t tid)
{
    remote_begin(&heap->memory, tid);
}

/* 0 unless `object` is a pointer, and the bytes can be read. */
static uint64_t read_field(struct v8_heap *heap, uint64_t object, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    return (object & 1) && remote_read(&heap->memory, &value, object - 1 + offset, size) ? value
                                                                                         : 0;
}

static uint64_t follow(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
    return read_field(heap, object, offset, 8);
}

static uint32_t small_number(uint64_t word)
{
    return word >> 32;
}

static uint32_t type_of(struct v8_heap *heap, uint64_t object)
{
    uint64_t map = follow(heap, object, 0);
    return map & 1 ? read_field(heap, map, MAP_TYPE, 2) : UINT32_MAX;
}

static bool append_characters(struct v8_heap *heap, uint64_t address, size_t width, size_t count,
                              GArray *units)
{
    g_autofree uint8_t *bytes = g_malloc(count * width + 1);
    if (task_read_memory(heap->memory.tid, address, bytes, count * width) != count * width)
        return false;
    size_t start = units->len;
    gunichar2 *to = &g_array_index(g_array_set_size(units, start + count), gunichar2, start);
    for (size_t i = 0; i < count; i++)
        to[i] = width == 1 ? bytes[i] : bytes[2 * i] | bytes[2 * i + 1] << 8;
    return true;
}

/* Appends the UTF-16 units from `start` to `end`, as far as the string has them. */
static bool append_string(struct v8_heap *heap, uint64_t string, size_t start, size_t end,
                          GArray *units, int *pieces_left)
{
    uint32_t type = type_of(heap, string);
    if (type >= FIRST_NONSTRING_TYPE || (*pieces_left)-- <= 0)
        return false;
    end = MIN(end, read_field(heap, string, STRING_LENGTH, 4));
    if (start >= end)
        return true;
    size_t width = type & STRING_HAS_BYTES ? 1 : 2;
    uint64_t first = follow(heap, string, STRING_CONTENT),
             extra = follow(heap, string, STRING_EXTRA);
    switch (type & STRING_FORM_MASK) {
    case STRING_PLAIN:
        return append_characters(heap, string - 1 + STRING_CONTENT + start * width, width,
                                 end - start, units);
    case STRING_EXTERNAL:
        return !(type & STRING_HAS_NO_POINTER) &&
               append_characters(heap, extra + start * width, width, end - start, units);
    case STRING_JOINED: {
        size_t split = read_field(heap, first, STRING_LENGTH, 4);
        return append_string(heap, first, start, end, units, pieces_left) &&
               append_string(heap, extra, start - MIN(start, split), end - MIN(end, split), units,
                             pieces_left);
    }
    case STRING_SLICED:
        return append_string(heap, first, start + small_number(extra), end + small_number(extra),
                             units, pieces_left);
    default: /* it only points to another */
        return append_string(heap, first, start, end, units, pieces_left);
    }
}

/* The start of a string; NULL for any other object. */
static GArray *read_units(struct v8_heap *heap, uint64_t string, size_t most)
{
    g_autoptr(GArray) units = g_array_new(true, false, sizeof(gunichar2));
    return append_string(heap, string, 0, most, units, &(int){MOST_PIECES})
               ? g_steal_pointer(&units)
               : NULL;
}

static char *read_text(struct v8_heap *heap, uint64_t string)
{
    g_autoptr(GArray) units = read_units(heap, string, LONGEST_NAME);
    return units ? g_utf16_to_utf8((void *)units->data, units->len, NULL, NULL, NULL) : NULL;
}

static uint32_t find_line(struct v8_heap *heap, uint64_t script, const char *file,
                          uint32_t position)
{
    uint64_t source = follow(heap, script, heap->facts[SCRIPT_SOURCE]);
    g_autofree char *key = g_strdup_printf(
        "%u %u %s", position, (unsigned)read_field(heap, source, STRING_LENGTH, 4), file);
    uint32_t line = GPOINTER_TO_UINT(g_hash_table_lookup(heap->lines, key));
    g_autoptr(GArray) units =
        line || position > LONGEST_SOURCE ? NULL : read_units(heap, source, position);
    if (!units)
        return line;
    line = 1;
    for (unsigned i = 0; i < units->len; i++)
        line += g_array_index(units, gunichar2, i) == '\n';
    if (g_hash_table_size(heap->lines) >= MOST_LINES)
        g_hash_table_remove_all(heap->lines);
    g_hash_table_insert(heap->lines, g_steal_pointer(&key), GUINT_TO_POINTER(line));
    return line;
}

/*
 * After a scope's locals come the function's name, its slot, and the name that was inferred for it.
 * Its start follows those in older versions. The code of a script or module has no inferred name.
 */
static struct script_function *describe(struct v8_heap *heap, uint64_t scope, uint64_t script)
{
    uint64_t locals = small_number(follow(heap, scope, SCOPE_LOCAL_COUNT));
    uint64_t first_local = 8 + UINT64_C(8) * heap->facts[SCOPE_FIRST_LOCAL];
    uint64_t at = first_local + 8 * (locals + (locals <= MOST_INLINE_LOCALS ? locals : 1));
    g_autofree char *name = read_text(heap, follow(heap, scope, at));
    uint64_t guess = follow(heap, scope, at + 16);
    g_autofree char *inferred = read_text(heap, guess);
    g_autofree char *file = read_text(heap, follow(heap, script, heap->facts[SCRIPT_NAME]));
    uint64_t start = follow(heap, scope, first_local > SCOPE_START ? SCOPE_START : at + 24);
    bool is_function = (guess & 1) && start && !(start & 1);
    if (!is_function)
        return v8_named_function(heap->commons, NULL, file ?: "", 1);
    return v8_named_function(heap->commons, name && *name ? name : inferred ?: "", file ?: "",
                             find_line(heap, script, file ?: "", small_number(start)));
}

struct script_function *v8_heap_function(struct v8_heap *heap, const struct snapshot *snapshot,
                                         uint64_t record)
{
    uint64_t slot = record - FRAME_FUNCTION, object, now = 0;
    if (!snapshot_read(snapshot, slot, &object))
        return NULL;
    uint64_t shared = follow(heap, object, heap->facts[FUNCTION_SHARED]);
    uint64_t scope = follow(heap, shared, heap->facts[SHARED_SCOPE]);
    uint64_t script = follow(heap, shared, heap->facts[SHARED_SCRIPT]);
    if (type_of(heap, shared) != heap->facts[SHARED_TYPE] ||
        type_of(heap, scope) != heap->facts[SCOPE_TYPE] ||
        type_of(heap, script) != heap->facts[SCRIPT_TYPE])
        return NULL;
    struct script_function *function = describe(heap, scope, script);
    /* The collector would have changed the slot along with the object's place. */
    task_read_memory(heap->memory.tid, slot, &now, sizeof now);
    return now == object ? function : NULL;
}
