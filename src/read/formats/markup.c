#include "read/formats/markup.h"

#include "common/base/text.h"

#define NEUTRAL "#d3d8e0"

char *text_for_markup(const char *bytes)
{
    g_autofree char *visible = text_for_terminal(bytes ? bytes : "");
    g_autoptr(GString) text = g_string_new(visible);
    /* Valid UTF-8, but XML has no way to write them. */
    g_string_replace(text, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(text, "\xef\xbf\xbf", "\\uffff", 0);
    return g_markup_escape_text(text->str, text->len);
}

const char *frame_color(const struct profile *profile, uint32_t frame)
{
    /* By the viewer's names for them. */
    static const struct {
        const char *name, *color;
    } colors[] = {
        {"transparent", "#e1e7f0"}, {"yellow", "#fbd77c"},  {"blue", "#9cc7f5"},
        {"orange", "#f9b27d"},      {"green", "#96dba9"},   {"lightblue", "#a9e5ee"},
        {"red", "#f58a8a"},         {"magenta", "#e39be8"}, {"brown", "#cfae8f"},
        {"lightred", "#f9c0c0"},    {"purple", "#c4b0f5"},  {"darkgrey", "#b4bac4"},
    };
    if (frame == PROFILE_NONE)
        return NEUTRAL;
    const char *name =
        profile_category_at(profile, profile_frame_at(profile, frame)->category)->color;
    for (size_t i = 0; i < G_N_ELEMENTS(colors); i++) {
        if (g_str_equal(name, colors[i].name))
            return colors[i].color;
    }
    return NEUTRAL;
}

const char *profile_title(const struct profile *profile)
{
    if (profile->meta.command)
        return profile->meta.command;
    if (profile->meta.product || !profile->processes->len)
        return profile->meta.product ? profile->meta.product : "Profile";
    return profile_process_at(profile, 0)->name;
}
