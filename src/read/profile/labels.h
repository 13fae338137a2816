/* Names that tell processes of one program apart: a source file, a crate, a title. */
#pragma once

#include "read/profile/profile.h"
#include "read/profile/subjects.h"

/* The strings live as long as the array. */
struct process_label {
    char *kind;   /* what like processes share: "cc1", "postgres: checkpointer" */
    char *detail; /* "step.c"; NULL if the command line tells nothing */
    char *text;   /* "cc1 step.c" */
    struct subject subject;
    unsigned depth; /* how many components of a path the detail shows */
};

/* The detail with another depth. Newly allocated, or NULL. */
char *subject_detail(const struct subject *subject, unsigned depth);
/* The last component of a subject that is a path, or NULL. */
const char *subject_file(const struct subject *subject);

enum command_role process_role(const struct profile_process *process);

/* struct process_label, by process. */
GArray *process_labels(const struct profile *profile);
#define label_at(labels, process) (&g_array_index(labels, struct process_label, process))

/* "worker *" for "worker 12". Newly allocated. */
char *thread_kind(const struct profile_thread *thread);

/* The process's label, and the thread's name if it is not the main one. Newly allocated. */
char *thread_label(const struct profile *profile, const GArray *labels,
                   const struct profile_thread *thread);
