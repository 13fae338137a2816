/* /tmp/perf-PID.map, in which a JIT compiler writes "START SIZE NAME" for the code it makes. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "code/symbols/sources.h"
#include "common/base/clock.h"

/* File times come from a coarse clock, and a process's start is known only to a tick. */
#define CLOCK_SLACK (50 * MILLISECOND)

static bool take_hex(char **at, uint64_t *value)
{
    char *start = *at + strspn(*at, " \t");
    *value = g_ascii_strtoull(start, at, 16);
    return g_ascii_isxdigit(*start) && g_ascii_isspace(**at);
}

/* Where code has been replaced, the last line wins: the format has no times. */
void name_from_perf_map(struct query *query, FILE *map)
{
    g_autofree char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, map) > 0) {
        char *at = g_str_has_prefix(line, "\xef\xbb\xbf") ? line + 3 : line;
        uint64_t start, size;
        if (!take_hex(&at, &start) || !take_hex(&at, &size) || start + size < start ||
            !*g_strstrip(at))
            continue;
        for (size_t i = query_first_from(query, start);
             i < query->count && query->addresses[i] - start < size; i++) {
            query->answers[i].name = query_keep(query, at);
            query->answers[i].function = (struct address_range){start, start + size};
        }
    }
}

char *name_jit_code(struct query *query, const struct module_identity *module,
                    const struct binary *held)
{
    g_autofree char *name = g_path_get_basename(module->path);
    bool has_directory = held && held->fd >= 0;
    /* Anyone may write to /tmp, so take no link, and do not wait on a FIFO. */
    int fd = openat(has_directory ? held->fd : AT_FDCWD, has_directory ? name : module->path,
                    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    FILE *map = fd < 0 ? NULL : fdopen(fd, "r");
    if (!map)
        return g_strdup_printf(
            "no names for code made at run time: the program left no readable %s "
            "(node writes one with --perf-basic-prof)",
            module->path);
    struct stat status;
    bool is_current =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        (uint64_t)status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec + CLOCK_SLACK >=
            module->stamp;
    if (is_current)
        name_from_perf_map(query, map);
    fclose(map);
    return is_current ? NULL
                      : g_strdup_printf("no names for code made at run time: %s is left over from "
                                        "an earlier process",
                                        module->path);
}
