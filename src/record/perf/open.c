#include "record/perf/open.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/proc/optional_call.h"
#include "common/proc/proc.h"
#include "record/perf/records.h"

uint64_t perf_allowed_interval(uint64_t interval)
{
    char rate[16];
    proc_read(rate, sizeof rate, "/proc/sys/kernel/perf_event_max_sample_rate");
    return atoi(rate) > 0 ? MAX(interval, SECOND / atoi(rate)) : interval;
}

/* A round period would see a loop of a round period always at the same point. */
#define DETUNING 1.0131

struct perf_event_attr perf_attributes(uint64_t interval, uint32_t stack_size)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = perf_allowed_interval(interval) * DETUNING,
        .sample_type = PERF_SAMPLE_LAYOUT,
        .sample_regs_user = PERF_REGISTERS,
        .sample_stack_user = MIN(stack_size, UINT16_MAX) & ~7U,
        .exclude_callchain_user = true,
        .exclude_hv = true,
        .disabled = true,
        .inherit = true,
        .task = true,
        .comm = true,
        .comm_exec = true,
        .mmap = true,
        .mmap2 = true,
        .build_id = true,
        .context_switch = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
    };
}

int perf_open(const struct perf_event_attr *attributes, int32_t tid, int cpu)
{
    int descriptor = optional_system_call(SYS_perf_event_open, (long)attributes, tid, cpu, -1,
                                          PERF_FLAG_FD_CLOEXEC);
    return descriptor < 0 ? -errno : descriptor;
}

int perf_open_into(const struct perf_event_attr *attributes, int32_t tid, int cpu, int ring)
{
    int descriptor = perf_open(attributes, tid, cpu);
    if (descriptor < 0)
        return descriptor;
    int code = !descriptor_may_be_kept(descriptor)                      ? EMFILE
               : ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring) < 0 ? errno
                                                                        : 0;
    if (code)
        close(descriptor);
    return code ? -code : descriptor;
}

int perf_negotiate(struct perf_event_attr *attributes, int cpu)
{
    for (;;) {
        int descriptor = perf_open(attributes, 0, cpu);
        if (descriptor == -EINVAL && attributes->build_id) /* before Linux 5.12 */
            attributes->build_id = false;
        else if (descriptor == -EACCES && !attributes->exclude_kernel)
            attributes->exclude_kernel = attributes->exclude_callchain_kernel = true;
        else
            return descriptor;
    }
}

/* Only identical sets of events are swapped, and no child gets this one. */
int perf_pin_events(int32_t tid)
{
    struct perf_event_attr uninherited = {
        .size = sizeof uninherited,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = true,
        .exclude_hv = true,
        .disabled = true,
    };
    return perf_open(&uninherited, tid, -1);
}

char *perf_refusal_text(int code)
{
    char level[16];
    proc_read(level, sizeof level, "/proc/sys/kernel/perf_event_paranoid");
    if (code == EACCES && atoi(level) > 2)
        return g_strdup_printf("kernel.perf_event_paranoid is %d", atoi(level));
    if ((code == EPERM || code == ENOSYS) && prctl(PR_GET_SECCOMP) > 0)
        return g_strdup("a seccomp filter denies them");
    return g_strdup(g_strerror(code));
}
