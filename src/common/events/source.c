#include "common/events/source.h"

#include "common/base/clock.h"

void sources_merge(struct source *const *sources, size_t count, uint64_t until,
                   const struct event_sink *sink)
{
    for (size_t i = 0; i < count; i++) {
        if (sources[i]->collect)
            sources[i]->collect(sources[i]);
    }
    for (;;) {
        struct source *first = NULL;
        uint64_t first_time = TIME_NEVER, second_time = TIME_NEVER;
        for (size_t i = 0; i < count; i++) {
            uint64_t time = sources[i]->next_time(sources[i]);
            if (time < first_time) {
                second_time = first_time;
                first_time = time;
                first = sources[i];
            } else if (time < second_time) {
                second_time = time;
            }
        }
        if (!first || first_time > until)
            return;
        first->deliver(first, second_time < until ? second_time : until, sink);
    }
}
