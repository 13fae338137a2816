#include "code/symbols/kernel_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "code/binary/cache.h"
#include "code/binary/cursor.h"
#include "common/base/order.h"

/* The name changes with the layout. */
#define CACHE_NAME "kernel-symbols-2"

struct entry {
    uint64_t address;
    uint64_t name; /* an offset from the end of the entries; to "" if it is no function */
};

struct layout {
    char boot_id[40];
    struct address_range lasting; /* the kernel proper: modules and BPF programs come and go */
    uint64_t count, size;
    struct entry entries[];
};

/* Of a function's aliases, the kernel lists first the one that it would print itself. */
DEFINE_ORDER(compare_entries, struct entry,
             COMPARE(a->address, b->address) ?: COMPARE(b->name, a->name))

/* Each line is "ADDRESS TYPE NAME", and then a tab and the module if there is one. */
static void read_lines(FILE *list, GArray *entries, GString *names, struct address_range *lasting)
{
    g_autofree char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, list) > 0) {
        char *at;
        struct entry entry = {strtoull(line, &at, 16)};
        if (strlen(at) < 4)
            continue;
        bool is_code = strchr("tTwW", at[1]);
        if (is_code && !entry.address)
            return;
        char *name = at + 3;
        name[strcspn(name, "\t\n")] = '\0';
        if (strcmp(name, "_stext") == 0) {
            lasting->start = entry.address;
            continue;
        }
        if (strcmp(name, "_etext") == 0) {
            lasting->end = entry.address;
        } else if (is_code && strcmp(name, "_einittext") != 0) {
            entry.name = names->len;
            g_string_append_len(names, name, strlen(name) + 1);
        }
        g_array_append_val(entries, entry);
    }
}

static GBytes *read_list(const char *boot_id)
{
    FILE *list = fopen("/proc/kallsyms", "re");
    if (!list)
        return NULL;
    struct layout header = {0};
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
    g_autoptr(GString) names = g_string_new_len("", 1);
    read_lines(list, entries, names, &header.lasting);
    fclose(list);
    if (!header.lasting.end)
        return NULL;
    g_array_sort(entries, compare_entries);
    g_strlcpy(header.boot_id, boot_id, sizeof header.boot_id);
    header.count = entries->len;
    header.size = sizeof header + entries->len * sizeof(struct entry) + names->len;

    GByteArray *table = g_byte_array_new();
    g_byte_array_append(table, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(table, (const uint8_t *)entries->data, entries->len * sizeof(struct entry));
    g_byte_array_append(table, (const uint8_t *)names->str, names->len);
    return g_byte_array_free_to_bytes(table);
}

static GBytes *read_cached(const char *boot_id)
{
    g_autoptr(GBytes) table = cache_read(CACHE_NAME);
    size_t size = 0;
    const struct layout *layout = table ? g_bytes_get_data(table, &size) : NULL;
    bool is_usable = size >= sizeof *layout && layout->size == size &&
                     strncmp(layout->boot_id, boot_id, sizeof layout->boot_id) == 0 &&
                     layout->count <= (size - sizeof *layout) / sizeof(struct entry);
    return is_usable ? g_steal_pointer(&table) : NULL;
}

GBytes *kernel_table_load(const char *boot_id, struct address_range wanted)
{
    g_autoptr(GBytes) cached = read_cached(boot_id);
    const struct layout *layout = cached ? g_bytes_get_data(cached, NULL) : NULL;
    if (layout && range_contains(layout->lasting, wanted.start) &&
        range_contains(layout->lasting, wanted.end - 1))
        return g_steal_pointer(&cached);
    GBytes *table = read_list(boot_id);
    if (table && !cached)
        cache_write(CACHE_NAME, table);
    return table;
}

const char *kernel_table_find(GBytes *table, uint64_t address, uint64_t *start)
{
    size_t size;
    const struct layout *layout = g_bytes_get_data(table, &size);
    size_t low = COUNT_WHILE(i, layout->count, layout->entries[i].address <= address);
    if (low == 0)
        return NULL;
    const struct entry *entry = &layout->entries[low - 1];
    size_t names = sizeof *layout + layout->count * sizeof *entry;
    struct byte_cursor cursor = byte_cursor_at(layout, size, names + entry->name);
    const char *name = take_string(&cursor);
    *start = entry->address;
    return name && *name ? name : NULL;
}
