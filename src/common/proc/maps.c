#include "common/proc/maps.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

void maps_emit(int32_t pid, int32_t tid, uint64_t time, const struct event_sink *sink)
{
    /* Through a thread, because the first one may have ended. */
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/maps", pid, tid);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct event event = {.type = EVENT_MAP, .origin = ORIGIN_PROC, .time = time, .pid = pid};
        struct event_mapping *mapping = &event.mapping;
        const char *permissions = strchr(line, ' ');
        unsigned major, minor;
        int name_offset;
        if (!permissions || strnlen(permissions, 4) < 4 || permissions[3] != 'x' ||
            sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &mapping->start, &mapping->end, &mapping->file_offset, &major, &minor,
                   &mapping->inode, &name_offset) < 6)
            continue;
        mapping->device = makedev(major, minor);
        mapping->path = line + name_offset;
        event_emit(sink, &event);
    }
}
