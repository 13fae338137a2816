/*
 * Script frames: those of Python, Java and JavaScript. This finds the runtimes in each process, and
 * guides the unwinder with their help. Each language is a folder behind language.h.
 */
#pragma once

#include "code/unwind/guide.h"

struct languages *languages_create(void);
void languages_destroy(struct languages *languages);

struct unwind_guide languages_guide(struct languages *languages);

/* Says whose snapshots are unwound from now on, and whether they are samples of running time. */
void languages_turn_to(struct languages *languages, int32_t tid, bool is_sample);
void languages_forget_thread(struct languages *languages, int32_t pid, int32_t tid);

/* Gives the snapshot of a thread that is still asleep its notes, which last until the next call. */
void languages_take_notes(struct languages *languages, int32_t pid, int32_t tid,
                          struct snapshot *snapshot);

/* What a runtime calls the thread whose stack holds `sp`, newly allocated; or NULL. */
char *languages_thread_name(struct languages *languages, int32_t pid, uint64_t sp);

/* Sentences on the frames that could not be had, each once. The list ends in NULL. */
const char *const *languages_notices(const struct languages *languages);
