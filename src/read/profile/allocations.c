#include "read/profile/allocations.h"

#include <math.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/keys.h"
#include "read/profile/scripts.h"

static const struct {
    const char *name, *text;
} measures[MEASURE_COUNT] = {
    [MEASURE_TIME] = {"time", "of thread time"},
    [MEASURE_ALLOCATED] = {"allocated", "allocated"},
    [MEASURE_LIVE] = {"live", "live at the end"},
    [MEASURE_PEAK] = {"peak", "live at the peak"},
};

bool measure_parse(const char *name, enum measure *measure, GError **error)
{
    for (*measure = 0; *measure < MEASURE_COUNT; ++*measure) {
        if (g_ascii_strcasecmp(name, measures[*measure].name) == 0)
            return true;
    }
    return fail(error, "'%s' is not a measure (choose time, allocated, live or peak)", name);
}

const char *measure_text(enum measure measure)
{
    return measures[measure].text;
}

void process_add_allocation(struct profile_process *process,
                            const struct profile_allocation *allocation)
{
    if (!process->allocations)
        process->allocations = column_of(struct profile_allocation);
    column_append(process->allocations, allocation);
}

/* For anything that starts with its time. The sort is stable. */
static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return COMPARE(a, b);
}

void process_sort_allocations(struct profile_process *process)
{
    if (process->allocations)
        column_sort(process->allocations, compare_times);
}

bool profile_samples_allocations(const struct profile *profile)
{
    FOR_EACH(const struct profile_process, process, profile->processes) {
        if (process->allocation_interval > 0)
            return true;
    }
    return false;
}

bool profile_knows_allocations(const struct profile *profile)
{
    FOR_EACH(const struct profile_process, process, profile->processes) {
        if (process->allocations || (process->allocation_interval > 0 && !process->unseen_heap))
            return true;
    }
    return false;
}

Column *process_heap_changes(const struct profile_process *process)
{
    Column *changes = column_of(struct heap_change);
    for (uint32_t i = 0; process->allocations && i < process->allocations->len; i++) {
        const struct profile_allocation *each =
            &g_array_index(process->allocations, struct profile_allocation, i);
        scratch_pass(i, sizeof *each);
        struct heap_change pair[] = {{each->start, i}, {each->end, i, true}};
        column_extend(changes, pair, isnan(each->end) ? 1 : 2);
    }
    column_sort(changes, compare_times);
    return changes;
}

/*
 * What each allocation adds to the bytes that are live at a moment. In a flood a sample stands for
 * many blocks, and if it was freed before its thread took two more, they did not live all at once.
 */
static double *momentary_weights(const struct profile_process *process)
{
    Column *all = process->allocations;
    const struct profile_allocation *first = (void *)all->data;
    double *weights = g_new(double, all->len + 1);
    g_autofree const struct profile_allocation **next =
        g_new(const struct profile_allocation *, all->len + 1);
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    for (size_t i = all->len; i-- > 0;) {
        const struct profile_allocation *each = &first[i];
        next[i] = g_hash_table_lookup(latest, GINT_TO_POINTER(each->tid));
        g_hash_table_insert(latest, GINT_TO_POINTER(each->tid), (void *)each);
        const struct profile_allocation *second = next[i] ? next[next[i] - first] : NULL;
        bool is_fleeting = !each->is_carried && each->end < (second ? second->start : INFINITY);
        double unthinned = fmax(each->bytes / each->count, 2 * process->allocation_interval);
        weights[i] = is_fleeting ? fmin(each->bytes, rint(unthinned)) : each->bytes;
    }
    return weights;
}

static struct profile_point find_peak(const struct profile_process *process, const double *weights)
{
    g_autoptr(Column) changes = process_heap_changes(process);
    double level = 0;
    struct profile_point peak = {NAN};
    FOR_EACH(const struct heap_change, change, changes) {
        level += change->is_free ? -weights[change->allocation] : weights[change->allocation];
        if (level > peak.level && (change + 1 == change_end || change[1].time > change->time))
            peak = (struct profile_point){change->time, level};
    }
    return peak;
}

double process_peak_bytes(const struct profile_process *process)
{
    if (!process->allocations)
        return 0;
    g_autofree double *weights = momentary_weights(process);
    return find_peak(process, weights).level;
}

void memory_sums_add(struct memory_sums *sums, const struct memory_sums *more)
{
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        sums->bytes[measure] += more->bytes[measure];
        sums->counts[measure] += more->counts[measure];
    }
}

static void add_rows(GArray *rows, const struct profile_process *process, const GSList *threads)
{
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) places = g_hash_table_new(key_hash, NULL);
    const struct profile_thread *main_thread = threads->data;
    for (; threads; threads = threads->next) {
        const struct profile_thread *thread = threads->data;
        g_hash_table_insert(by_tid, GINT_TO_POINTER(thread->tid), threads->data);
        main_thread = thread->is_main ? thread : main_thread;
    }
    g_autofree double *weights = momentary_weights(process);
    double peak = find_peak(process, weights).time;
    FOR_EACH(const struct profile_allocation, each, process->allocations) {
        void *key = key_from_pair(each->tid, each->stack);
        unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
        if (!place) {
            struct memory_row row = {g_hash_table_lookup(by_tid, GINT_TO_POINTER(each->tid))
                                         ?: main_thread,
                                     each->stack};
            place = g_array_append_val(rows, row)->len;
            g_hash_table_insert(places, key, GUINT_TO_POINTER(place));
        }
        struct memory_sums *sums = &g_array_index(rows, struct memory_row, place - 1).sums;
        const double shares[MEASURE_COUNT] = {
            [MEASURE_ALLOCATED] = !each->is_carried,
            [MEASURE_LIVE] = isnan(each->end),
            [MEASURE_PEAK] =
                each->start <= peak && !(each->end <= peak)
                    ? weights[each - (struct profile_allocation *)process->allocations->data] /
                          each->bytes
                    : 0,
        };
        for (int measure = 0; measure < MEASURE_COUNT; measure++) {
            sums->bytes[measure] += shares[measure] * each->bytes;
            sums->counts[measure] += shares[measure] * each->count;
        }
    }
}

static GArray *rows_of(const struct profile *profile, uint32_t only)
{
    GArray *rows = array_of(struct memory_row);
    GSList **threads = profile_threads_by_process(profile);
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        if (profile_process_at(profile, i)->allocations && threads[i] &&
            (only == PROFILE_NONE || only == i))
            add_rows(rows, profile_process_at(profile, i), threads[i]);
    }
    profile_free_thread_lists(profile, threads);
    return rows;
}

GArray *profile_memory_rows(const struct profile *profile)
{
    return rows_of(profile, PROFILE_NONE);
}

void profile_weigh_by(struct profile *profile, enum measure measure)
{
    FOR_EACH(struct profile_thread, thread, profile->threads)
        thread->samples->len = 0;
    g_autoptr(GArray) rows = profile_memory_rows(profile);
    FOR_EACH(const struct memory_row, row, rows) {
        struct profile_sample sample = {profile->meta.start, row->sums.bytes[measure], 0,
                                        row->stack};
        if (sample.weight > 0)
            column_append(row->thread->samples, &sample);
    }
}

static bool wraps_allocator(const struct profile *profile, uint32_t function)
{
    static const char *const names[] = {
        "*malloc",  "*calloc",     "*realloc",      "*_Malloc", "*_Calloc",       "*_Realloc",
        "*_alloc",  "g_malloc*",   "operator new*", "std::*",   "* std::*",       "__gnu_cxx::*",
        "alloc::*", "<alloc::*",   "core::*",       "<core::*", "<T as alloc::*", "hashbrown::*",
        "alloc",    "allocUnsafe", "__rust_*",      "__rdl_*",
    };
    const char *name = profile_function_at(profile, function)->name;
    const char *library = profile_library_name(profile, function);
    /* Not what stands among the arguments. */
    g_autofree char *head = g_strndup(name, strcspn(name + (*name == '<'), "(<") + (*name == '<'));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_pattern_match_simple(names[i], head))
            return true;
    }
    return library &&
           (g_str_has_prefix(library, "libc.so") || g_str_has_prefix(library, "libstdc++"));
}

uint32_t allocation_site(const struct profile *profile, uint32_t stack)
{
    uint32_t site = PROFILE_NONE;
    for (uint32_t at = stack; at != PROFILE_NONE; at = profile_stack_at(profile, at)->parent) {
        const struct profile_frame *frame = profile_leaf_frame(profile, at);
        /* An interpreter allocates for the script that it runs. */
        bool is_script = frame_is_script(profile, frame);
        if ((!is_script && site != PROFILE_NONE) || wraps_allocator(profile, frame->function))
            continue;
        if (is_script)
            return frame->function;
        site = frame->function;
    }
    return site == PROFILE_NONE ? profile_leaf_frame(profile, stack)->function : site;
}

static int compare_heaviest_first(const void *left, const void *right, void *order)
{
    const struct function_memory *a = left, *b = right;
    const enum measure keys[] = {GPOINTER_TO_INT(order), MEASURE_ALLOCATED};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (a->own.bytes[keys[i]] != b->own.bytes[keys[i]])
            return a->own.bytes[keys[i]] < b->own.bytes[keys[i]] ? 1 : -1;
    }
    return 0;
}

GArray *profile_memory_by_function(const struct profile *profile, uint32_t process,
                                   enum measure order)
{
    GArray *functions = array_of(struct function_memory);
    g_autoptr(GArray) rows = rows_of(profile, process);
    /* By function: its place plus one, and the last row that it was counted for. */
    g_autofree uint32_t *places = g_new0(uint32_t, profile->functions->len + 1);
    g_autofree const void **counted = g_new0(const void *, profile->functions->len + 1);
    FOR_EACH(const struct memory_row, row, rows) {
        uint32_t site = allocation_site(profile, row->stack);
        for (uint32_t at = row->stack; at != PROFILE_NONE;
             at = profile_stack_at(profile, at)->parent) {
            uint32_t function = profile_leaf_frame(profile, at)->function;
            if (counted[function] == row)
                continue;
            counted[function] = row;
            if (!places[function])
                places[function] =
                    g_array_append_vals(functions, &(struct function_memory){function}, 1)->len;
            struct function_memory *entry =
                &g_array_index(functions, struct function_memory, places[function] - 1);
            memory_sums_add(&entry->total, &row->sums);
            if (function == site)
                memory_sums_add(&entry->own, &row->sums);
        }
    }
    g_array_sort_with_data(functions, compare_heaviest_first, GINT_TO_POINTER(order));
    return functions;
}
