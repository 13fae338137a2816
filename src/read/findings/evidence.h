/* Who had the CPUs, and when: the answer to why a thread did not get one. */
#pragma once

#include "read/history_decoder/past.h"

/* Without switch records, a thread's time is placed only to within a poll. */
#define PLACEMENT_ERROR (15 * MILLISECOND)

struct evidence *evidence_create(struct past *past);

/* Takes any entry, and ignores those that are not its business. */
void evidence_read(struct evidence *evidence, const struct entry_header *entry);
void evidence_note_stretch(struct evidence *evidence, const struct past_thread *thread,
                           const struct past_stretch *stretch);

/* After the last note, and before the first question. */
void evidence_finish(struct evidence *evidence);

/* In both, `times` ascend, and there is at least one. */

/* Adds the clues to why the thread had no CPU then. */
void evidence_explain(struct evidence *evidence, const struct past_thread *thread,
                      const struct interval *times, size_t count);
/* How many CPUs that it may use were idle on average; 0 if that is not known. */
double evidence_spare_cpus(struct evidence *evidence, const struct past_thread *thread,
                           const struct interval *times, size_t count);

struct steal {
    uint64_t stolen, wanted; /* over all CPUs */
};

struct steal evidence_steal(const struct evidence *evidence);
