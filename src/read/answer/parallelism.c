#include "read/answer/parallelism.h"

#include <math.h>
#include <string.h>

#include "read/profile/totals.h"

void measure_parallelism(const struct profile *profile, double cpus[PARALLELISM_BINS])
{
    memset(cpus, 0, PARALLELISM_BINS * sizeof *cpus);
    double width = profile_lifetime(profile, NAN, NAN) / PARALLELISM_BINS;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
            double share = sample_cpu_time(profile, sample) / sample->weight;
            double start = (sample->time - profile->meta.start) / width;
            double end = fmin(start + sample->weight / width, PARALLELISM_BINS);
            if (!(share > 0 && start < end))
                continue;
            for (int bin = fmax(start, 0); bin < end; bin++)
                cpus[bin] += share * (fmin(end, bin + 1) - fmax(start, bin));
        }
    }
}
