#include "code/languages/hotspot/methods.h"

#include <string.h>

#include "code/languages/hotspot/kotlin.h"
#include "common/base/keys.h"

#define MOST_METHODS 50000

#define HAS_LINES 1
#define LONG_ENTRY 0xff

struct line_start {
    int64_t index;
    uint32_t line;
};

static void method_destroy(void *data)
{
    struct method *method = data;
    script_function_unref(method->function);
    g_array_unref(method->lines);
    g_free(method);
}

void methods_init(struct methods *methods, struct vm *vm, struct script_commons *commons)
{
    *methods =
        (struct methods){vm,
                         commons,
                         g_hash_table_new_full(key_hash, NULL, NULL, method_destroy),
                         g_hash_table_new_full(key_hash, NULL, NULL, (GDestroyNotify)g_array_unref),
                         {vm}};
}

void methods_deinit(struct methods *methods)
{
    g_hash_table_unref(methods->by_address);
    g_hash_table_unref(methods->kotlin_lines);
}

/* Each entry moves the index and the line on: by one byte, or after a mark by two numbers. */
static void read_lines(struct vm *vm, uint64_t at, GArray *lines)
{
    struct line_start start = {0};
    for (uint32_t byte; lines->len <= UINT16_MAX && (byte = vm_read(vm, at++, 1));) {
        start.index += byte == LONG_ENTRY ? vm_take_signed(vm, &at) : (int32_t)(byte >> 3);
        start.line += byte == LONG_ENTRY ? (uint32_t)vm_take_signed(vm, &at) : byte & 7;
        g_array_append_val(lines, start);
    }
}

uint32_t method_line(const struct method *method, int64_t index)
{
    struct line_start best = {-1};
    for (unsigned i = 0; i < method->lines->len; i++) {
        const struct line_start *start = &g_array_index(method->lines, struct line_start, i);
        if (start->index <= index && start->index >= best.index)
            best = *start;
    }
    return best.line;
}

static void correct_kotlin_lines(struct methods *methods, uint64_t pool, GArray *lines)
{
    struct vm *vm = methods->vm;
    void *key =
        (void *)(class_serial(&methods->lifetimes, vm_get(vm, pool, VM_POOL_CLASS)) << 32 ^ pool);
    GArray *table = g_hash_table_lookup(methods->kotlin_lines, key);
    if (!table)
        g_hash_table_insert(methods->kotlin_lines, key, table = kotlin_read_lines(vm, pool));
    for (unsigned i = 0; i < lines->len; i++) {
        struct line_start *start = &g_array_index(lines, struct line_start, i);
        start->line = kotlin_true_line(table, start->line);
    }
}

/* "Parser.parse", in "org/example/Parser.java". */
static struct script_function *name_method(struct methods *methods, uint64_t body,
                                           struct method *method)
{
    struct vm *vm = methods->vm;
    uint64_t pool = vm_get(vm, body, VM_BODY_POOL), source = vm_get(vm, pool, VM_POOL_SOURCE);
    g_autofree char *own_name =
        vm_symbol(vm, vm_pool_symbol(vm, pool, vm_get(vm, body, VM_BODY_NAME)));
    g_autofree char *path =
        vm_symbol(vm, vm_get(vm, vm_get(vm, pool, VM_POOL_CLASS), VM_CLASS_NAME));
    g_autofree char *source_name = source ? vm_symbol(vm, vm_pool_symbol(vm, pool, source)) : NULL;
    if (vm->has_failed || !*own_name || !*path)
        return NULL;
    if (source_name &&
        (g_str_has_suffix(source_name, ".kt") || g_str_has_suffix(source_name, ".kts")))
        correct_kotlin_lines(methods, pool, method->lines);

    /* A hidden class's name ends in its address, which differs in every run. */
    char *address = strstr(path, "+0x");
    if (address)
        *address = '\0';
    const char *class_name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    g_autofree char *name = g_strconcat(class_name, ".", own_name, NULL);
    g_autofree char *file = g_strdup_printf("%.*s%s", (int)(class_name - path), path,
                                            source_name ? source_name : class_name);
    return commons_function(methods->commons, LANGUAGE_JAVA, name, file, method_line(method, 0));
}

static uint64_t class_of(struct vm *vm, uint64_t body)
{
    return vm_get(vm, vm_get(vm, body, VM_BODY_POOL), VM_POOL_CLASS);
}

/* A class that an agent redefines keeps its number, but gets new bodies. */
static uint64_t read_identity(struct methods *methods, uint64_t address)
{
    struct vm *vm = methods->vm;
    vm->has_failed = false;
    uint64_t body = vm_get(vm, address, VM_METHOD_BODY);
    return (class_serial(&methods->lifetimes, class_of(vm, body)) << 16 |
            vm_get(vm, body, VM_BODY_NAME)) *
               UINT64_C(0x9e3779b97f4a7c15) +
           body;
}

static struct method *read_method(struct methods *methods, uint64_t address)
{
    struct vm *vm = methods->vm;
    uint64_t identity = read_identity(methods, address);
    uint64_t body = vm_get(vm, address, VM_METHOD_BODY), start = body + vm_fact(vm, VM_BODY_SIZE);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct line_start));
    struct method method = {.bytecode = {start, start + vm_get(vm, body, VM_BODY_CODE_SIZE)},
                            .lines = lines,
                            .identity = identity};
    if (vm_get(vm, body, VM_BODY_FLAGS) & HAS_LINES)
        read_lines(vm, method.bytecode.end, lines);
    method.function = name_method(methods, body, &method);
    if (!method.function)
        return NULL;
    method.lifetime = lifetime_of_class(&methods->lifetimes, class_of(vm, body));
    script_function_ref(method.function);
    g_array_ref(lines);
    return g_memdup2(&method, sizeof method);
}

static bool is_still_there(struct methods *methods, uint64_t address, struct method *method)
{
    struct lifetimes *lifetimes = &methods->lifetimes;
    bool is_alive = lifetimes->collections && method->on_stack_at >= lifetimes->quiet_since;
    return lifetimes->stack_time <= method->lifetime.until ||
           lifetime_renew(lifetimes, &method->lifetime,
                          is_alive || read_identity(methods, address) == method->identity);
}

/* The one that has the address now, or else the last that was seen there. */
static struct method *find_latest(struct methods *methods, uint64_t address)
{
    struct method *known = g_hash_table_lookup(methods->by_address, (void *)address);
    if (known && is_still_there(methods, address, known))
        return known;
    methods->lifetimes.has_seen_unloading |= known != NULL;
    struct method *method = address % 8 ? NULL : read_method(methods, address);
    if (!method)
        return known;
    if (g_hash_table_size(methods->by_address) >= MOST_METHODS) {
        g_hash_table_remove_all(methods->by_address);
        g_hash_table_remove_all(methods->kotlin_lines);
    }
    g_hash_table_insert(methods->by_address, (void *)address, method);
    return method;
}

bool methods_exists(struct methods *methods, uint64_t address)
{
    return find_latest(methods, address);
}

const struct method *methods_find(struct methods *methods, uint64_t address)
{
    struct method *method = find_latest(methods, address);
    if (!method || !lifetime_holds_stack(&methods->lifetimes, &method->lifetime))
        return NULL;
    method->on_stack_at = MAX(method->on_stack_at, methods->lifetimes.stack_time);
    return method;
}
