#include "read/render/page/page_overview.h"

#include "read/formats/markup.h"
#include "read/profile/wording.h"
#include "read/render/page/page_text.h"
#include "read/render/words.h"

#define PAGE_GAINS 5
#define PATH_PARTIES 6
#define LEAST_PARTY_SHARE 0.01

static void put_texts(yajl_gen json, const char *const *texts)
{
    ARRAY(NULL)
        while (*texts)
            put_text(json, NULL, *texts++);
}
#define TEXTS(...) put_texts(json, (const char *const[]){__VA_ARGS__, NULL})

static void put_note(yajl_gen json, const char *label, const char *value)
{
    if (value)
        TEXTS(label, value);
}

static void put_count_note(yajl_gen json, const char *label, double count)
{
    g_autofree char *text = count > 0 ? g_strdup_printf("%.0f", count) : NULL;
    put_note(json, label, text);
}

static void write_notes(yajl_gen json, const Answer *answer, size_t omitted_markers, double slice)
{
    const struct profile *profile = answer->profile;
    json_begin_array(json, "notes");
    if (profile->meta.has_states) {
        g_autofree char *running = stack_quality_text(&answer->coverage.running);
        g_autofree char *waiting = stack_quality_text(&answer->coverage.waiting);
        put_note(json, "Running time", running);
        put_note(json, "Waiting time", waiting);
    }
    put_count_note(json, "Dropped records", profile->meta.dropped_records);
    put_count_note(json, "Dropped markers", profile->meta.dropped_markers);
    put_count_note(json, "Short markers left out of this page", omitted_markers);
    put_note(json, "This page keeps the order of samples to within", slice ? TIME(slice) : NULL);
    put_note(json, "Engine", profile->meta.engine);
    put_note(json, "CPU", profile->meta.cpu_name);
    FOR_EACH(const struct profile_fact, fact, profile->facts)
        put_note(json, fact->label,
                 g_str_equal(fact->section, SECTION_FILTER) ? NULL : fact->value);
    json_end_array(json);
}

/* Where the sums of memory and files do not add up. */
static void write_shortfalls(yajl_gen json, const Answer *answer)
{
    json_begin_array(json, "shortfalls");
    g_autofree char *unexplained = unexplained_memory_text(&answer->memory);
    put_note(json, "memory", unexplained);
    FOR_EACH(const struct file_row, row, answer->files.uncounted) {
        g_autofree char *text = uncounted_io_text(row);
        put_note(json, "files", text);
    }
    json_end_array(json);
}

static void write_advice(yajl_gen json, const struct advice *advice)
{
    json_begin_array(json, "advice");
    for (size_t i = 0; advice->gains && i < MIN(advice->gains->len, PAGE_GAINS); i++) {
        const struct gain *gain = &g_array_index(advice->gains, struct gain, i);
        const char *limit = limit_name(gain->limit);
        g_autofree char *remark = g_strconcat(limit ? "then limited by " : "", limit, NULL);
        TEXTS(ESTIMATE(gain->saved), gain->name, remark);
    }
    if (advice->build.jobs) {
        g_autofree char *state = build_state_text(&advice->build);
        g_autofree char *outlook = build_outlook_text(&advice->build);
        TEXTS("Build", state, outlook);
    }
    json_end_array(json);
}

static void write_path(yajl_gen json, const Answer *answer)
{
    const struct path_parties *path = &answer->path;
    json_put_time(json, "pathLength", path->length);
    json_put_number(json, "explainedPercent", path_explained_percent(path));
    TABLE_WHERE("parties", struct party, party, path->parties,
                party - (struct party *)path->parties->data < PATH_PARTIES &&
                    party->time >= LEAST_PARTY_SHARE * path->length) {
        g_autofree char *title = party_title(party);
        put_text(json, "title", title);
        ARRAY("times")
            for (int state = 0; state < STATE_COUNT; state++)
                json_put_time(json, NULL, party->in[state]);
        ARRAY("threads")
            FOR_EACH(const uint32_t, thread, party->threads)
                NUMBERS(*thread);
        ARRAY("details")
            FOR_EACH(const struct named_time, detail, party->details)
                TEXTS(detail->name, marked_time(&detail->time, answer->profile).text);
    }
}

void write_page_overview(yajl_gen json, const Answer *answer, size_t omitted_markers, double slice)
{
    const struct profile *profile = answer->profile;
    put_text(json, "title", profile_title(profile));
    json_put_time(json, "duration", profile_lifetime(profile, NAN, NAN));
    json_put_time(json, "skipped", profile->meta.skipped);
    json_put_number(json, "doubtfulShare", DOUBTFUL_SHARE);
    json_put_time(json, "fewMilliseconds", least_sampled_time(profile));
    json_put_number(json, "fewBytes", answer->memory.few_bytes);
    g_autofree char *filter = profile_filter_text(profile);
    put_text(json, "filter", filter);
    json_put_bool(json, "hasStates", profile->meta.has_states);
    json_begin_array(json, "states");
    for (int state = 0; state < STATE_COUNT; state++)
        json_put_string(json, NULL, profile_state_name(profile, state));
    json_end_array(json);
    TABLE("findings", struct profile_finding, finding, profile->findings) {
        g_autofree char *text = finding_text(profile, finding);
        put_text(json, "kind", finding_kind_name(finding->kind));
        put_text(json, "text", text);
        json_begin_array(json, "threads");
        for (uint32_t i = 0; finding->pid && i < profile->threads->len; i++) {
            if (finding_is_about(profile, finding, profile_thread_at(profile, i)))
                json_put_number(json, NULL, i);
        }
        json_end_array(json);
    }
    write_shortfalls(json, answer);
    write_advice(json, &answer->advice);
    write_path(json, answer);
    write_notes(json, answer, omitted_markers, slice);
}
