#include "read/open/open.h"

#include "read/open/local_symbols.h"
#include "read/profile_builder/journal_load.h"

static struct profile *load_any_format(const char *path, enum load_detail detail, GError **error)
{
    g_autoptr(Input) input = input_open(path, error);
    if (!input)
        return NULL;
    size_t size;
    const void *head = input_head(input, &size);
    if (!journal_has_magic(head, size))
        return profile_load(input, detail, error);
    GBytes *bytes = input_read_all(input, error);
    return bytes ? journal_load(bytes, error) : NULL;
}

static void name_file(GError **error, const char *action, const char *path)
{
    if (g_str_equal(path, "-"))
        g_prefix_error(error, "cannot %s standard input: ", action);
    else
        g_prefix_error(error, "cannot %s '%s': ", action, path);
}

struct profile *open_profile(const char *path, const struct selection *selection,
                             enum load_detail detail, bool *is_unchanged, GError **error)
{
    if (!selection_is_everything(selection))
        detail = LOAD_EVERYTHING;
    g_autoptr(Profile) profile = load_any_format(path, detail, error);
    if (!profile) {
        name_file(error, "read", path);
        return NULL;
    }
    /* Selecting also drops the stacks that naming has replaced. */
    bool needs_copy = add_local_symbols(profile) || !selection_is_everything(selection);
    /* Earlier conventions keep command lines where the viewer does not scrub them. */
    if (is_unchanged)
        *is_unchanged = !needs_copy && profile->meta.format_version == PROFILE_FORMAT_VERSION &&
                        profile->meta.has_states;
    if (!needs_copy)
        return g_steal_pointer(&profile);
    struct profile *part = profile_select(profile, selection, error);
    if (!part)
        name_file(error, "filter", path);
    return part;
}
