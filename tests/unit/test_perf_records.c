/* Records of the kernel's that no test can make it write without changing a sysctl. */
#include <glib.h>

#include "common/base/clock.h"
#include "record/perf/records.h"

static void keep(void *kept, const struct event *event)
{
    *(struct event *)kept = *event;
}

static void test_throttling_is_a_loss_since_the_last_sample(void)
{
    struct {
        struct perf_event_header header;
        uint64_t time, id, stream_id;
    } record = {{PERF_RECORD_UNTHROTTLE, 0, sizeof record}};
    struct event event = {0};
    perf_record_decode(&record.header, SECOND, 0, SECOND - MILLISECOND,
                       &(struct event_sink){keep, &event});
    g_assert_cmpint(event.type, ==, EVENT_LOST);
    g_assert_cmpint(event.lost.kind, ==, LOSS_THROTTLED_SAMPLING);
    g_assert_cmpuint(event.lost.since, ==, SECOND - MILLISECOND);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-records/throttling", test_throttling_is_a_loss_since_the_last_sample);
    return g_test_run();
}
