/* What the readers and writers of the two Firefox Profiler formats agree on. */
#pragma once

#include "read/profile/profile.h"

/* Those that are written. */
#define GECKO_VERSION 34
#define PROCESSED_VERSION 70

/* The Gecko format's only way to say that a thread is its process's main one. */
#define GECKO_MAIN_THREAD "GeckoMain"

/* The writers add these schemas, and keys with this prefix, for the viewer. Readers drop them. */
#define WAKE_SCHEMA "setae.Wake"
#define LEG_SCHEMA "setae.Path"
#define ADDED_KEY "setaeWake"
/* Readers take the markers of these into the model's tables. */
#define PRIVATE_SCHEMA "setae.Private"
#define FILE_TOTAL_SCHEMA "setae.FileTotal"
#define KERNEL_IO_SCHEMA "setae.KernelIO"

/* The schemas of the markers that a writer adds. A first_value is an index into their source. */
#define PRIVATE_MARKER (PROFILE_NONE - 1)
#define WAKE_MARKER (PROFILE_NONE - 2)
#define LEG_MARKER (PROFILE_NONE - 3)
#define FILE_TOTAL_MARKER (PROFILE_NONE - 4)
#define KERNEL_IO_MARKER (PROFILE_NONE - 5)

/* The viewer's name for each bit of enum marker_display, lowest first. */
#define MARKER_DISPLAY_COUNT 5
extern const char *const marker_display_names[MARKER_DISPLAY_COUNT];

bool is_for_viewer_only(const char *schema_or_key);
/* Whether a writer adds this schema, so that the model has no use for it. */
bool is_added_schema(const char *name);

/* Whether the files store this field of a payload as an index into a string table. */
bool is_string_index_field(const struct profile_schema *schema, const char *interned_key);

/* In an array whose rows start with a thread's index, and ascend: the first of this or a later. */
size_t find_first_of_thread(const GArray *rows, uint32_t thread);
