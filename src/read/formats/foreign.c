#include "read/formats/foreign.h"

#include <string.h>

#include "code/binary/cursor.h"

#define SNIFFED_BYTES 4096
#define IN_VIEWER "; 'setae view' opens it in the Firefox Profiler"
#define CHROME_PROFILE "it is a CPU profile of Chrome or Node" IN_VIEWER
#define CHROME_TRACE \
    "it is a trace in Chrome's format; ui.perfetto.dev opens it, and so does 'setae view'"

/* A protocol buffer has no magic number, but its fields must follow each other without a fault. */
static bool is_pprof(const char *head, size_t size)
{
    enum {
        NUMBER = 0,
        BYTES = 2,
        STRING_TABLE = 6,
        LAST_FIELD = 15,
        CONVINCING_COUNT = 100
    };
    struct byte_cursor cursor = byte_cursor_at(head, size, 0);
    bool has_strings = false;
    for (int count = 0; cursor.at < cursor.end && count < CONVINCING_COUNT; count++) {
        uint64_t tag = take_leb128(&cursor), value = take_leb128(&cursor), field = tag >> 3;
        if (cursor.failed || !field || field > LAST_FIELD ||
            ((tag & 7) != NUMBER && (tag & 7) != BYTES) ||
            ((tag & 7) == BYTES && value > (size_t)(cursor.end - cursor.at)))
            return false;
        cursor.at += (tag & 7) == BYTES ? value : 0;
        has_strings |= field == STRING_TABLE;
    }
    return (has_strings || cursor.at < cursor.end) && memchr(head, '\b', size);
}

const char *describe_foreign_bytes(const char *head, size_t size)
{
    static const struct {
        const char *pattern, *description;
    } formats[] = {
        {"^PERFILE2", "it is a perf.data file; 'perf report' opens it, and 'setae view' the output "
                      "of 'perf script'"},
        {"^\\xdc\\xdfJSLB", "it is in the Firefox Profiler's binary format" IN_VIEWER},
        {"(?s)^\\s*\\[\\s*\\{.*\"ph\"\\s*:", CHROME_TRACE},
        {"^# ========\\n|^(#.*\\n)*.*\\S +\\d+(/\\d+)? +(\\[\\d+\\] +)?\\d+\\.\\d+: ",
         "it is the output of 'perf script'" IN_VIEWER},
        {"^(\\S.* \\d+\\r?(\\n|$))+(.*;.*)?\\z",
         "it holds folded stacks" IN_VIEWER ", and flamegraph.pl draws it"},
    };
    g_autofree char *start = g_strndup(head, SNIFFED_BYTES);
    /* A line that is cut off says nothing, unless it is the only one. */
    char *last = strlen(start) == SNIFFED_BYTES ? strrchr(start, '\n') : NULL;
    if (last)
        last[1] = '\0';
    if (is_pprof(head, size))
        return "it is a pprof profile; 'go tool pprof' opens it";
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_regex_match_simple(formats[i].pattern, start, G_REGEX_RAW, 0))
            return formats[i].description;
    }
    return NULL;
}

const char *describe_foreign_json(struct json root)
{
    if (strstr(json_string(json_get(root, "$schema")) ?: "", "speedscope"))
        return "it is a speedscope profile; speedscope.app opens it";
    if (json_type(json_get(root, "traceEvents")) == JSON_ARRAY)
        return CHROME_TRACE;
    return json_type(json_get(root, "nodes")) == JSON_ARRAY && json_get(root, "startTime").at
               ? CHROME_PROFILE
               : NULL;
}
