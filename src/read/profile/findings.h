/* A profile's tables of findings and clues, whose rows are in clues.h. */
#pragma once

#include "read/profile/profile.h"

#define profile_finding_at(p, i) (&g_array_index((p)->findings, struct profile_finding, i))
#define profile_clue_at(p, i) (&g_array_index((p)->clues, struct profile_clue, i))

static inline bool clue_has_thread(const struct profile_clue *clue)
{
    return clue->kind >= CLUE_THREAD && clue->kind < CLUE_WORDS;
}

/* Clues are added one by one, and then taken together: for a marker's value, or by a finding. */
void profile_add_clue(struct profile *profile, const struct profile_clue *clue);
#define ADD_CLUE(profile, ...) profile_add_clue(profile, &(struct profile_clue){__VA_ARGS__})
struct clue_span profile_take_clues(struct profile *profile);
void profile_add_finding(struct profile *profile, struct profile_finding finding);

/* The costliest first. */
void profile_sort_findings(struct profile *profile);

bool finding_is_about(const struct profile *profile, const struct profile_finding *finding,
                      const struct profile_thread *thread);

/* "starved", "memory-growth"... An unknown name gives the first kind. */
const char *finding_kind_name(enum finding_kind kind);
enum finding_kind finding_kind_of_name(const char *name);
const char *clue_kind_name(enum clue_kind kind);
enum clue_kind clue_kind_of_name(const char *name);
