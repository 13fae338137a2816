/* Runs a recording's plan again with something changed, to tell how long that run would take. */
#pragma once

#include "read/path/pace.h"

enum bound {
    BOUND_BY_CHAIN, /* of work that has to be done in turn */
    BOUND_BY_CPUS,
    BOUND_BY_SLOTS,
};

/* Time that the changed run's critical path spends in one thread and stack. */
struct chain_link {
    uint32_t thread, stack;
    double time;
};

typedef struct forecast {
    double low, high; /* the wall time would lie between these */
    enum bound bound;
    Column *chain; /* struct chain_link */
} Forecast;

struct replayer *replayer_create(const struct plan *plan);
void replayer_destroy(struct replayer *replayer);
typedef struct replayer Replayer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replayer, replayer_destroy)

/* Of the run as it was. */
enum bound replayer_bound(const struct replayer *replayer);

struct forecast replayer_forecast(struct replayer *replayer, const struct change *change);
void forecast_clear(struct forecast *forecast);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Forecast, forecast_clear)
