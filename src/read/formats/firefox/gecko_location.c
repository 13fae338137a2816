#include "read/formats/firefox/gecko_location.h"

#include <inttypes.h>
#include <string.h>

#include "read/profile/scripts.h"

/* A zero-width space after a label such as "db:5432" keeps it from being read as a script. */
#define LABEL_GUARD "\u200b"
#define LIBRARY_OPENER " (in "

char *gecko_location_format(const struct profile *profile, const struct profile_frame *frame)
{
    const struct profile_function *function = profile_function_at(profile, frame->function);
    const char *name = function->name, *library = profile_library_name(profile, frame->function);
    if (function->file && frame_is_script(profile, frame))
        return g_strdup_printf("%s (%s:%" PRIu32 ")", name, function->file, function->line);
    if (library) {
        /* The syntax has no way to escape a parenthesis. */
        g_autofree char *plain = g_strdelimit(g_strdup(library), ")", ']');
        return g_strconcat(name, LIBRARY_OPENER, g_strdelimit(plain, "(", '['), ")", NULL);
    }
    const char *colon = strrchr(name, ':');
    bool looks_like_code = (colon && g_ascii_isdigit(colon[1])) || strstr(name, LIBRARY_OPENER);
    /* The viewer takes anything that starts like an address for one. */
    return g_strconcat(g_str_has_prefix(name, "0x") ? LABEL_GUARD : "", name,
                       looks_like_code ? LABEL_GUARD : "", NULL);
}

static uint32_t add_address_function(struct profile *profile, const char *location,
                                     uint64_t address, const GArray *mappings, uint64_t *relative)
{
    FOR_EACH(const struct gecko_mapping, mapping, mappings) {
        if (address < mapping->start || address >= mapping->end)
            continue;
        *relative = address - mapping->start + mapping->offset;
        g_autofree char *name = g_strdup_printf(
            "%s+0x%" PRIx64, profile_library_at(profile, mapping->library)->name, *relative);
        return profile_add_function(profile,
                                    &(struct profile_function){name, NULL, mapping->library});
    }
    return profile_add_function(profile, &(struct profile_function){location, NULL, PROFILE_NONE});
}

/* Cuts "name (in library)", and whatever follows that, down to the name. */
static bool take_library(struct profile *profile, char *text, struct profile_function *function)
{
    char *opener = g_strrstr(text, LIBRARY_OPENER), *closer = opener ? strchr(opener, ')') : NULL;
    if (!closer || (closer[1] && closer[1] != ' '))
        return false;
    *opener = *closer = '\0';
    function->library =
        profile_add_library(profile, &(struct profile_library){opener + strlen(LIBRARY_OPENER)});
    return true;
}

/* Cuts a final ":123" off the text that ends at *end. */
static bool take_number(const char *text, char **end, uint32_t *number)
{
    char *digits = *end;
    while (digits > text && g_ascii_isdigit(digits[-1]))
        digits--;
    if (digits == *end || digits == text || digits[-1] != ':')
        return false;
    *number = g_ascii_strtoull(digits, NULL, 10);
    *end = digits - 1;
    return true;
}

/* Cuts "name (file:line:column)[source]" down to the name. Column and source are optional. */
static void take_script(char *text, struct profile_function *function)
{
    char *end = strrchr(text, ')');
    uint32_t line;
    if (!end || (end[1] && end[1] != '[') || !take_number(text, &end, &line))
        return;
    take_number(text, &end, &line);
    char *opener = g_strrstr_len(text, end - text, " (");
    if (!opener)
        return;
    *opener = *end = '\0';
    function->file = opener + 2;
    function->line = line;
}

struct profile_frame gecko_location_parse(struct profile *profile, const char *location,
                                          const GArray *mappings, bool is_caller)
{
    struct profile_frame frame = {.address = PROFILE_NO_ADDRESS};
    guint64 address;
    if (g_str_has_prefix(location, "0x") &&
        g_ascii_string_to_unsigned(location + 2, 16, 1, G_MAXUINT64, &address, NULL)) {
        frame.function =
            add_address_function(profile, location, address - is_caller, mappings, &frame.address);
        return frame;
    }

    g_autofree char *text =
        g_strdup(location + (g_str_has_prefix(location, LABEL_GUARD) ? strlen(LABEL_GUARD) : 0));
    struct profile_function function = {.name = text, .library = PROFILE_NONE};
    if (g_str_has_suffix(text, LABEL_GUARD))
        text[strlen(text) - strlen(LABEL_GUARD)] = '\0';
    else if (!take_library(profile, text, &function))
        take_script(text, &function);
    frame.function = profile_add_function(profile, &function);
    return frame;
}
