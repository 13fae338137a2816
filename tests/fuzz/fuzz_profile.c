/* Any bytes as a profile. What loads goes through every analysis and every writer. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "read/answer/diff.h"
#include "read/formats/load.h"
#include "read/render/report.h"
#include "read/save/save.h"
#include "read/transform/merge.h"
#include "read/transform/selection.h"

/* Past this many intervals, the Gecko format's rows make a run too slow to be worth it. */
#define MOST_ROWS 20000

static struct profile *load(int descriptor, enum load_detail detail, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    g_autoptr(Input) input = input_open(path, error);
    return input ? profile_load(input, detail, error) : NULL;
}

static void analyze(const struct profile *profile)
{
    struct report_options options = {.limit = 3, .least_share = 0.1};
    FILE *nowhere = fopen("/dev/null", "we");
    report_print(profile, &options, nowhere);
    g_auto(Diff) diff = diff_create();
    for (int side = BEFORE; side < SIDE_COUNT; side++)
        diff_add_run(&diff, side, "run", profile, profile, false);
    diff_finish(&diff);
    diff_print(&diff, options.limit, nowhere);
    fclose(nowhere);
    struct output *output = output_open(open("/dev/null", O_WRONLY | O_CLOEXEC), false);
    report_write_json(profile, &options, output);
    output_close(output);
}

static void write_every_format(const struct profile *profile)
{
    double rows = 0;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_sample, sample, thread->samples)
            rows += sample->weight / profile->meta.interval;
    }
    for (enum profile_format format = FORMAT_FIREFOX; format <= FORMAT_HTML; format++) {
        if (format != FORMAT_GECKO || rows <= MOST_ROWS)
            g_assert_true(profile_save(profile, "/dev/null", &(struct save_options){format}, NULL));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = memfd_create("profile", MFD_CLOEXEC);
    g_assert_cmpint(write(descriptor, data, size), ==, size);
    g_autoptr(Profile) profile = load(descriptor, LOAD_EVERYTHING, NULL);
    g_autoptr(Profile) totals = profile ? load(descriptor, LOAD_POOLED, NULL) : NULL;
    close(descriptor);
    if (!profile)
        return 0;
    g_assert_nonnull(totals);
    analyze(totals);
    write_every_format(profile);

    struct selection selection = selection_of_everything();
    selection.window = (struct profile_range){2, 20};
    g_autoptr(Profile) part = profile_select(profile, &selection, NULL);
    g_autoptr(Profile) merged = profile_create();
    if (part && merge_add(merged, part, ALIGN_START, NULL) &&
        merge_add(merged, profile, ALIGN_CLOCK, NULL)) {
        merge_name_slowest_rank(merged);
        analyze(merged);
    }
    return 0;
}
