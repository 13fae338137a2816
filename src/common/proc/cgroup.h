/* CPU quotas and memory limits, in either version of cgroups. */
#pragma once

#include "common/events/event.h"
#include "common/proc/proc.h"

struct cgroup {
    char *mount, *directory; /* of the cpu controller; NULL if it is not to be found */
    bool is_version_2;
    struct event_quota quota; /* zero if there is none */

    /* The statistics of the cgroup that sets the quota: this one or an ancestor. */
    char *statistics_path;
    struct kept_file statistics;
    uint64_t read_at; /* 0 before the first reading */
    uint64_t throttled_time, throttled_periods;
};

/* Takes the texts of /proc/PID/cgroup and /proc/self/mountinfo. */
void cgroup_init(struct cgroup *cgroup, const char *membership, const char *mounts);
void cgroup_deinit(struct cgroup *cgroup);

void cgroup_read_quota(struct cgroup *cgroup);

/* The throttling that has ended since the previous call. Its duration is 0 if there was none. */
struct event_throttle cgroup_read_throttling(struct cgroup *cgroup, uint64_t now);

/* The tightest, in bytes, or UINT64_MAX. Takes the same texts as cgroup_init(). */
uint64_t cgroup_memory_limit(const char *membership, const char *mounts);
