#include "read/profile/copy.h"

#include <math.h>

#include "common/base/keys.h"
#include "read/profile/allocations.h"
#include "read/profile/files.h"
#include "read/profile/findings.h"
#include "read/profile/ranges.h"
#include "read/profile/wakes.h"

void profile_copy_init(struct profile_copy *copy, struct profile *to, const struct profile *from)
{
    *copy = (struct profile_copy){
        .to = to,
        .from = from,
        .window = {-INFINITY, INFINITY},
        .states = ALL_STATES,
        .frames = g_hash_table_new(NULL, NULL),
        .stacks = g_hash_table_new(NULL, NULL),
        .first_clue = to->clues->len,
    };
}

void profile_copy_clear(struct profile_copy *copy)
{
    g_hash_table_unref(copy->frames);
    g_hash_table_unref(copy->stacks);
}

static uint32_t copy_category(struct profile_copy *copy, uint32_t index)
{
    if (index <= CATEGORY_PROFILER)
        return index;
    const struct profile_category *category = profile_category_at(copy->from, index);
    return profile_add_category(copy->to, category->name, category->color);
}

static uint32_t copy_frame(struct profile_copy *copy, uint32_t index)
{
    uint32_t copied = index_by_key(copy->frames, GUINT_TO_POINTER(index));
    if (copied != PROFILE_NONE)
        return copied;
    struct profile_frame frame = *profile_frame_at(copy->from, index);
    struct profile_function function = *profile_function_at(copy->from, frame.function);
    if (function.library != PROFILE_NONE)
        function.library =
            profile_add_library(copy->to, profile_library_at(copy->from, function.library));
    const char *source = profile_source(copy->from, function.file);
    if (source && !profile_source(copy->to, profile_intern(copy->to, function.file)))
        profile_set_source(copy->to, function.file, source);
    frame.function = profile_add_function(copy->to, &function);
    frame.category = copy_category(copy, frame.category);
    return index_remember(copy->frames, GUINT_TO_POINTER(index),
                          profile_add_frame(copy->to, &frame));
}

static uint32_t stand_in(struct profile_copy *copy)
{
    const char *name = copy->kinds == FRAMES_SCRIPT ? FRAME_ONLY_NATIVE : FRAME_ONLY_SCRIPT;
    return profile_add_stack(copy->to, PROFILE_NONE,
                             profile_add_named_frame(copy->to, name, CATEGORY_OTHER));
}

/* PROFILE_NONE if none of its frames is kept. */
static uint32_t copy_kept_frames(struct profile_copy *copy, uint32_t index)
{
    uint32_t copied = index_by_key(copy->stacks, GUINT_TO_POINTER(index));
    if (copied != PROFILE_NONE || index == PROFILE_NONE)
        return copied;
    const struct profile_stack *stack = profile_stack_at(copy->from, index);
    uint32_t parent = copy_kept_frames(copy, stack->parent);
    if (!frame_is_of_kinds(copy->from, profile_frame_at(copy->from, stack->frame), copy->kinds))
        return index_remember(copy->stacks, GUINT_TO_POINTER(index), parent);
    bool is_remark = copy->kinds != FRAMES_ALL &&
                     !frame_is_script(copy->from, profile_leaf_frame(copy->from, index)) &&
                     profile_leaf_function(copy->from, index)->name[0] == '[';
    if (is_remark && parent == PROFILE_NONE && stack->parent != PROFILE_NONE)
        parent = stand_in(copy);
    return index_remember(copy->stacks, GUINT_TO_POINTER(index),
                          profile_add_stack(copy->to, parent, copy_frame(copy, stack->frame)));
}

static uint32_t copy_stack(struct profile_copy *copy, uint32_t index)
{
    uint32_t copied = copy_kept_frames(copy, index);
    if (index == PROFILE_NONE)
        return index;
    copied = copied == PROFILE_NONE ? stand_in(copy) : copied;
    bool may_lose_leaf = copy->kinds != FRAMES_ALL && profile_stack_is_estimated(copy->from, index);
    return may_lose_leaf ? profile_add_estimate(copy->to, copied) : copied;
}

static bool is_in_window(const struct profile_copy *copy, struct profile_range range)
{
    return range.end >= copy->window.start && range.start <= copy->window.end &&
           (!copy->times || ranges_meet(copy->times, range));
}

void profile_copy_meta(struct profile_copy *copy)
{
    struct profile *to = copy->to;
    struct profile_meta *meta = &to->meta;
    *meta = copy->from->meta;
    meta->start_time -= copy->shift;
    meta->start = fmax(meta->start, copy->window.start) + copy->shift;
    meta->end = fmin(meta->end, copy->window.end) + copy->shift;
    const char **strings[] = {&meta->product, &meta->command, &meta->engine,
                              &meta->host,    &meta->os,      &meta->cpu_name};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = profile_intern(to, *strings[i]);

    FOR_EACH(const struct profile_fact, fact, copy->from->facts)
        profile_add_fact(to, fact->section, fact->label, "%s", fact->value);
    FOR_EACH(const struct profile_range, pause, copy->from->pauses) {
        struct profile_range moved = {pause->start + copy->shift, pause->end + copy->shift};
        g_array_append_val(to->pauses, moved);
    }
}

static void copy_counter(struct profile_copy *copy, const struct profile_counter *original,
                         uint32_t process)
{
    uint32_t index = profile_add_counter(copy->to, process, original->name);
    struct profile_counter *counter = profile_counter_at(copy->to, index);
    counter->description = profile_intern(copy->to, original->description);
    counter->color = profile_intern(copy->to, original->color);
    counter->unit = profile_intern(copy->to, original->unit);
    FOR_EACH(const struct profile_point, point, original->points) {
        struct profile_point moved = {point->time + copy->shift, point->level};
        if (is_in_window(copy, (struct profile_range){point->time, point->time}))
            column_append(counter->points, &moved);
    }
}

static bool is_hidden(const struct profile_copy *copy, int32_t tid)
{
    return copy->hidden_tids && g_hash_table_contains(copy->hidden_tids, GINT_TO_POINTER(tid));
}

/* What was made before the window and is live in it is carried. */
static void copy_allocations(struct profile_copy *copy, const struct profile_process *original,
                             struct profile_process *process)
{
    FOR_EACH(const struct profile_allocation, each, original->allocations) {
        if (each->start > copy->window.end || each->end <= copy->window.start ||
            is_hidden(copy, each->tid ?: original->pid))
            continue;
        struct profile_allocation allocation = *each;
        allocation.is_carried |= each->start < copy->window.start;
        allocation.start = fmax(each->start, copy->window.start) + copy->shift;
        allocation.end = each->end > copy->window.end ? NAN : each->end + copy->shift;
        allocation.stack = copy_stack(copy, each->stack);
        process_add_allocation(process, &allocation);
    }
}

uint32_t profile_copy_process(struct profile_copy *copy, uint32_t process)
{
    struct profile_process copied = *profile_process_at(copy->from, process);
    uint32_t index = profile_add_process(copy->to, copied.pid);
    copied.id = profile_process_at(copy->to, index)->id;
    bool is_cut = fmax(copied.start, copy->from->meta.start) < copy->window.start ||
                  fmin(copied.end, copy->from->meta.end) > copy->window.end;
    if (is_cut && copied.io.is_followed)
        copied.io = (struct process_io){true, NAN, NAN, NAN, NAN};
    copied.start += copy->shift;
    copied.end += copy->shift;
    const char **strings[] = {&copied.name, &copied.type, &copied.command, &copied.host,
                              &copied.unseen_heap};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = profile_intern(copy->to, *strings[i]);
    copied.allocations = NULL;
    copy_allocations(copy, profile_process_at(copy->from, process), &copied);
    *profile_process_at(copy->to, index) = copied;

    FOR_EACH(const struct profile_counter, counter, copy->from->counters) {
        if (counter->process == process)
            copy_counter(copy, counter, index);
    }
    return index;
}

/* Their threads are still indexes of `from`. */
static void add_clues(struct profile_copy *copy, struct clue_span clues)
{
    for (uint32_t i = 0; i < clues.count; i++)
        profile_add_clue(copy->to, profile_clue_at(copy->from, clues.first + i));
}

static void copy_marker(struct profile_copy *copy, struct profile_marker marker, uint32_t thread)
{
    const struct profile *from = copy->from;
    struct profile_cause cause = {0};
    if (marker.cause != PROFILE_NONE)
        cause = g_array_index(from->causes, struct profile_cause, marker.cause);
    bool hides_cause = is_hidden(copy, cause.tid);
    if (hides_cause)
        marker.cause = PROFILE_NONE;
    if (marker.cause != PROFILE_NONE) {
        cause.stack = copy_stack(copy, cause.stack);
        cause.time += copy->shift;
    }
    if (marker.schema != PROFILE_NONE) {
        const struct profile_schema *schema = profile_schema_at(from, marker.schema);
        marker.schema = profile_add_schema(copy->to, schema->name, schema->label, schema->display,
                                           (void *)schema->fields->data, schema->fields->len);
    }
    struct profile_value values[UINT8_MAX];
    size_t count = 0;
    FOR_EACH_VALUE(original, from, &marker) {
        if (hides_cause && g_str_equal(original->key, CAUSE_THREAD_KEY))
            continue;
        struct profile_value *value = &values[count++];
        *value = *original;
        if (value->type == VALUE_NUMBER && is_payload_time(value->key))
            value->number += copy->shift;
        if (value->type == VALUE_CLUES) {
            add_clues(copy, value->clues);
            value->clues = profile_take_clues(copy->to);
        }
    }
    marker.category = copy_category(copy, marker.category);
    marker.start += copy->shift;
    marker.end += copy->shift;
    profile_add_marker(copy->to, thread, marker, marker.cause == PROFILE_NONE ? NULL : &cause,
                       values, count);
}

static bool is_of_kept_state(const struct profile_copy *copy, const struct profile_marker *marker)
{
    static const struct {
        const char *name;
        enum thread_state state;
    } kinds[] = {
        {"Starved", STATE_STARVED}, {"Throttled", STATE_THROTTLED}, {"Stopped", STATE_STOPPED}};
    for (size_t i = 0; copy->states != ALL_STATES && i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(marker->name, kinds[i].name))
            return copy->states & 1U << kinds[i].state;
    }
    return true;
}

static struct profile_range moved_part(const struct profile_copy *copy, double start, double end)
{
    return (struct profile_range){fmax(start, copy->window.start) + copy->shift,
                                  fmin(end, copy->window.end) + copy->shift};
}

/* The wakers are still indexes of `from`. */
static void copy_waits(struct profile_copy *copy, const struct profile_thread *thread,
                       uint32_t index)
{
    FOR_EACH(const struct profile_range, leg, thread->legs)
        ranges_add(&profile_thread_at(copy->to, index)->legs,
                   moved_part(copy, leg->start, leg->end));
    FOR_EACH_WAKE(original, thread) {
        struct profile_wake wake = *original;
        struct profile_range wait = moved_part(copy, wake.start, wake.end);
        if (wait.end < wait.start ||
            !is_in_window(copy, (struct profile_range){wake.start, wake.end + ROUNDING_MS}) ||
            (wake_has_blocked(&wake) && !(copy->states & 1U << STATE_BLOCKED)))
            continue;
        wake.deadline += wake.deadline > 0 ? copy->shift : 0;
        wake.start = wait.start;
        wake.end = wait.end;
        wake.time = fmin(wake.time + copy->shift, wait.end);
        thread_append_wake(copy->to, index, wake);
    }
}

void profile_copy_wakers(struct profile_copy *copy, const uint32_t *places)
{
    FOR_EACH_INDEX(i, copy->from->threads) {
        if (places[i] != PROFILE_NONE)
            FOR_EACH_WAKE(wake, profile_thread_at(copy->to, places[i]))
                wake_renumber(wake, places);
    }
}

uint32_t profile_copy_thread(struct profile_copy *copy, const struct profile_thread *thread,
                             uint32_t process)
{
    uint32_t index = profile_add_thread(copy->to, process, thread->tid);
    struct profile_thread *copied = profile_thread_at(copy->to, index);
    copied->name = profile_intern(copy->to, thread->name);
    copied->is_main = thread->is_main;
    copied->starts_visible = thread->starts_visible;
    copied->start = thread->start + copy->shift;
    copied->end = thread->end + copy->shift;

    FOR_EACH(const struct profile_sample, original, thread->samples) {
        struct profile_sample sample = *original;
        if (!(copy->states & 1U << profile_stack_state(copy->from, sample.stack)) ||
            !sample_clip(&sample, copy->window))
            continue;
        sample.time += copy->shift;
        sample.stack = copy_stack(copy, sample.stack);
        column_append(copied->samples, &sample);
    }
    FOR_EACH(const struct profile_marker, marker, thread->markers) {
        if (is_in_window(copy, profile_marker_range(copy->from, marker)) &&
            is_of_kept_state(copy, marker))
            copy_marker(copy, *marker, index);
    }
    FOR_EACH(const struct file_total, original, thread->files) {
        struct file_total total = *original;
        if (!is_in_window(copy, total.time))
            continue;
        total.time = moved_part(copy, total.time.start, total.time.end);
        profile_add_file_total(copy->to, index, total);
    }
    copy_waits(copy, thread, index);
    return index;
}

/* The first thread that it is about and that was copied, or PROFILE_NONE. */
static uint32_t place_of_finding(const struct profile *from, const struct profile_finding *finding,
                                 const uint32_t *places)
{
    for (uint32_t i = 0; i < from->threads->len; i++) {
        if (places[i] != PROFILE_NONE &&
            finding_is_about(from, finding, profile_thread_at(from, i)))
            return places[i];
    }
    return PROFILE_NONE;
}

void profile_copy_findings(struct profile_copy *copy, const uint32_t *places)
{
    struct profile *to = copy->to;
    FOR_EACH(const struct profile_finding, original, copy->from->findings) {
        struct profile_finding finding = *original;
        uint32_t thread = place_of_finding(copy->from, original, places);
        if (thread == PROFILE_NONE)
            continue;
        if (finding.pid)
            finding.process = profile_process_at(to, profile_thread_at(to, thread)->process)->id;
        add_clues(copy, finding.clues);
        profile_add_finding(to, finding);
    }
    for (; copy->first_clue < to->clues->len; copy->first_clue++) {
        struct profile_clue *clue = profile_clue_at(to, copy->first_clue);
        if (clue_has_thread(clue) && clue->thread != PROFILE_NONE)
            clue->thread = places[clue->thread];
    }
}

void profile_forget_the_rest(struct profile *part, const struct profile *whole)
{
    const struct profile_process *first = profile_process_at(part, 0);
    if (first->pid != profile_process_at(whole, 0)->pid && whole->meta.has_states) {
        part->meta.command = first->command;
        part->meta.product = first->name;
    }
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_library, library, part->libraries)
        g_hash_table_add(paths, (char *)library->path);
    for (unsigned i = part->facts->len; i-- > 0;) {
        const struct profile_fact *fact = &g_array_index(part->facts, struct profile_fact, i);
        if (g_str_equal(fact->section, SECTION_MISSING_NAMES) &&
            !g_hash_table_contains(paths, fact->label))
            g_array_remove_index(part->facts, i);
    }
}

struct profile *profile_extract(const struct profile *profile, uint32_t process)
{
    struct profile *part = profile_create();
    g_auto(ProfileCopy) copy;
    profile_copy_init(&copy, part, profile);
    profile_copy_meta(&copy);
    bool takes_all = process == PROFILE_NONE;
    for (uint32_t i = takes_all ? 0 : process;
         i < (takes_all ? profile->processes->len : process + 1); i++)
        profile_copy_process(&copy, i);
    g_autofree uint32_t *places = g_new0(uint32_t, profile->threads->len + 1);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        places[i] = takes_all || thread->process == process
                        ? profile_copy_thread(&copy, thread, takes_all ? thread->process : 0)
                        : PROFILE_NONE;
    }
    profile_copy_wakers(&copy, places);
    profile_copy_findings(&copy, places);
    profile_forget_the_rest(part, profile);
    return part;
}
