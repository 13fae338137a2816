// A Tracy zone, timed as tests/workloads/library/speed.c times a span.
#include <algorithm>
#include <tracy/Tracy.hpp>
#include <unistd.h>
#include <vector>

#include "workload.h"

int main()
{
    const int batch = 5000;
    std::vector<double> costs(200);
    for (double &cost : costs) {
        double before = cpu_ms();
        for (int i = 0; i < batch; i++) {
            ZoneScopedN("load");
        }
        cost = (cpu_ms() - before) * 1e6 / batch;
        usleep(batch);
    }
    std::sort(costs.begin(), costs.end());
    report("median", costs[costs.size() / 2]);
    _exit(0); // Tracy would wait for a server to take the zones
}
