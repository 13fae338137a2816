#pragma once

#define STACK_DEPTH_LIMIT 10000

enum load_detail {
    LOAD_EVERYTHING,
    /*
     * Enough for sums, in far less memory. Markers have no payloads. If the profile has states, a
     * thread has one sample for each stack, whose time and CPU mean nothing.
     */
    LOAD_TOTALS,
    /*
     * Less still, and too little to select threads by. The samples of all the processes of one name
     * are in one of their threads, and every thread has its pooled_times.
     */
    LOAD_POOLED,
};
