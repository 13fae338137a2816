#include "read/formats/firefox/read_samples.h"

#include "read/formats/firefox/columns.h"
#include "read/profile/wakes.h"

static bool folds_samples(const struct firefox_reader *reader)
{
    return reader->detail != LOAD_EVERYTHING && reader->profile->meta.has_states;
}

static Column *begin_samples(struct firefox_reader *reader, struct profile_thread *thread)
{
    const struct profile_process *process = profile_process_at(reader->profile, thread->process);
    if (!folds_samples(reader))
        return thread->samples;
    thread->pooled_times = g_new0(double, STATE_COUNT);
    thread->outline = column_of(struct profile_sample);
    /* Ranks are compared by the stacks of single threads. */
    if (!isnan(process->rank))
        return thread->samples;
    void *key = process->name ? (void *)process->name : (void *)process->id;
    if (!g_hash_table_contains(reader->pools, key))
        g_hash_table_insert(reader->pools, key, thread->samples);
    return g_hash_table_lookup(reader->pools, key);
}

static void learn_new_stacks(struct firefox_reader *reader)
{
    size_t count = reader->profile->stacks->len;
    if (count == reader->folded_count)
        return;
    reader->folded = g_renew(struct folded_stack, reader->folded, count);
    for (size_t i = reader->folded_count; i < count; i++)
        reader->folded[i] = (struct folded_stack){0, profile_stack_state(reader->profile, i)};
    reader->folded_count = count;
}

static void extend_outline(const struct firefox_reader *reader, Column *outline,
                           const struct profile_sample *rows, size_t count)
{
    const struct profile_meta *meta = &reader->profile->meta;
    double grain = (meta->end - meta->start) / reader->outline_rows;
    struct profile_sample *last = column_last(outline);
    for (const struct profile_sample *row = rows; row < rows + count; row++) {
        if (last && fabs(last->time + last->weight - row->time) <= ROUNDING_MS &&
            (last->stack == row->stack ||
             (last->weight + row->weight <= grain &&
              reader->folded[last->stack].state == reader->folded[row->stack].state))) {
            last->weight = row->time + row->weight - last->time;
        } else if (row->weight > 0 && (!last || row->time >= last->time)) {
            column_append(outline, row);
            last = column_last(outline);
        }
    }
}

static void fold_samples(struct firefox_reader *reader, struct profile_thread *thread,
                         Column *samples, const struct profile_sample *rows, size_t count)
{
    learn_new_stacks(reader);
    /* With many stacks both lookups miss the cache: let the misses overlap. */
    for (size_t i = 0; i < count; i++) {
        uint32_t row = reader->folded[rows[i].stack].row;
        if (row < samples->len)
            __builtin_prefetch(&g_array_index(samples, struct profile_sample, row).stack);
    }
    for (const struct profile_sample *sample = rows; sample < rows + count; sample++) {
        struct folded_stack *folded = &reader->folded[sample->stack];
        thread->pooled_times[folded->state] += sample->weight;
        /* The row may be left from another array, so it has to prove itself. */
        struct profile_sample *sums = (void *)samples->data;
        if (folded->row < samples->len && sums[folded->row].stack == sample->stack)
            sums[folded->row].weight += sample->weight;
        else
            folded->row = column_append(samples, sample);
    }
    extend_outline(reader, thread->outline, rows, count);
}

static void add_sample_row(struct firefox_reader *reader, struct profile_thread *thread,
                           Column *samples, struct profile_sample sample, struct json cpu_delta)
{
    if (isnan(sample.time) || !(sample.weight >= 0))
        reader_fail(reader, "a sample has no time, or a weight that is missing or negative");
    if (samples->len && !folds_samples(reader)) {
        struct profile_sample *last = column_last(samples);
        double cpu = json_number(cpu_delta) * reader->cpu_unit;
        if (cpu >= 0 && cpu < G_MAXINT32)
            last->cpu = isnan(last->cpu) ? cpu : last->cpu + cpu;
    }
    /* Such rows only bring the CPU time of the one before. */
    if (reader->error || sample.stack == PROFILE_NONE || sample.weight == 0)
        return;
    if (folds_samples(reader))
        fold_samples(reader, thread, samples, &sample, 1);
    else
        column_append(samples, &sample);
}

DEFINE_ORDER(compare_times, struct profile_sample, COMPARE(a->time, b->time))

static void finish_samples(struct firefox_reader *reader, Column *samples)
{
    struct profile_sample *last = column_last(samples);
    if (!last || folds_samples(reader))
        return;
    /* Setae leaves out the closing row when the last sample used no CPU. */
    if (reader->profile->meta.has_states && isnan(last->cpu) &&
        profile_stack_state(reader->profile, last->stack) != STATE_RUNNING)
        last->cpu = 0;
    column_sort(samples, compare_times);
}

enum sample_column {
    SAMPLE_STACK,
    SAMPLE_TIME,
    SAMPLE_DELTA,
    SAMPLE_WEIGHT,
    SAMPLE_CPU,
};

/* Folding needs no CPU times. This leaves whatever is wrong or unusual in the table. */
static void fold_plain_rows(struct firefox_reader *reader, struct table *table, double unit,
                            struct profile_thread *thread, Column *samples, double *nanoseconds)
{
    struct batch batch = {0};
    struct table after;
    if (!table->columns[SAMPLE_WEIGHT].end ||
        (!table->columns[SAMPLE_TIME].end && !table->columns[SAMPLE_DELTA].end))
        return;
    while (peek_batch(table, &batch, &after)) {
        struct profile_sample rows[BATCH_ROWS];
        double reached = *nanoseconds;
        for (size_t i = 0; i < BATCH_ROWS; i++) {
            double stack = batch.columns[SAMPLE_STACK][i], weight = batch.columns[SAMPLE_WEIGHT][i];
            reached += rint(batch.columns[SAMPLE_DELTA][i] * 1e6);
            double time =
                table->columns[SAMPLE_TIME].end ? batch.columns[SAMPLE_TIME][i] : reached / 1e6;
            if (!is_index(stack, reader->profile->stacks->len) || weight > LONGEST_TIME ||
                time > LONGEST_TIME)
                return;
            rows[i] = (struct profile_sample){time, unit * weight, NAN, stack};
        }
        *nanoseconds = reached;
        fold_samples(reader, thread, samples, rows, BATCH_ROWS);
        *table = after;
    }
}

void read_samples(struct firefox_reader *reader, struct json entry, struct profile_thread *thread)
{
    const char *type = json_string(json_get(json_get(entry, "samples"), "weightType"));
    bool is_timed = g_strcmp0(type, "tracing-ms") == 0;
    if (type && !is_timed && !g_str_equal(type, "samples"))
        reader_fail(reader, "its samples are weighted in '%.40s', which is not time", type);
    double unit = is_timed ? 1 : reader->profile->meta.interval, nanoseconds = 0;

    Column *samples = begin_samples(reader, thread);
    struct table table = OPEN_TABLE(reader, entry, "samples", "stack", "time", "timeDeltas",
                                    "weight", "threadCPUDelta");
    if (folds_samples(reader) && !reader->first_stack)
        fold_plain_rows(reader, &table, unit, thread, samples, &nanoseconds);
    while (next_row(reader, &table)) {
        const struct json *cells = table.cells;
        struct profile_sample row = {
            .stack = reader->read_stack(reader, cells[SAMPLE_STACK], "samples.stack"),
            .time = next_time(reader, cells[SAMPLE_TIME], cells[SAMPLE_DELTA], &nanoseconds),
            .weight = unit * (cells[SAMPLE_WEIGHT].at
                                  ? read_duration(reader, cells[SAMPLE_WEIGHT], "a sample's weight")
                                  : 1),
            .cpu = NAN,
        };
        add_sample_row(reader, thread, samples, row, cells[SAMPLE_CPU]);
    }
    finish_samples(reader, samples);
}
