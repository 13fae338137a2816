/* The parts that the processed and Gecko writers share. */
#pragma once

#include "read/formats/firefox/common.h"
#include "read/formats/json_writer.h"
#include "read/formats/numbering.h"
#include "read/formats/writers.h"

typedef struct firefox_writer {
    const struct profile *profile;
    const struct save_options *options;
    yajl_gen json;
    struct numbering strings; /* the whole file's, or in the Gecko format the current thread's */
    GArray *private_texts;
    GHashTable *private_fields;
    GArray *links;                       /* see write_wakes.h */
    GStringChunk *texts;                 /* those of `strings` that the profile does not hold */
    const struct profile_thread *thread; /* of the last markers_to_write() */
    double interval;
    size_t rows_done, row_count; /* samples, markers and points, for progress */
} FirefoxWriter;

struct firefox_writer firefox_writer_create(const struct profile *profile,
                                            const struct save_options *options,
                                            struct output *output);
void firefox_writer_clear(struct firefox_writer *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FirefoxWriter, firefox_writer_clear)

void firefox_writer_advance(struct firefox_writer *writer, size_t rows);

/* These write members of the object that is open. */
void write_common_meta(struct firefox_writer *writer);
void write_setae_meta(struct firefox_writer *writer);
void write_findings_and_facts(yajl_gen json, const struct profile *profile);
void write_information_panel(struct firefox_writer *writer);
void write_schemas(struct firefox_writer *writer);
void write_pauses(struct firefox_writer *writer);
/* Names and times. The main thread is called `main_name` unless that is NULL. */
void write_thread_identity(struct firefox_writer *writer, const struct profile_thread *thread,
                           const char *main_name);

/* Those for a thread's private texts, its own, which may be millions, and its wakes, legs and
 * files. */
typedef struct marker_parts {
    Column *lists[3];
} MarkerParts;

struct marker_parts markers_to_write(struct firefox_writer *writer,
                                     const struct profile_thread *thread);
void marker_parts_clear(struct marker_parts *parts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MarkerParts, marker_parts_clear)

#define FOR_EACH_MARKER(item, parts)                                   \
    for (size_t part = 0; part < G_N_ELEMENTS((parts)->lists); part++) \
        FOR_EACH(const struct profile_marker, item, (parts)->lists[part])

/* A payload's type and fields, without its stack. */
void write_marker_values(struct firefox_writer *writer, const struct profile_marker *marker);

/* NAN for an end that the marker's phase does not have. */
struct profile_range marker_written_times(const struct profile_marker *marker);

void write_shared_tables(struct firefox_writer *writer); /* the processed format's */
