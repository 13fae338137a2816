#include "commands/recorder/file_name.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

const char *launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "MV2_COMM_WORLD_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *rank = g_getenv(names[i]);
        if (rank && g_ascii_string_to_unsigned(rank, 10, 0, INT32_MAX, NULL, NULL))
            return rank;
    }
    return NULL;
}

static char *expand(const char *pattern, const char *pid, const char *number, const char *time)
{
    GString *path = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || !at[1] || !strchr("pnhrt%", at[1])) {
            g_string_append_c(path, *at);
            continue;
        }
        at++;
        g_string_append(path, *at == 'p'   ? pid
                              : *at == 'n' ? number
                              : *at == 'h' ? g_get_host_name()
                              : *at == 'r' ? (launcher_rank() ?: "0")
                              : *at == 't' ? time
                                           : "%");
    }
    return g_string_free(path, false);
}

char *output_expand(const char *pattern, const char *pid, unsigned save)
{
    g_autofree char *number = g_strdup_printf("%u", save);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    char *path = expand(pattern, pid, number, time);
    for (unsigned repeat = 2; g_file_test(path, G_FILE_TEST_EXISTS); repeat++) {
        g_autofree char *numbered = g_strdup_printf("%s_%u", time, repeat), *taken = path;
        path = expand(pattern, pid, number, numbered);
        if (g_str_equal(path, taken))
            break;
    }
    return path;
}

bool pattern_has(const char *pattern, char letter)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2) {
        if (at[1] == letter)
            return true;
    }
    return false;
}

char *pattern_with(const char *pattern, char letter)
{
    if (pattern_has(pattern, letter))
        return g_strdup(pattern);
    const char *name = strrchr(pattern, '/') ?: pattern;
    const char *extension = strstr(name, ".json") ?: strstr(name, ".pb") ?: strstr(name, ".pprof");
    int stem = extension ? extension - pattern : (int)strlen(pattern);
    return g_strdup_printf("%.*s.%%%c%s", stem, pattern, letter, pattern + stem);
}

bool output_is_plain_file(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && !g_str_has_prefix(path, "/dev/fd/") &&
           !g_str_has_prefix(path, "/dev/std") &&
           (stat(path, &status) < 0 || S_ISREG(status.st_mode));
}
