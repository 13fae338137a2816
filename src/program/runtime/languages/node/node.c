/* Has Node's V8 write a perf map, in which interpreted functions have code of their own too. */
#include <fcntl.h>
#include <string.h>

#include "common/wire/digits.h"
#include "common/wire/node.h"
#include "program/runtime/environ.h"
#include "program/runtime/languages/language.h"
#include "program/runtime/safe/symbols.h"
#include "program/runtime/safe/system.h"

/* The map comes with a log, and "+" makes that a file without a name. */
#define FLAGS \
    "--perf-basic-prof --interpreted-frames-native-stack --no-logfile-per-isolate --logfile=+"

/* V8 takes a dash or an underscore alike. */
static bool holds_word(const char *text, const char *word)
{
    for (; *text; text++) {
        size_t i = 0;
        while (word[i] && (text[i] == '_' ? '-' : text[i]) == word[i])
            i++;
        if (!word[i])
            return true;
    }
    return false;
}

/* Options that use the same log, or that V8 refuses together with ours. */
static bool holds_conflict(const char *options)
{
    static const char *const words[] = {
        "--prof",         "--perf-",    "--ll-prof",          "--logfile",
        "logfile-per",    "jitless",    "lite-mode",          "snapshot-blob",
        "build-snapshot", "sea-config", "interpreted-frames", "--disable-optimizing-compilers"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (holds_word(options, words[i]))
            return true;
    }
    return holds_word(options, "--log") && !holds_word(options, "level");
}

static bool has_conflicting_option(char *const *arguments)
{
    /* Node's own end at the script, but a word after an option may be that option's value. */
    bool may_be_value = false;
    for (char *const *at = arguments + (arguments[0] != NULL); *at; at++) {
        bool is_option = **at == '-';
        if (!is_option && !may_be_value)
            break;
        if (is_option && holds_conflict(*at))
            return true;
        may_be_value = is_option && !strchr(*at, '=');
    }
    return holds_conflict(environ_get("NODE_OPTIONS") ?: "");
}

/* V8 prints a complaint about a flag that it does not know. */
static bool is_known_version(void)
{
    const char *(*get_version)(void) = symbol_find("_ZN2v82V810GetVersionEv");
    const char *text = get_version ? get_version() : "";
    uint32_t major = take_number(&text, 10);
    return v8_is_known(major, take_number(&text, 10));
}

/* V8 aborts if it cannot open the map. One that is there already is left alone, unless it is ours.
 */
static bool create_map(void)
{
    char path[48];
    put_text(put_number(put_text(path, "/tmp/perf-"), SYSTEM_CALL(getpid), 10), ".map");
    struct stat status = {0};
    if (SYSTEM_CALL(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        status.st_mode == OWN_PERF_MAP_MODE)
        SYSTEM_CALL(unlinkat, AT_FDCWD, path, 0);
    long file = SYSTEM_CALL(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    if (file < 0)
        return false;
    bool is_marked = SYSTEM_CALL(fchmod, file, OWN_PERF_MAP_MODE & ALLPERMS) == 0;
    SYSTEM_CALL(close, file);
    if (!is_marked)
        SYSTEM_CALL(unlinkat, AT_FDCWD, path, 0);
    return is_marked;
}

/* Only before main(), since V8 freezes its flags. */
static void ask_for_names(char *const *arguments)
{
    if (!arguments || !symbol_find(NODE_SYMBOL))
        return;
    void (*set_flags)(const char *) = symbol_find("_ZN2v82V818SetFlagsFromStringEPKc");
    if (set_flags && is_known_version() && !has_conflicting_option(arguments) && create_map())
        set_flags(FLAGS);
}

const struct language node_inside = {ask_for_names};
