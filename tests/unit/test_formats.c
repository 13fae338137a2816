/* Seeded: random profiles must come back from each Firefox format as they were written. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "read/formats/load.h"
#include "read/profile/call_tree.h"
#include "read/save/save.h"
#include "read/transform/selection.h"

#define SEEDS 150

#define PICK(random, array) ((array)[g_rand_int_range(random, 0, G_N_ELEMENTS(array))])

/* Each means something to JSON, or to the syntax of the Gecko format's locations. */
static const char *const names[] = {
    "main",      "",           "connect db:5432", "0x1234",          "f (in x)",    "g (a.js:1:2)",
    "a\"b\\c\n", "日本語\xff", "GeckoMain",       "operator()(int)", FRAME_BLOCKED, FRAME_STARVED,
};

static uint32_t below(GRand *random, uint32_t count)
{
    return g_rand_int_range(random, 0, count);
}

static void add_stacks(struct profile *profile, GRand *random)
{
    uint32_t libraries[] = {
        PROFILE_NONE,
        profile_add_library(profile,
                            &(struct profile_library){"app", "/bin/app", "abcd", "x86_64"}),
        profile_add_library(profile, &(struct profile_library){"app", "/opt/app", "ef01"}),
    };
    for (int i = 1 + below(random, 40); i > 0; i--) {
        struct profile_function function = {PICK(random, names),
                                            below(random, 2) ? "/src/a.c" : NULL,
                                            PICK(random, libraries), below(random, 3)};
        struct profile_frame frame = {.function = profile_add_function(profile, &function),
                                      .category = below(random, CATEGORY_PROFILER + 1),
                                      .line = below(random, 500),
                                      .inline_depth = below(random, 3),
                                      .address = PROFILE_NO_ADDRESS};
        frame.is_estimated = below(random, 2);
        if (function.library != PROFILE_NONE && below(random, 4))
            frame.address = g_rand_int(random);
        uint32_t parent = below(random, profile->stacks->len + 1) - 1;
        profile_add_stack(profile, parent, profile_add_frame(profile, &frame));
    }
}

static void add_marker(struct profile *profile, GRand *random, uint32_t thread)
{
    static const struct profile_field fields[] = {
        {"size", "Size", "bytes"}, {"text"}, {"flow", "Flow", "flow-id"}, {"done"}};
    struct profile_value values[] = {
        {"size", VALUE_NUMBER, .number = g_rand_double_range(random, -1e18, 1e18)},
        {"text", VALUE_STRING, .string = PICK(random, names)},
        {"flow", VALUE_STRING, .string = PICK(random, names)},
        {"done", VALUE_BOOLEAN, .boolean = below(random, 2)},
    };
    struct profile_marker marker = {
        .name = PICK(random, names),
        .start = 1 + below(random, 1000000) / 1e3,
        .phase = below(random, PHASE_CLOSE + 1),
        .schema = profile_add_schema(profile, "Job", NULL, DISPLAY_CHART, fields, 4)};
    marker.end = marker.start + below(random, 1000) / 8.0;
    struct profile_cause cause = {below(random, profile->stacks->len), 1 + below(random, 99), 5};
    profile_add_marker(profile, thread, marker, below(random, 2) ? &cause : NULL, values,
                       below(random, 5));
}

/* Weights are whole multiples of `grain`. */
static void add_thread(struct profile *profile, GRand *random, uint32_t process, double grain)
{
    uint32_t index = profile_add_thread(profile, process, 1 + below(random, 1000));
    struct profile_thread *thread = profile_thread_at(profile, index);
    thread->name = profile_intern(profile, PICK(random, names));
    thread->start = thread->end = below(random, 100);
    for (int i = below(random, 30); i > 0; i--) {
        struct profile_sample sample = {thread->end, grain * (1 + below(random, 20 / grain)), 0,
                                        below(random, profile->stacks->len)};
        sample.cpu = below(random, 2) ? sample.weight : 0;
        column_append(thread->samples, &sample);
        thread->end += sample.weight;
    }
    for (int i = below(random, 6); i > 0; i--)
        add_marker(profile, random, index);
}

static struct profile *random_profile(guint32 seed, double grain)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct profile *profile = profile_create();
    profile->meta.start_time = 1.7e12 + g_rand_double(random);
    profile->meta.start = 0;
    profile->meta.end = 2000;
    profile->meta.interval = 1;
    add_stacks(profile, random);
    for (int i = 1 + below(random, 4); i > 0; i--) {
        uint32_t index = profile_add_process(profile, 1 + below(random, 3));
        struct profile_process *process = profile_process_at(profile, index);
        process->name = profile_intern(profile, PICK(random, names));
        process->parent_pid = below(random, 3);
        process->nice = below(random, 2) ? NAN : g_rand_int_range(random, -20, 20);
        for (int threads = 1 + below(random, 3); threads > 0; threads--)
            add_thread(profile, random, index, grain);
        uint32_t counter = profile_add_counter(profile, index, PICK(random, names));
        for (int time = 0; time < 5; time++) {
            struct profile_point point = {time, g_rand_int(random) / 4.0};
            column_append(profile_counter_at(profile, counter)->points, &point);
        }
    }
    profile_settle_main_threads(profile);
    return profile;
}

static void describe_stack(GString *text, const struct profile *profile, uint32_t stack,
                           enum profile_format format)
{
    for (; stack != PROFILE_NONE; stack = profile_stack_at(profile, stack)->parent) {
        const struct profile_frame *frame = profile_leaf_frame(profile, stack);
        const struct profile_function *function = profile_function_at(profile, frame->function);
        g_string_append_printf(text, " <%s|%s|%u|%u|%d", function->name,
                               profile_library_name(profile, frame->function) ?: "-",
                               frame->category, frame->line, frame->is_estimated);
        if (format == FORMAT_GECKO)
            continue;
        g_string_append_printf(text, "|%s|%u|%u|%" G_GUINT64_FORMAT, function->file ?: "-",
                               function->line, frame->inline_depth, frame->address);
        if (function->library != PROFILE_NONE)
            g_string_append(text, profile_library_at(profile, function->library)->build_id);
    }
}

static void describe_marker(GString *text, const struct profile *profile,
                            const struct profile_marker *marker, enum profile_format format)
{
    struct profile_range range = profile_marker_range(profile, marker);
    g_string_append_printf(text, "\nmarker %s %d %.3f %.3f", marker->name, marker->phase,
                           range.start, range.end);
    for (size_t i = 0; i < marker->value_count; i++) {
        const struct profile_value *value =
            &g_array_index(profile->values, struct profile_value, marker->first_value + i);
        if (value->type == VALUE_STRING)
            g_string_append_printf(text, " %s='%s'", value->key, value->string);
        else
            g_string_append_printf(text, " %s=%a", value->key,
                                   value->type == VALUE_NUMBER ? value->number : value->boolean);
    }
    if (marker->cause != PROFILE_NONE) {
        const struct profile_cause *cause =
            &g_array_index(profile->causes, struct profile_cause, marker->cause);
        g_string_append_printf(text, " from %d at %g", cause->tid, cause->time);
        describe_stack(text, profile, cause->stack, format);
    }
}

/* The Gecko format has a row for each interval, and not the samples' own weights. */
static void describe_samples(GString *text, const struct profile *profile, const Column *samples,
                             enum profile_format format)
{
    FOR_EACH(const struct profile_sample, sample, samples) {
        for (int row = 0; row < (format == FORMAT_GECKO ? sample->weight : 1); row++) {
            if (format == FORMAT_GECKO)
                g_string_append_printf(text, "\nrow %.0f", floor(sample->time) + row);
            else
                g_string_append_printf(text, "\nsample %.3f %.3f %.3f", sample->time,
                                       sample->weight, fmax(sample->cpu, 0));
            describe_stack(text, profile, sample->stack, format);
        }
    }
}

/* All that the format promises to keep, with no table index in it. */
static char *describe(const struct profile *profile, enum profile_format format)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%a %g %g", profile->meta.start_time, profile->meta.start,
                    profile->meta.end);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        const struct profile_process *process = profile_process_at(profile, thread->process);
        g_string_append_printf(text, "\nthread %s %s %d %g %d %s %d %.3f %.3f", process->id,
                               process->name, process->parent_pid, process->nice, thread->tid,
                               thread->name, thread->is_main, thread->start, thread->end);
        describe_samples(text, profile, thread->samples, format);
        FOR_EACH(const struct profile_marker, marker, thread->markers)
            describe_marker(text, profile, marker, format);
    }
    FOR_EACH(const struct profile_counter, counter, profile->counters) {
        g_string_append_printf(text, "\ncounter %u %s", counter->process, counter->name);
        FOR_EACH(const struct profile_point, point, counter->points)
            g_string_append_printf(text, " %g:%.2f", point->time, point->level);
    }
    return g_string_free(text, false);
}

static struct profile *write_then_read(const struct profile *profile, enum profile_format format,
                                       enum load_detail detail)
{
    int descriptor = memfd_create("profile", MFD_CLOEXEC);
    g_assert_cmpint(profile_save_to_descriptor(profile, descriptor, &(struct save_options){format}),
                    ==, 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    g_autoptr(GError) error = NULL;
    g_autoptr(Input) input = input_open(path, &error);
    g_assert_no_error(error);
    struct profile *read = profile_load(input, detail, &error);
    g_assert_no_error(error);
    close(descriptor);
    return read;
}

static void assert_same_lines(const char *expected, const char *found, guint32 seed)
{
    g_auto(GStrv) left = g_strsplit(expected, "\n", -1);
    g_auto(GStrv) right = g_strsplit(found, "\n", -1);
    for (size_t i = 0; left[i] || right[i]; i++) {
        if (g_strcmp0(left[i], right[i]) != 0)
            g_error("seed %u: wrote '%s' and read '%s'", seed, left[i] ?: "", right[i] ?: "");
    }
}

static void test_round_trip(const void *data)
{
    enum profile_format format = GPOINTER_TO_INT(data);
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Profile) written = random_profile(seed, format == FORMAT_GECKO ? 1 : 0.001);
        g_autoptr(Profile) read = write_then_read(written, format, LOAD_EVERYTHING);
        g_autofree char *expected = describe(written, format), *found = describe(read, format);
        assert_same_lines(expected, found, seed);
    }
}

static double tree_total(GArray *tree)
{
    double total = call_node_at(tree, CALL_TREE_ROOT)->total;
    g_array_unref(tree);
    return total;
}

static double whole_time(const struct profile *profile)
{
    return profile ? tree_total(call_tree_create(profile, TOP_THREAD, NULL, NULL)) : 0;
}

static void test_totals_survive(void)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Profile) profile = random_profile(seed, 0.001);
        double total = 0;
        FOR_EACH(const struct profile_thread, thread, profile->threads)
            total += thread->end - thread->start;

        g_autoptr(Profile) folded = write_then_read(profile, FORMAT_FIREFOX, LOAD_POOLED);
        g_assert_cmpfloat_with_epsilon(whole_time(folded), total, 1e-6);
        g_autoptr(Profile) rows = write_then_read(profile, FORMAT_GECKO, LOAD_EVERYTHING);
        g_assert_cmpfloat_with_epsilon(whole_time(rows), total, profile->meta.interval);

        struct selection early = selection_of_everything(), late = early;
        early.window.end = late.window.start = 50.5 + seed;
        g_autoptr(Profile) first = profile_select(profile, &early, NULL);
        g_autoptr(Profile) second = profile_select(profile, &late, NULL);
        g_assert_cmpfloat_with_epsilon(whole_time(first) + whole_time(second), total, 1e-6);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/formats/processed", GINT_TO_POINTER(FORMAT_FIREFOX), test_round_trip);
    g_test_add_data_func("/formats/gecko", GINT_TO_POINTER(FORMAT_GECKO), test_round_trip);
    g_test_add_func("/formats/totals", test_totals_survive);
    return g_test_run();
}
