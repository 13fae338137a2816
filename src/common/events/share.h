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
