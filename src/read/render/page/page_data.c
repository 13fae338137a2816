/*
 * The page adds up whatever is selected, but knows no rule. Each sample comes as a leaf, which says
 * in which node of the flame graph, and in which row of the table, its time counts.
 */
#include "read/render/page/page_data.h"

#include "common/base/text.h"
#include "read/formats/markup.h"
#include "read/formats/numbering.h"
#include "read/profile/call_tree.h"
#include "read/profile/wait_markers.h"
#include "read/profile/wording.h"
#include "read/render/json/tables.h"
#include "read/render/page/page_counters.h"
#include "read/render/words.h"

/* Past these the page gets slow to open and too big to attach. It says what was given up. */
#define SAMPLE_BUDGET 400000
#define MARKER_BUDGET 60000
#define COARSE_SLICES 500
#define PAGE_GAINS 5
#define PATH_PARTIES 6
#define LEAST_PARTY_SHARE 0.01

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
    struct numbering strings;
    GStringChunk *text;           /* holds the strings that are made here */
    GPtrArray *sample_nodes;      /* by thread, then by sample */
    struct grouping leaves, rows; /* the rows are struct site_time, without their times */
    uint32_t *stack_leaves;       /* by stack: the leaf that it last had, plus one */
    GArray *loose_stacks;         /* of the markers' causes, by cause; then of the rows of memory */
    GArray *memory_rows;
    double slice; /* within this much time, samples lose their order; 0 for never */
    double shortest_marker;
    size_t shortest_left; /* how many more markers of just that length to keep */
};

static void put_text(yajl_gen json, const char *key, const char *text)
{
    g_autofree char *visible = text ? text_for_terminal(text) : NULL;
    json_put_string(json, key, visible);
}

/* `text` must outlive the writer. */
static uint32_t string_of(struct page_writer *writer, const char *text)
{
    return number_of(&writer->strings, text ? text : "");
}

/* The same for a text that this frees. */
static uint32_t string_from(struct page_writer *writer, char *text)
{
    g_autofree char *owned = text;
    return string_of(writer, g_string_chunk_insert_const(writer->text, owned));
}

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

static char *value_text(const struct profile *profile, const struct profile_value *value,
                        const char *format)
{
    if (value->type == VALUE_CLUES)
        return clues_text(profile, value->clues);
    if (value->type != VALUE_NUMBER)
        return g_strdup(value->type == VALUE_STRING ? value->string
                        : value->boolean            ? "yes"
                                                    : "no");
    if (g_str_equal(format, "duration") || g_str_equal(format, "milliseconds"))
        return text_from_milliseconds(value->number);
    if (g_str_equal(format, "percentage"))
        return g_strdup_printf("%.1f%%", 100 * value->number);
    bool is_unit = g_str_equal(format, "bytes") || g_str_has_suffix(format, "seconds");
    return g_strdup_printf("%.15g%s%s", value->number, is_unit ? " " : "", is_unit ? format : "");
}

/* Frees `text`, which may be NULL. */
static void add_detail(GString *details, const char *label, char *text)
{
    if (text)
        g_string_append_printf(details, "%s%s: %s", details->len ? " · " : "", label, text);
    g_free(text);
}

static char *marker_details(const struct profile *profile, const struct profile_thread *thread,
                            const struct profile_marker *marker)
{
    GString *details = g_string_new(NULL);
    for (size_t i = 0; i < marker->value_count && marker->schema != PROFILE_NONE; i++) {
        const struct profile_value *value =
            &g_array_index(profile->values, struct profile_value, marker->first_value + i);
        FOR_EACH(const struct profile_field, field,
                 profile_schema_at(profile, marker->schema)->fields) {
            if (field->key == value->key && !field->is_hidden)
                add_detail(details, field->label, value_text(profile, value, field->format));
        }
    }
    for (int field = 0; marker->schema == WAIT_MARKER && field < WAIT_FIELD_COUNT; field++)
        add_detail(details, wait_fields[field].label,
                   wake_field_text(profile, thread_wake_at(thread, marker->first_value), field));
    return g_string_free(details, false);
}

static double marker_length(const struct profile *profile, const struct profile_marker *marker)
{
    struct profile_range range = profile_marker_range(profile, marker);
    return fmax(range.end - range.start, 0);
}

/* Keeps the longest. Returns how many are left out. */
static size_t fit_marker_budget(struct page_writer *writer)
{
    g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(double));
    FOR_EACH(const struct profile_thread, thread, writer->profile->threads) {
        g_autoptr(Column) markers = thread_shown_markers(thread);
        FOR_EACH(const struct profile_marker, marker, markers)
            g_array_append_vals(lengths, &(double){marker_length(writer->profile, marker)}, 1);
    }
    writer->shortest_marker = -1;
    if (lengths->len <= MARKER_BUDGET)
        return 0;
    sort_largest_first(lengths, 0);
    writer->shortest_marker = g_array_index(lengths, double, MARKER_BUDGET - 1);
    for (size_t i = 0; i < MARKER_BUDGET; i++)
        writer->shortest_left += g_array_index(lengths, double, i) == writer->shortest_marker;
    return lengths->len - MARKER_BUDGET;
}

static uint32_t loose_node(const struct page_writer *writer, size_t index)
{
    return g_array_index(writer->loose_stacks, struct loose_stack, index).node;
}

/*
 * Six numbers a marker: its start and length in milliseconds, its name, its details, the node of
 * its stack or 0, and the tid that this came from.
 */
static void write_markers(struct page_writer *writer, const struct profile_thread *thread)
{
    const struct profile *profile = writer->profile;
    yajl_gen json = writer->json;
    g_autoptr(Column) markers = thread_shown_markers(thread);
    FOR_EACH(const struct profile_marker, marker, markers) {
        double length = marker_length(profile, marker);
        if (length < writer->shortest_marker ||
            (length == writer->shortest_marker && !writer->shortest_left))
            continue;
        writer->shortest_left -= length == writer->shortest_marker;
        double start = profile_marker_range(profile, marker).start - profile->meta.start;
        NUMBERS(to_microsecond(start), to_microsecond(length), string_of(writer, marker->name),
                string_from(writer, marker_details(profile, thread, marker)));
        if (marker->cause == PROFILE_NONE)
            NUMBERS(0, 0);
        else
            NUMBERS(loose_node(writer, marker->cause),
                    g_array_index(profile->causes, struct profile_cause, marker->cause).tid);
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
            NUMBERS(row->thread - profile_thread_at(profile, 0), loose_node(writer, index++),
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
            write_markers(writer, thread);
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
            NUMBERS(is_root ? -1.0 : node->parent, string_of(writer, is_root ? "all" : node->name),
                    string_of(writer, node->library),
                    string_of(writer, frame_color(writer->profile, node->frame)));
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
            NUMBERS(row->site.state, string_of(writer, function_name(profile, head)),
                    string_from(writer, site_tail(profile, row->site)),
                    string_of(writer, profile_library_name(profile, head)),
                    string_of(writer, role_name(row->role)));
        }
}

static void put_note(yajl_gen json, const char *label, const char *value)
{
    if (!value)
        return;
    json_begin_array(json, NULL);
    put_text(json, NULL, label);
    put_text(json, NULL, value);
    json_end_array(json);
}

static void put_count_note(yajl_gen json, const char *label, double count)
{
    g_autofree char *text = count > 0 ? g_strdup_printf("%.0f", count) : NULL;
    put_note(json, label, text);
}

static void write_notes(const struct page_writer *writer, size_t omitted_markers)
{
    const struct profile *profile = writer->profile;
    yajl_gen json = writer->json;
    json_begin_array(json, "notes");
    if (profile->meta.has_states) {
        g_autofree char *running = stack_quality_text(&writer->answer->coverage.running);
        g_autofree char *waiting = stack_quality_text(&writer->answer->coverage.waiting);
        put_note(json, "Running time", running);
        put_note(json, "Waiting time", waiting);
    }
    put_count_note(json, "Dropped records", profile->meta.dropped_records);
    put_count_note(json, "Dropped markers", profile->meta.dropped_markers);
    put_count_note(json, "Short markers left out of this page", omitted_markers);
    put_note(json, "This page keeps the order of samples to within",
             writer->slice ? TIME(writer->slice) : NULL);
    put_note(json, "Engine", profile->meta.engine);
    put_note(json, "CPU", profile->meta.cpu_name);
    FOR_EACH(const struct profile_fact, fact, profile->facts)
        put_note(json, fact->label,
                 g_str_equal(fact->section, SECTION_FILTER) ? NULL : fact->value);
    json_end_array(json);
}

static void write_party(yajl_gen json, const struct profile *profile, const struct party *party)
{
    g_autofree char *title = party_title(party);
    json_begin_object(json, NULL);
    put_text(json, "title", title);
    json_begin_array(json, "times");
    for (int state = 0; state < STATE_COUNT; state++)
        json_put_time(json, NULL, party->in[state]);
    json_end_array(json);
    json_begin_array(json, "threads");
    FOR_EACH(const uint32_t, thread, party->threads)
        json_put_number(json, NULL, *thread);
    json_end_array(json);
    json_begin_array(json, "details");
    FOR_EACH(const struct named_time, detail, party->details)
        put_note(json, detail->name, marked_time(&detail->time, profile).text);
    json_end_array(json);
    json_end_object(json);
}

static void put_advice(yajl_gen json, const char *figure, const char *name, const char *remark)
{
    json_begin_array(json, NULL);
    put_text(json, NULL, figure);
    put_text(json, NULL, name);
    put_text(json, NULL, remark);
    json_end_array(json);
}

static void write_advice(yajl_gen json, const struct advice *advice)
{
    json_begin_array(json, "advice");
    for (size_t i = 0; advice->gains && i < MIN(advice->gains->len, PAGE_GAINS); i++) {
        const struct gain *gain = &g_array_index(advice->gains, struct gain, i);
        const char *limit = limit_name(gain->limit);
        g_autofree char *remark = g_strconcat(limit ? "then limited by " : "", limit, NULL);
        put_advice(json, ESTIMATE(gain->saved), gain->name, remark);
    }
    if (advice->build.jobs) {
        g_autofree char *state = build_state_text(&advice->build);
        g_autofree char *outlook = build_outlook_text(&advice->build);
        put_advice(json, "Build", state, outlook);
    }
    json_end_array(json);
}

static void write_path(yajl_gen json, const Answer *answer)
{
    const struct path_parties *path = &answer->path;
    json_put_time(json, "pathLength", path->length);
    json_put_number(json, "explainedPercent", path_explained_percent(path));
    json_begin_array(json, "parties");
    size_t shown = 0;
    FOR_EACH(const struct party, party, path->parties) {
        if (shown++ < PATH_PARTIES && party->time >= LEAST_PARTY_SHARE * path->length)
            write_party(json, answer->profile, party);
    }
    json_end_array(json);
}

static void write_overview(yajl_gen json, const Answer *answer)
{
    const struct profile *profile = answer->profile;
    put_text(json, "title", profile_title(profile));
    json_put_time(json, "duration", profile_lifetime(profile, NAN, NAN));
    json_put_time(json, "skipped", profile->meta.skipped);
    json_put_number(json, "doubtfulShare", DOUBTFUL_SHARE);
    json_put_time(json, "fewMilliseconds", least_sampled_time(profile));
    json_put_number(json, "fewBytes", answer->memory.few_bytes);
    g_autofree char *filter = profile_filter_text(profile);
    put_text(json, "filter", filter);
    json_put_bool(json, "hasStates", profile->meta.has_states);
    json_begin_array(json, "states");
    for (int state = 0; state < STATE_COUNT; state++)
        json_put_string(json, NULL, profile_state_name(profile, state));
    json_end_array(json);
    TABLE("findings", struct profile_finding, finding, profile->findings) {
        g_autofree char *text = finding_text(profile, finding);
        put_text(json, "kind", finding_kind_name(finding->kind));
        put_text(json, "text", text);
        json_begin_array(json, "threads");
        for (uint32_t i = 0; finding->pid && i < profile->threads->len; i++) {
            if (finding_is_about(profile, finding, profile_thread_at(profile, i)))
                json_put_number(json, NULL, i);
        }
        json_end_array(json);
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
                                 numbering_create(),
                                 text,
                                 sample_nodes,
                                 .leaves = grouping_create(sizeof(struct leaf)),
                                 .rows = grouping_create(sizeof(struct site_time)),
                                 stack_leaves,
                                 loose_stacks,
                                 memory_rows};
    size_t samples = 0;
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        samples += thread->samples->len;
    if (samples > SAMPLE_BUDGET)
        writer.slice = profile_lifetime(profile, NAN, NAN) / COARSE_SLICES;

    json_begin_object(json, NULL);
    write_overview(json, answer);
    write_advice(json, &answer->advice);
    write_path(json, answer);
    write_notes(&writer, fit_marker_budget(&writer));
    write_nodes(&writer, tree);
    write_threads(&writer);
    write_processes(json, profile, answer->labels);
    write_allocations(&writer);
    write_leaves_and_rows(&writer);
    write_page_counters(json, profile);
    json_begin_array(json, "strings");
    for (size_t i = 0; i < writer.strings.keys->len; i++)
        put_text(json, NULL, writer.strings.keys->pdata[i]);
    json_end_array(json);
    json_end_object(json);
    numbering_clear(&writer.strings);
    g_array_unref(grouping_finish(&writer.leaves));
    g_array_unref(grouping_finish(&writer.rows));
}
