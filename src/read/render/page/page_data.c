/*
 * The page adds up whatever is selected, but knows no rule. Each sample comes as a leaf, which says
 * in which node of the flame graph, and in which row of the table, its time counts.
 */
#include "read/render/page/page_data.h"

#include "read/formats/markup.h"
#include "read/profile/call_tree.h"
#include "read/render/page/page_counters.h"
#include "read/render/page/page_markers.h"
#include "read/render/page/page_overview.h"
#include "read/render/words.h"

/* Past these the page gets slow to open and too big to attach. It says what was given up. */
#define SAMPLE_BUDGET 400000
#define COARSE_SLICES 500

struct leaf {
    uint32_t node, row;
    enum wait_role role;
    bool is_blocked, is_estimated, is_sampled;
    uint32_t last_sample; /* the row of samples that last had it, in whichever thread */
};

struct page_writer {
    const Answer *answer;
    const struct profile *profile;
    yajl_gen json;
    struct page_strings strings;
    GPtrArray *sample_nodes;      /* by thread, then by sample */
    struct grouping leaves, rows; /* the rows are struct site_time, without their times */
    uint32_t *stack_leaves;       /* by stack: the leaf that it last had, plus one */
    GArray *loose_stacks;         /* of the markers' causes, by cause; then of the rows of memory */
    GArray *memory_rows;
    double slice; /* within this much time, samples lose their order; 0 for never */
    struct marker_budget markers;
};

#define leaf_at(writer, i) (&g_array_index((writer)->leaves.rows, struct leaf, i))

static uint32_t row_of(struct page_writer *writer, struct site site, enum wait_role role)
{
    return grouping_index(&writer->rows, site_row(&writer->rows, site, role));
}

static uint32_t leaf_of(struct page_writer *writer, const struct profile_thread *thread,
                        const struct profile_sample *sample, uint32_t node)
{
    uint32_t *last = &writer->stack_leaves[sample->stack];
    const struct leaf *known = *last ? leaf_at(writer, *last - 1) : NULL;
    enum wait_role role = known && !known->is_blocked
                              ? ROLE_HELD_UP
                              : waiting_role(&writer->answer->waiting, thread, sample);
    if (known && known->node == node && known->role == role)
        return *last - 1;
    struct site site = stack_site(&writer->answer->attribution, sample->stack);
    uint32_t row = row_of(writer, site, role);
    bool is_estimated = profile_stack_is_estimated(writer->profile, sample->stack);
    struct leaf *leaf = grouping_row(&writer->leaves, node, (uint64_t)row << 1 | is_estimated);
    bool is_blocked = site.state == STATE_BLOCKED;
    bool is_sampled = stack_is_sampled(writer->profile, sample->stack);
    *leaf = (struct leaf){node, row, role, is_blocked, is_estimated, is_sampled, leaf->last_sample};
    *last = grouping_index(&writer->leaves, leaf) + 1;
    return *last - 1;
}

/* Rows whose `stack` is a leaf. Equal neighbours are joined, and so are equal rows of one slice. */
static GArray *join_samples(struct page_writer *writer, const struct profile_thread *thread)
{
    const uint32_t *nodes =
        writer->sample_nodes->pdata[thread - profile_thread_at(writer->profile, 0)];
    GArray *rows = array_of(struct profile_sample);
    size_t slice_start = 0;
    double slice_time = NAN, end = NAN;
    FOR_EACH(const struct profile_sample, sample, thread->samples) {
        uint32_t leaf = leaf_of(writer, thread, sample, *nodes++);
        uint32_t *row = &leaf_at(writer, leaf)->last_sample;
        bool is_adjacent = sample->time - end < 0.002;
        if (!(sample->time + sample->weight - slice_time <= writer->slice)) {
            bool continues = is_adjacent && rows->len == slice_start + 1 && *row == slice_start;
            slice_start = rows->len - continues;
            slice_time = sample->time;
        }
        end = sample->time + sample->weight;
        if (*row >= slice_start && *row < rows->len &&
            g_array_index(rows, struct profile_sample, *row).stack == leaf) {
            g_array_index(rows, struct profile_sample, *row).weight += sample->weight;
        } else {
            struct profile_sample added = {slice_time, sample->weight, .stack = leaf};
            *row = g_array_append_val(rows, added)->len - 1;
        }
    }
    return rows;
}

/* Three whole numbers a row: microseconds since the last row's end, its length, and its leaf. */
static void write_samples(yajl_gen json, const GArray *rows, double start)
{
    double end = 0, carry = 0;
    FOR_EACH(const struct profile_sample, row, rows) {
        double gap = fmax(rint((row->time - start) * 1e3) - end, 0);
        double length = round_with_carry(row->weight * 1e3, &carry);
        NUMBERS(gap, length, row->stack);
        end += gap + length;
    }
}

/* Six numbers each: its thread, node and row, and the bytes allocated, live and at the peak. */
static void write_allocations(struct page_writer *writer)
{
    const struct profile *profile = writer->profile;
    yajl_gen json = writer->json;
    size_t index = profile->causes->len;
    ARRAY("allocations")
        FOR_EACH(const struct memory_row, row, writer->memory_rows) {
            struct site site = {STATE_RUNNING, PROFILE_NONE, allocation_site(profile, row->stack),
                                PROFILE_NONE};
            NUMBERS(row->thread - profile_thread_at(profile, 0),
                    g_array_index(writer->loose_stacks, struct loose_stack, index++).node,
                    row_of(writer, site, ROLE_HELD_UP), rint(row->sums.bytes[MEASURE_ALLOCATED]),
                    rint(row->sums.bytes[MEASURE_LIVE]), rint(row->sums.bytes[MEASURE_PEAK]));
        }
}

static void write_threads(struct page_writer *writer)
{
    const struct profile *profile = writer->profile;
    yajl_gen json = writer->json;
    TABLE("threads", struct profile_thread, thread, profile->threads) {
        put_text(json, "name", thread->name ? thread->name : "");
        json_put_number(json, "tid", thread->tid);
        json_put_number(json, "process", thread->process);
        json_put_bool(json, "isMain", is_true_main_thread(profile, thread));
        g_autoptr(GArray) rows = join_samples(writer, thread);
        ARRAY("samples")
            write_samples(json, rows, profile->meta.start);
        /* Two numbers a leg: its start and its end. */
        ARRAY("legs")
            if (thread->legs)
                FOR_EACH(const struct profile_range, leg, thread->legs)
                    NUMBERS(to_microsecond(leg->start - profile->meta.start),
                            to_microsecond(leg->end - profile->meta.start));
        ARRAY("markers")
            write_page_markers(json, profile, thread, writer->loose_stacks, &writer->markers,
                               &writer->strings);
    }
}

static void write_processes(yajl_gen json, const struct profile *profile, const GArray *labels)
{
    TABLE("processes", struct profile_process, process, profile->processes) {
        const struct process_label *label =
            label_at(labels, process - profile_process_at(profile, 0));
        put_text(json, "name", label->text);
        put_text(json, "kind", label->kind);
        put_text(json, "detail", label->detail);
        put_text(json, "id", process->id);
        put_text(json, "command", process->command);
        json_put_number(json, "peakMemory", process->peak_memory);
    }
}

/* Four numbers a node: its parent, and its name, library and colour. */
static void write_nodes(struct page_writer *writer, const GArray *tree)
{
    yajl_gen json = writer->json;
    ARRAY("nodes")
        FOR_EACH(const struct call_node, node, tree) {
            bool is_root = node->parent == PROFILE_NONE;
            NUMBERS(is_root ? -1.0 : node->parent,
                    string_of(&writer->strings, is_root ? "all" : node->name),
                    string_of(&writer->strings, node->library),
                    string_of(&writer->strings, frame_color(writer->profile, node->frame)));
        }
}

/*
 * Three numbers a leaf: its node, its row, and 1 if it is estimated plus 2 if it is sampled. Five a
 * row: its state, its first function, what follows that, its library, and why it is set apart.
 */
static void write_leaves_and_rows(struct page_writer *writer)
{
    const struct profile *profile = writer->profile;
    yajl_gen json = writer->json;
    ARRAY("leaves")
        FOR_EACH(const struct leaf, leaf, writer->leaves.rows)
            NUMBERS(leaf->node, leaf->row, leaf->is_estimated + 2 * leaf->is_sampled);
    ARRAY("rows")
        FOR_EACH(const struct site_time, row, writer->rows.rows) {
            uint32_t head = site_head(row->site);
            NUMBERS(row->site.state, string_of(&writer->strings, function_name(profile, head)),
                    string_from(&writer->strings, site_tail(profile, row->site)),
                    string_of(&writer->strings, profile_library_name(profile, head)),
                    string_of(&writer->strings, is_setaes_work(writer->profile, row->site.caller)
                                                    ? "the profiler"
                                                    : role_name(row->role)));
        }
}

static GArray *find_loose_stacks(const struct profile *profile, const GArray *memory_rows)
{
    GArray *stacks = array_of(struct loose_stack);
    for (size_t i = 0; i < profile->causes->len; i++)
        g_array_append_vals(stacks,
                            &(struct loose_stack){profile_thread_at(profile, 0), PROFILE_NONE}, 1);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_marker, marker, thread->markers) {
            if (marker->cause != PROFILE_NONE)
                g_array_index(stacks, struct loose_stack, marker->cause) = (struct loose_stack){
                    thread,
                    g_array_index(profile->causes, struct profile_cause, marker->cause).stack};
        }
    }
    FOR_EACH(const struct memory_row, row, memory_rows)
        g_array_append_vals(stacks, &(struct loose_stack){row->thread, row->stack}, 1);
    return stacks;
}

void write_page_data(yajl_gen json, const struct profile *profile)
{
    g_autoptr(Answer) answer = answer_create(profile, 0);
    g_autoptr(GPtrArray) sample_nodes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) memory_rows = profile_memory_rows(profile);
    g_autoptr(GArray) loose_stacks = find_loose_stacks(profile, memory_rows);
    g_autoptr(GArray) tree = call_tree_create(profile, TOP_PROGRAM, sample_nodes, loose_stacks);
    g_autofree uint32_t *stack_leaves = g_new0(uint32_t, profile->stacks->len + 1);
    g_autoptr(GStringChunk) text = g_string_chunk_new(16384);
    struct page_writer writer = {answer,
                                 profile,
                                 json,
                                 {numbering_create(), text},
                                 sample_nodes,
                                 .leaves = grouping_create(sizeof(struct leaf)),
                                 .rows = grouping_create(sizeof(struct site_time)),
                                 stack_leaves,
                                 loose_stacks,
                                 memory_rows,
                                 .markers = fit_marker_budget(profile)};
    size_t samples = 0;
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        samples += thread->samples->len;
    if (samples > SAMPLE_BUDGET)
        writer.slice = profile_lifetime(profile, NAN, NAN) / COARSE_SLICES;

    json_begin_object(json, NULL);
    write_page_overview(json, answer, writer.markers.omitted, writer.slice);
    write_nodes(&writer, tree);
    write_threads(&writer);
    write_processes(json, profile, answer->labels);
    write_allocations(&writer);
    write_leaves_and_rows(&writer);
    write_page_counters(json, profile);
    ARRAY("strings")
        for (size_t i = 0; i < writer.strings.numbers.keys->len; i++)
            put_text(json, NULL, writer.strings.numbers.keys->pdata[i]);
    json_end_object(json);
    numbering_clear(&writer.strings.numbers);
    g_array_unref(grouping_finish(&writer.leaves));
    g_array_unref(grouping_finish(&writer.rows));
}
