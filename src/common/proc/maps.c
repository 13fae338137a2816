#include "common/proc/maps.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/wire/arena.h"

static char *read_maps(int32_t pid, int32_t tid)
{
    /* Either the thread or the first one may have ended. */
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/maps", pid, tid);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    if ((text && *text) || tid == pid)
        return text;
    g_free(text);
    return read_maps(pid, pid);
}

void maps_emit(int32_t pid, int32_t tid, uint64_t time, const struct event_sink *sink)
{
    g_autofree char *text = read_maps(pid, tid);
    struct event_mapping file = {0}; /* the last one, as far as mappings follow it with no gap */
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct event event = {.type = EVENT_MAP, .origin = ORIGIN_PROC, .time = time, .pid = pid};
        struct event_mapping *mapping = &event.mapping;
        char permissions[5] = "";
        unsigned major, minor;
        int name_offset;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &mapping->start, &mapping->end, permissions, &mapping->file_offset, &major,
                   &minor, &mapping->inode, &name_offset) < 7)
            continue;
        mapping->device = makedev(major, minor);
        mapping->path = line + name_offset;
        bool adjoins = file.inode && mapping->start == file.end;
        if (adjoins && (!*mapping->path || g_str_has_prefix(mapping->path, "/anon_hugepage"))) {
            file.end = mapping->end;
            *mapping = (struct event_mapping){mapping->start,
                                              mapping->end,
                                              0,
                                              file.path,
                                              file.device,
                                              file.inode,
                                              .adjoined_file_start = file.start};
        } else if (adjoins && mapping->inode == file.inode) {
            file.end = mapping->end;
        } else if (!mapping->file_offset) {
            file = *mapping;
        }
        if (permissions[2] == 'x')
            event_emit(sink, &event);
    }
}

bool maps_is_shared(int32_t pid, int32_t tid, uint64_t address)
{
    g_autofree char *text = read_maps(pid, tid);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t start, end;
        char sharing;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*3c%c", &start, &end, &sharing) == 3 &&
            address < end)
            return address >= start && sharing == 's';
    }
    return false;
}

enum arena_sight maps_find_arena(int32_t pid)
{
    g_autofree char *maps = read_maps(pid, pid);
    g_autofree char *name = g_strdup_printf("/memfd:" ARENA_NAME_PREFIX "%d ", getpid());
    if (maps && (strstr(maps, name) || strstr(maps, ARENA_KEY_PREFIX_TEXT)))
        return ARENA_IS_MAPPED;
    /* The list breaks off if the image ends meanwhile, and the stack is near its end. */
    return maps && strstr(maps, " [stack]\n") ? ARENA_IS_ABSENT : ARENA_IS_UNSEEN;
}
