/* The parts of a profile that need no index: threads, markers, counters and facts. */
#include <math.h>

#include "common/base/text.h"
#include "read/profile/profile.h"

uint32_t profile_add_thread(struct profile *profile, uint32_t process, int32_t tid)
{
    struct profile_thread thread = {.process = process,
                                    .tid = tid,
                                    .start = NAN,
                                    .end = NAN,
                                    .samples = column_of(struct profile_sample),
                                    .markers = column_of(struct profile_marker)};
    return column_append(profile->threads, &thread);
}

uint32_t profile_add_counter(struct profile *profile, uint32_t process, const char *name)
{
    struct profile_counter counter = {.process = process,
                                      .name = profile_intern(profile, name),
                                      .unit = profile_intern(profile, ""),
                                      .points = column_of(struct profile_point)};
    return g_array_append_val(profile->counters, counter)->len - 1;
}

void profile_add_marker(struct profile *profile, uint32_t thread, struct profile_marker marker,
                        const struct profile_cause *cause, const struct profile_value *values,
                        size_t value_count)
{
    marker.name = profile_intern(profile, marker.name ? marker.name : "");
    marker.cause = cause ? column_append(profile->causes, cause) : PROFILE_NONE;
    marker.first_value = profile->values->len;
    marker.value_count = MIN(value_count, UINT8_MAX);
    for (size_t i = 0; i < marker.value_count; i++) {
        struct profile_value value = values[i];
        value.key = profile_intern(profile, value.key);
        if (value.type == VALUE_STRING)
            value.string = profile_intern(profile, value.string ? value.string : "");
        column_append(profile->values, &value);
    }
    column_append(profile_thread_at(profile, thread)->markers, &marker);
}

void profile_add_fact(struct profile *profile, const char *section, const char *label,
                      const char *format, ...)
{
    g_autofree char *value = FORMATTED(format);
    struct profile_fact fact = {profile_intern(profile, section), profile_intern(profile, label),
                                profile_intern(profile, value)};
    g_array_append_val(profile->facts, fact);
}

bool is_true_main_thread(const struct profile *profile, const struct profile_thread *thread)
{
    return thread->is_main && (!profile->meta.has_states ||
                               thread->tid == profile_process_at(profile, thread->process)->pid);
}

char *profile_filter_text(const struct profile *profile)
{
    GString *text = NULL;
    FOR_EACH(const struct profile_fact, fact, profile->facts) {
        if (!g_str_equal(fact->section, SECTION_FILTER))
            continue;
        text = text ? g_string_append(text, ", and only ") : g_string_new("Filtered: only ");
        g_string_append(text, fact->value);
    }
    return text ? g_string_free(g_string_append_c(text, '.'), false) : NULL;
}

void profile_settle_main_threads(struct profile *profile)
{
    g_autofree struct profile_thread **mains =
        g_new0(struct profile_thread *, profile->processes->len + 1);
    FOR_EACH(struct profile_thread, thread, profile->threads) {
        struct profile_thread **chosen = &mains[thread->process];
        if (!*chosen || (thread->is_main && !(*chosen)->is_main))
            *chosen = thread;
    }
    FOR_EACH(struct profile_thread, thread, profile->threads)
        thread->is_main = thread == mains[thread->process];
}

bool is_payload_time(const char *key)
{
    return g_str_equal(key, "startTime") || g_str_equal(key, "endTime");
}

GSList **profile_threads_by_process(const struct profile *profile)
{
    GSList **lists = g_new0(GSList *, profile->processes->len + 1);
    for (size_t i = profile->threads->len; i-- > 0;) {
        struct profile_thread *thread = profile_thread_at(profile, i);
        lists[thread->process] = g_slist_prepend(lists[thread->process], thread);
    }
    return lists;
}

void profile_free_thread_lists(const struct profile *profile, GSList **lists)
{
    for (size_t i = 0; i < profile->processes->len; i++)
        g_slist_free(lists[i]);
    g_free(lists);
}

const char *profile_library_name(const struct profile *profile, uint32_t function)
{
    uint32_t library = profile_function_at(profile, function)->library;
    return library == PROFILE_NONE ? NULL : profile_library_at(profile, library)->name;
}

double profile_lifetime(const struct profile *profile, double start, double end)
{
    /* Given one NAN, fmin() and fmax() return their other argument. */
    return fmax(fmin(end, profile->meta.end) - fmax(start, profile->meta.start), 0);
}

struct profile_range profile_marker_range(const struct profile *profile,
                                          const struct profile_marker *marker)
{
    struct profile_range range = {marker->start, marker->end};
    if (marker->phase == PHASE_INSTANT)
        range.end = range.start;
    else if (marker->phase == PHASE_OPEN)
        range.end = fmax(profile->meta.end, range.start);
    else if (marker->phase == PHASE_CLOSE)
        range.start = fmin(profile->meta.start, range.end);
    return range;
}
