/* Call trees. They are made on request, since each costs about as much as all the tables. */
#pragma once

#include "read/answer/answer.h"
#include "read/profile/call_tree.h"

struct tree_request {
    bool is_inverted;
    double least_share; /* of its time, that a call must have */
    /*
     * Leaves out idle threads and waits for children; and going by callers, the frames that start a
     * thread, the insides of a script's runtime, and those of a lock or a system call.
     */
    bool is_abridged;
    bool hides_kernel; /* what is beneath [kernel], too */
};

/* struct call_node. Sets *least to the time that a call must have. */
GArray *answer_call_tree(const struct answer *answer, struct tree_request request, double *least);
