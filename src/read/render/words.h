/* The words that the text and the page share. */
#pragma once

#include "read/answer/answer.h"

/* These two last to the end of the statement. An unknown figure is a dash. */
#define TIME(milliseconds) (time_words(milliseconds).text)
#define BYTES(bytes) (size_words(bytes).text)

struct words {
    char text[32];
};

struct words time_words(double milliseconds);
struct words size_words(double bytes);

#define FEW_SAMPLES "few samples"

/* "62% estimated", FEW_SAMPLES, or "" for a figure that is not in doubt. */
struct words doubt_words(const struct amount *amount, const struct profile *profile);

/* The time, after a ~ if it is in doubt. */
struct words marked_time(const struct amount *amount, const struct profile *profile);

/* What follows a site's first function, as in " ⋯ WaitLatch → poll". Newly allocated. */
char *site_tail(const struct profile *profile, struct site site);

/* "idle", "parent", or NULL for time that is not set apart. */
const char *role_name(enum wait_role role);

/* Rounded down, so that 100 means all. */
double path_explained_percent(const struct path_parties *path);

/* "cc1, 40 in turn". Newly allocated. */
char *party_title(const struct party *party);

/* "1.20 s", "0.80 s to 1.20 s" or "up to 1.20 s". */
struct words estimate_words(struct estimate estimate);
#define ESTIMATE(estimate) (estimate_words(estimate).text)

/* "CPUs", "job slots", a function or command, or NULL. */
const char *limit_name(struct limit limit);
/* What bound a build: "CPUs", "job slots" or "dependencies". */
const char *build_bound_name(enum bound bound);

/* How much of the resident memory is unexplained; NULL if little is. Newly allocated. */
char *unexplained_memory_text(const struct memory_use *memory);

/* What a row of a file study's `uncounted` means. Newly allocated. */
char *uncounted_io_text(const struct file_row *row);

/* How a build went, and what more jobs would do. Newly allocated. */
char *build_state_text(const struct build_figures *build);
char *build_outlook_text(const struct build_figures *build);
