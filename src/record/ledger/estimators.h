/* The two ways to learn a thread's states. */
#pragma once

#include "record/ledger/slices.h"

/* Switch records give the exact moments, and the totals correct them. */
void by_switches_switch(struct slices *slices, uint64_t time, const struct event_switch *change);
void by_switches_read(struct slices *slices, uint64_t time, const struct event_accounting *reading);
/* Books the running so far, so that it can be settled. A wait is left whole. */
void by_switches_cut(struct slices *slices, uint64_t time);

/* The growth of the kernel's totals is laid out between one reading and the next. */
void by_totals_read(struct slices *slices, uint64_t time, const struct event_accounting *reading,
                    uint64_t call_start);
