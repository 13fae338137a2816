#include "read/save/save.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/error.h"
#include "read/formats/destination.h"
#include "read/render/page/page.h"

/* The viewer turns the file into one JavaScript string, which cannot be much longer. */
#define VIEWER_SIZE_LIMIT 500e6
/* More than mail and bug trackers usually take. */
#define LARGE_PAGE_SIZE 25e6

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
    [FORMAT_PPROF] = {"pprof", write_pprof, ALWAYS},
    [FORMAT_FOLDED] = {"folded", write_folded, IF_NAMED_GZ},
    [FORMAT_TRACE] = {"trace", write_trace, IF_NAMED_GZ},
    [FORMAT_SVG] = {"svg", write_svg, IF_NAMED_GZ},
    [FORMAT_HTML] = {"html", write_html, IF_NAMED_GZ},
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

bool profile_format_of_name(const char *path, enum profile_format *format, GError **error)
{
    static const struct {
        const char *ending;
        enum profile_format format;
    } endings[] = {
        {".trace.json", FORMAT_TRACE}, {".json", FORMAT_FIREFOX},  {".pb", FORMAT_PPROF},
        {".pprof", FORMAT_PPROF},      {".folded", FORMAT_FOLDED}, {".svg", FORMAT_SVG},
        {".html", FORMAT_HTML},
    };
    g_autofree char *name = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(name, ".gz"))
        *strrchr(name, '.') = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (g_str_has_suffix(name, endings[i].ending)) {
            *format = endings[i].format;
            return true;
        }
    }
    return fail(error, "the name '%s' suggests no format: give one with --format", path);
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

static void warn_if_too_big(const struct save *save)
{
    enum profile_format format = save->options->format;
    if ((format == FORMAT_FIREFOX || format == FORMAT_GECKO) && save->size > VIEWER_SIZE_LIMIT)
        say("the profile is %.0f MB of JSON, and the Firefox Profiler opens about %.0f MB: cut it "
            "down with 'setae convert' and --from, --to, --process or --thread",
            save->size / 1e6, VIEWER_SIZE_LIMIT / 1e6);
    if (format == FORMAT_HTML && save->size > LARGE_PAGE_SIZE)
        say("the page is %.0f MB and will be slow to open: cut it down with --from, --to, "
            "--process "
            "or --thread",
            save->size / 1e6);
}

bool profile_save(const struct profile *profile, const char *path,
                  const struct save_options *options, GError **error)
{
    struct save save = {profile, options};
    if (!destination_write(path, is_compressed(&formats[options->format], path), write_profile,
                           &save, error))
        return false;
    warn_if_too_big(&save);
    return true;
}

uint64_t profile_file_size(const struct profile *profile, const char *path,
                           const struct save_options *options)
{
    int file = memfd_create("profile", MFD_CLOEXEC);
    if (file < 0)
        return 0;
    struct output *output = output_open(dup(file), is_compressed(&formats[options->format], path));
    write_profile(&(struct save){profile, options}, output);
    off_t size = output_close(output) ? 0 : lseek(file, 0, SEEK_END);
    close(file);
    return size;
}

int profile_save_to_descriptor(const struct profile *profile, int descriptor,
                               const struct save_options *options)
{
    int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return errno;
    struct save save = {profile, options};
    struct output *output = output_open(own, true);
    write_profile(&save, output);
    warn_if_too_big(&save);
    return output_close(output);
}
