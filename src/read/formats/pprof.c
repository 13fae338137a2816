/*
 * pprof, with CPU and wall time, and any allocations, for each stack of each thread. Protocol
 * buffers that follow each other read as one message, so every entry is written as a small profile
 * of its own.
 */
#include <string.h>

#include "pprof.pb-c.h"
#include "read/formats/json_writer.h"
#include "read/formats/numbering.h"
#include "read/formats/writers.h"
#include "read/profile/totals.h"
#include "read/profile/wording.h"

enum sample_type {
    TYPE_CPU,
    TYPE_WALL,
    TYPE_ALLOC_OBJECTS,
    TYPE_ALLOC_SPACE,
    TYPE_INUSE_OBJECTS,
    TYPE_INUSE_SPACE,
    TYPE_PEAK_SPACE,
    TYPE_COUNT,
};

struct pprof_writer {
    const struct profile *profile;
    struct output *output;
    GByteArray *packed;
    GStringChunk *text; /* makes equal strings equal pointers */
    struct numbering strings;
    enum sample_type first_type, end_type; /* those that the file has */
    double cpu_carry, wall_carry;
};

static void write_part(struct pprof_writer *writer, const Pprof__Profile *part)
{
    g_byte_array_set_size(writer->packed, pprof__profile__get_packed_size(part));
    output_write(writer->output, writer->packed->data,
                 pprof__profile__pack(part, writer->packed->data));
}

/* Writes a profile whose one field is a list of `entry` alone. */
#define WRITE_ENTRY(writer, field, entry)           \
    do {                                            \
        Pprof__Profile part = PPROF__PROFILE__INIT; \
        __typeof__(entry) only = (entry);           \
        part.n_##field = 1;                         \
        part.field = &only;                         \
        write_part(writer, &part);                  \
    } while (0)

static int64_t string_index(struct pprof_writer *writer, const char *text)
{
    char *kept = g_string_chunk_insert_const(writer->text, text ? text : "");
    size_t known = writer->strings.keys->len;
    uint32_t index = number_of(&writer->strings, kept);
    if (index == known)
        WRITE_ENTRY(writer, string_table, ((ProtobufCBinaryData){strlen(kept), (uint8_t *)kept}));
    return index;
}

static int64_t nanoseconds(double milliseconds, double *carry)
{
    return fmin(round_with_carry(fmax(milliseconds, 0) * 1e6, carry), 0x1p62);
}

static void write_header(struct pprof_writer *writer, enum measure measure)
{
    static const char *const names[TYPE_COUNT][2] = {
        {"cpu", "nanoseconds"},   {"wall", "nanoseconds"},    {"alloc_objects", "count"},
        {"alloc_space", "bytes"}, {"inuse_objects", "count"}, {"inuse_space", "bytes"},
        {"peak_space", "bytes"},
    };
    static const enum sample_type defaults[MEASURE_COUNT] = {TYPE_WALL, TYPE_ALLOC_SPACE,
                                                             TYPE_INUSE_SPACE, TYPE_PEAK_SPACE};
    const struct profile *profile = writer->profile;
    string_index(writer, "");
    Pprof__ValueType types[TYPE_COUNT], *list[TYPE_COUNT];
    for (int i = 0; i < TYPE_COUNT; i++) {
        pprof__value_type__init(list[i] = &types[i]);
        types[i].type = string_index(writer, names[i][0]);
        types[i].unit = string_index(writer, names[i][1]);
    }
    /* Stores tell a heap profile by this. */
    Pprof__ValueType space = types[TYPE_ALLOC_SPACE];
    space.type = string_index(writer, "space");

    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.n_sample_type = writer->end_type - writer->first_type;
    header.sample_type = list + writer->first_type;
    header.default_sample_type = types[defaults[measure]].type;
    header.period_type = measure == MEASURE_TIME ? &types[TYPE_WALL] : &space;
    header.period = measure == MEASURE_TIME
                        ? nanoseconds(profile->meta.interval, &(double){0})
                        : (int64_t)fmax(profile_process_at(profile, 0)->allocation_interval, 0);
    header.time_nanos = nanoseconds(profile->meta.start_time + profile->meta.start, &(double){0});
    header.duration_nanos = nanoseconds(profile_lifetime(profile, NAN, NAN), &(double){0});
    write_part(writer, &header);
    FOR_EACH(const struct profile_finding, finding, profile->findings) {
        g_autofree char *text = finding_text(profile, finding);
        WRITE_ENTRY(writer, comment, string_index(writer, text));
    }
}

static void write_code(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;
    for (uint32_t i = 0; i < profile->libraries->len; i++) {
        const struct profile_library *library = profile_library_at(profile, i);
        Pprof__Mapping mapping = PPROF__MAPPING__INIT;
        mapping.id = i + 1;
        mapping.filename = string_index(writer, library->path ? library->path : library->name);
        mapping.build_id = string_index(writer, library->build_id);
        /* Or pprof would look for the binaries, and name the addresses again. */
        mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
        WRITE_ENTRY(writer, mapping, &mapping);
    }
    for (uint32_t i = 0; i < profile->functions->len; i++) {
        const struct profile_function *entry = profile_function_at(profile, i);
        Pprof__Function function = PPROF__FUNCTION__INIT;
        function.id = i + 1;
        function.name = string_index(writer, entry->name);
        function.filename = string_index(writer, entry->file);
        function.start_line = entry->line;
        WRITE_ENTRY(writer, function, &function);
    }
    for (uint32_t i = 0; i < profile->frames->len; i++) {
        const struct profile_frame *frame = profile_frame_at(profile, i);
        Pprof__Line line = PPROF__LINE__INIT;
        line.function_id = frame->function + 1;
        line.line = frame->line;
        Pprof__Location location = PPROF__LOCATION__INIT;
        location.id = i + 1;
        location.mapping_id =
            (uint32_t)(profile_function_at(profile, frame->function)->library + 1);
        location.address = frame->address == PROFILE_NO_ADDRESS ? 0 : frame->address;
        location.n_line = 1;
        location.line = (Pprof__Line *[]){&line};
        WRITE_ENTRY(writer, location, &location);
    }
}

struct stack_times {
    double cpu, wall;
};

static void write_sample(struct pprof_writer *writer, const struct profile_thread *thread,
                         uint32_t stack, int64_t values[TYPE_COUNT])
{
    const struct profile *profile = writer->profile;
    const struct profile_process *process = profile_process_at(profile, thread->process);
    g_autofree char *tid = g_strdup_printf("%d", thread->tid);
    const char *const pairs[][2] = {
        {"process", process->name},
        {"pid", process->id},
        {"thread", thread->name},
        {"tid", tid},
        {"state", profile_state_name(profile, profile_apparent_state(profile, stack))},
    };
    Pprof__Label labels[G_N_ELEMENTS(pairs)], *label_list[G_N_ELEMENTS(pairs)];
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        pprof__label__init(label_list[i] = &labels[i]);
        labels[i].key = string_index(writer, pairs[i][0]);
        labels[i].text = string_index(writer, pairs[i][1]);
    }
    g_autoptr(GArray) locations = array_of(uint64_t);
    for (uint32_t at = stack; at != PROFILE_NONE; at = profile_stack_at(profile, at)->parent)
        g_array_append_vals(locations, &(uint64_t){profile_stack_at(profile, at)->frame + 1}, 1);

    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_id = locations->len;
    sample.location_id = (void *)locations->data;
    sample.n_value = writer->end_type - writer->first_type;
    sample.value = values + writer->first_type;
    sample.n_label = G_N_ELEMENTS(pairs);
    sample.label = label_list;
    WRITE_ENTRY(writer, sample, &sample);
}

/* `times` is by stack, and is all zero before and after. */
static void write_thread(struct pprof_writer *writer, const struct profile_thread *thread,
                         struct stack_times *times)
{
    FOR_EACH(const struct profile_sample, sample, thread->samples) {
        times[sample->stack].cpu += sample_cpu_time(writer->profile, sample);
        times[sample->stack].wall += sample->weight;
    }
    FOR_EACH(const struct profile_sample, sample, thread->samples) {
        struct stack_times sum = times[sample->stack];
        if (sum.wall > 0)
            write_sample(
                writer, thread, sample->stack,
                (int64_t[TYPE_COUNT]){sum.cpu ? nanoseconds(sum.cpu, &writer->cpu_carry) : 0,
                                      nanoseconds(sum.wall, &writer->wall_carry)});
        times[sample->stack] = (struct stack_times){0};
    }
}

static void write_allocations(struct pprof_writer *writer)
{
    g_autoptr(GArray) rows = profile_memory_rows(writer->profile);
    FOR_EACH(const struct memory_row, row, rows) {
        const double amounts[TYPE_COUNT] = {
            [TYPE_ALLOC_OBJECTS] = row->sums.counts[MEASURE_ALLOCATED],
            [TYPE_ALLOC_SPACE] = row->sums.bytes[MEASURE_ALLOCATED],
            [TYPE_INUSE_OBJECTS] = row->sums.counts[MEASURE_LIVE],
            [TYPE_INUSE_SPACE] = row->sums.bytes[MEASURE_LIVE],
            [TYPE_PEAK_SPACE] = row->sums.bytes[MEASURE_PEAK],
        };
        int64_t values[TYPE_COUNT];
        for (int i = 0; i < TYPE_COUNT; i++)
            values[i] = fmin(rint(amounts[i]), 0x1p62);
        write_sample(writer, row->thread, row->stack, values);
    }
}

void write_pprof(const struct profile *profile, const struct save_options *options,
                 struct output *output)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    g_autoptr(GStringChunk) text = g_string_chunk_new(16384);
    g_autofree struct stack_times *times = g_new0(struct stack_times, profile->stacks->len + 1);
    struct pprof_writer writer = {profile, output, packed, text, numbering_create()};
    writer.first_type = options->measure == MEASURE_TIME ? TYPE_CPU : TYPE_ALLOC_OBJECTS;
    writer.end_type = profile_knows_allocations(profile) ? TYPE_COUNT : TYPE_ALLOC_OBJECTS;
    write_header(&writer, options->measure);
    write_code(&writer);
    for (uint32_t i = 0; options->measure == MEASURE_TIME && i < profile->threads->len; i++)
        write_thread(&writer, profile_thread_at(profile, i), times);
    write_allocations(&writer);
    numbering_clear(&writer.strings);
}
