/* Who had the CPUs, and when: the answer to why a thread did not get one. */
#pragma once

#include "read/replay/state.h"

struct replay_evidence *evidence_create(struct replay *replay);
void evidence_destroy(struct replay_evidence *evidence);

void evidence_note_stretch(struct replay_evidence *evidence, struct past_thread *thread,
                           const struct past_stretch *stretch);
void evidence_note_load(struct replay_evidence *evidence, const struct entry_cpu_load *load);
void evidence_note_outsider(struct replay_evidence *evidence,
                            const struct entry_outsider *outsider);

/* After the last note, and before the first question. */
void evidence_finish(struct replay_evidence *evidence);

struct explanation {
    char *text;        /* "it runs at nice 19 and may use only CPU 0, which ..." */
    double spare_cpus; /* how many that it may use were idle on average; 0 if that is not known */
};

/* `times` ascend, and there is at least one. */
struct explanation evidence_explain(struct replay_evidence *evidence,
                                    const struct past_thread *thread, const struct interval *times,
                                    size_t count);

struct steal {
    uint64_t stolen, wanted; /* over all CPUs */
};

struct steal evidence_steal(const struct replay_evidence *evidence);
