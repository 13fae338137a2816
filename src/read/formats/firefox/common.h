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

/* The viewer's name for each bit of enum marker_display, lowest first. */
#define MARKER_DISPLAY_COUNT 5
extern const char *const marker_display_names[MARKER_DISPLAY_COUNT];

bool is_for_viewer_only(const char *schema_or_key);

/* Whether the files store this field of a payload as an index into a string table. */
bool is_string_index_field(const struct profile_schema *schema, const char *interned_key);

/* In an array whose rows start with a thread's index, and ascend: the first of this or a later. */
size_t find_first_of_thread(const GArray *rows, uint32_t thread);
