/* The kinds of data that a recording keeps apart. The values are stored in journals. */
#pragma once

/* A kind of data that a program can flood the history with gets a share of the buffer. */
enum history_share {
    SHARE_TIME, /* tasks, their stretches, and what the recorder measures at a pace of its own */
    SHARE_MARKERS,
    SHARE_COUNTERS,
    SHARE_MEMORY,
    SHARE_FILES,
    SHARE_COUNT,
};

/* What the share holds, in the plural: "markers". Accepts the shares of later versions. */
static inline const char *history_share_name(unsigned share)
{
    static const char *const names[SHARE_COUNT] = {
        [SHARE_TIME] = "threads and their time", [SHARE_MARKERS] = "markers",
        [SHARE_COUNTERS] = "counter changes",    [SHARE_MEMORY] = "sampled allocations",
        [SHARE_FILES] = "totals by file",
    };
    return share < SHARE_COUNT ? names[share] : "other records";
}
