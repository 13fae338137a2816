#pragma once

#define STACK_DEPTH_LIMIT 10000

enum load_detail {
    LOAD_EVERYTHING,
    /*
     * Enough for a report, in far less memory, but too little to select from. Markers have no
     * payloads. If the profile has states, the samples of all the processes of one name are in one
     * of their threads, one for each stack, and their times and CPU mean nothing. Every thread
     * then has its pooled_times and outline.
     */
    LOAD_POOLED,
};
