#include "formats/save.h"

#include "base/error.h"
#include "formats/destination.h"
#include "formats/writers.h"
#include "profile/copy.h"

/* The viewer turns the file into one JavaScript string, which cannot be much longer. */
#define VIEWER_SIZE_LIMIT 500e6

enum compression {
    UNLESS_NAMED_JSON,
    IF_NAMED_GZ,
    ALWAYS
};

static const struct format {
    const char *name;
    profile_writer *write;
    enum compression compression;
} formats[] = {
    [FORMAT_FIREFOX] = {"firefox", write_processed, UNLESS_NAMED_JSON},
    [FORMAT_GECKO] = {"gecko", write_gecko, UNLESS_NAMED_JSON},
};

bool profile_format_parse(const char *name, enum profile_format *format, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(name, formats[i].name) == 0) {
            *format = i;
            return true;
        }
        g_string_append_printf(known, "%s%s", i ? ", " : "", formats[i].name);
    }
    return fail(error, "'%s' is not a format (try %s)", name, known->str);
}

bool profile_check_writable(const char *path, GError **error)
{
    return destination_check(path, error);
}

static bool is_compressed(const struct format *format, const char *path)
{
    if (format->compression == UNLESS_NAMED_JSON)
        return !g_str_has_suffix(path, ".json") && !g_str_equal(path, "-");
    return format->compression == ALWAYS || g_str_has_suffix(path, ".gz");
}

struct save {
    const struct profile *profile;
    const struct save_options *options;
    uint64_t size;
};

static void write_profile(void *context, struct output *output)
{
    struct save *save = context;
    formats[save->options->format].write(save->profile, save->options, output);
    save->size = output_size(output);
}

bool profile_save(const struct profile *profile, const char *path,
                  const struct save_options *options, GError **error)
{
    struct save save = {profile, options};
    if (!destination_write(path, is_compressed(&formats[options->format], path), write_profile,
                           &save, error))
        return false;
    bool is_for_viewer = options->format == FORMAT_FIREFOX || options->format == FORMAT_GECKO;
    if (is_for_viewer && save.size > VIEWER_SIZE_LIMIT) {
        say("'%s' holds %.0f MB of JSON, and the Firefox Profiler opens about %.0f MB: cut it down "
            "with 'setae convert' and --from, --to, --process or --thread",
            path, save.size / 1e6, VIEWER_SIZE_LIMIT / 1e6);
    }
    return true;
}

struct profile *profile_extract_process(const struct profile *profile, uint32_t process)
{
    struct profile *part = profile_create();
    g_auto(ProfileCopy) copy;
    profile_copy_init(&copy, part, profile);
    profile_copy_meta(&copy);
    uint32_t copied = profile_copy_process(&copy, process);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        if (thread->process == process)
            profile_copy_thread(&copy, thread, copied);
    }
    FOR_EACH(const struct profile_finding, finding, profile->findings) {
        if (!finding->pid || finding->pid == profile_process_at(profile, process)->pid)
            profile_add_finding(part, finding);
    }
    return part;
}
