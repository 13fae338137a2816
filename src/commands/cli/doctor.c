#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "commands/cli/commands.h"
#include "commands/recorder/options.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/proc/proc.h"
#include "record/perf/source.h"
#include "record/rings/preload.h"
#include "record/rings/timers.h"

#define UNKNOWN_SETTING INT32_MIN
/* For root without its usual rights, who cannot change the kernel's settings either. */
#define GRANT(capability) \
    "give setae the capability " capability ": with Docker, --cap-add " capability

static const struct command_help help = {
    "",
    "Say what this machine allows this user, which engine follows, and what would improve it.\n"
    "It changes nothing.",
    "Example:\n  setae doctor\n",
};

struct checkup {
    struct perf_source *perf;
    GError *refusal;
    int paranoia;
    bool is_filtered;
    GPtrArray *advice;
};

G_GNUC_PRINTF(2, 3) static void print_row(const char *subject, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    printf("%-15s %s\n", subject, text);
}

static void advise(struct checkup *checkup, const char *gain, const char *step)
{
    g_ptr_array_add(checkup->advice, g_strdup_printf("  %s:\n      %s\n", gain, step));
}

static int kernel_setting(const char *name)
{
    char text[32];
    return proc_read(text, sizeof text, "/proc/sys/kernel/%s", name) > 0 ? atoi(text)
                                                                         : UNKNOWN_SETTING;
}

static void check_perf(struct checkup *checkup)
{
    const char *gain = "For perf events, which sample at the full rate and need no preloading";
    if (checkup->perf && perf_source_sees_kernel(checkup->perf)) {
        print_row("Perf events", "allowed, in user and kernel mode");
    } else if (checkup->perf) {
        print_row("Perf events", "allowed, in user mode only");
        advise(checkup, "For the names of kernel functions",
               geteuid() ? "run setae as root" : GRANT("PERFMON"));
    } else {
        print_row("Perf events", "denied: %s", checkup->refusal->message);
        int code = checkup->refusal->code;
        if (checkup->is_filtered && (code == EPERM || code == ENOSYS))
            advise(checkup, gain,
                   "allow perf_event_open in the seccomp profile: with Docker, --cap-add PERFMON;\n"
                   "      with systemd, a further SystemCallFilter=perf_event_open");
        else if (code == EACCES && checkup->paranoia > 2 && !geteuid())
            advise(checkup, gain, GRANT("SYS_ADMIN"));
        else if (code == EACCES && checkup->paranoia > 2)
            advise(checkup, gain, "sudo sysctl kernel.perf_event_paranoid=2");
        else if (code == ENOMEM)
            advise(checkup, gain, "ulimit -l unlimited");
    }
    if (checkup->paranoia != UNKNOWN_SETTING)
        print_row("", "kernel.perf_event_paranoid is %d", checkup->paranoia);
    print_row("Seccomp", checkup->is_filtered ? "a filter is in force" : "no filter");
}

static bool may_trace_anyone(void)
{
    char status[PROC_TEXT_SIZE];
    proc_read(status, sizeof status, "/proc/self/status");
    const char *capabilities = proc_field(status, "CapEff:");
    return capabilities && g_ascii_strtoull(capabilities, NULL, 16) >> CAP_SYS_PTRACE & 1;
}

static void check_yama(struct checkup *checkup)
{
    int scope = kernel_setting("yama/ptrace_scope");
    if (scope <= 0 || (scope < 3 && may_trace_anyone())) {
        print_row("Yama", "%s: waiting stacks can be read",
                  scope == UNKNOWN_SETTING ? "not in use" : "no obstacle");
    } else if (scope == 1) {
        print_row("Yama", "ptrace_scope is 1: waiting stacks can be read, but not with -p");
        advise(checkup, "For waiting stacks with -p",
               geteuid() ? "sudo sysctl kernel.yama.ptrace_scope=0" : GRANT("SYS_PTRACE"));
    } else {
        print_row("Yama", "ptrace_scope is %d: waiting stacks cannot be read", scope);
        advise(checkup, "For waiting stacks",
               scope > 2   ? "boot without kernel.yama.ptrace_scope=3"
               : geteuid() ? "sudo sysctl kernel.yama.ptrace_scope=1"
                           : GRANT("SYS_PTRACE"));
    }
}

static void check_locked_memory(struct checkup *checkup)
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    g_autofree char *amount = limit.rlim_cur == RLIM_INFINITY
                                  ? g_strdup("no limit")
                                  : g_format_size_full(limit.rlim_cur, G_FORMAT_SIZE_IEC_UNITS);
    if (!checkup->perf) {
        print_row("Locked memory", "%s", amount);
        return;
    }
    struct ring_size ring = perf_source_ring_size(checkup->perf);
    g_autofree char *granted = g_format_size_full(ring.granted, G_FORMAT_SIZE_IEC_UNITS);
    print_row("Locked memory", "%s, which gives each CPU a buffer of %s", amount, granted);
    if (ring.granted < ring.wanted)
        advise(checkup, "For larger buffers, which lose fewer samples under load",
               "ulimit -l unlimited");
}

static void check_scheduler(struct checkup *checkup)
{
    char text[128];
    print_row("Tick rate", "%.0f Hz, which is the most that the timer engine can sample",
              (double)SECOND / clock_kernel_tick());
    bool has_totals = proc_read(text, sizeof text, "/proc/self/schedstat") > 0;
    print_row("Schedstat", has_totals ? "available" : "not available: waits cannot be read");
    if (!has_totals)
        advise(checkup, "For waiting stacks and starved time",
               "use a kernel built with CONFIG_SCHED_INFO");
}

static void check_exit_statuses(void)
{
    struct utsname system;
    uname(&system);
    print_row("Exit statuses",
              strverscmp(system.release, "6.15") >= 0
                  ? "known also without the runtime"
                  : "before Linux 6.15, may be unknown with -p or a static parent, but for root");
}

static void check_engine(struct checkup *checkup)
{
    struct preload_file preload;
    preload_file_init(&preload);
    print_row("Runtime", preload.path ? "found" : "libsetae-preload.so is missing");
    if (!preload.path)
        advise(checkup, "For the timer engine, and the arguments of short processes",
               "install Setae again, with its libraries");

    bool is_harmless = !cpu_timers_interrupt_calls(), has_timer = preload.path && is_harmless;
    print_row("CPU timers", is_harmless
                                ? "interrupt no system call"
                                : "interrupt system calls, so they are used only on request");
    if (!is_harmless && !checkup->perf)
        advise(checkup, "For running stacks, in a program that retries after EINTR",
               "setae record --engine timer");

    if (!checkup->perf)
        print_row("Engine", has_timer ? "timer" : "none that samples running threads");
    else if (perf_source_sees_kernel(checkup->perf) || !has_timer)
        print_row("Engine", "perf");
    else
        print_row("Engine", "perf, with the timer for time in the kernel");
    preload_file_deinit(&preload);
}

int command_doctor(int argc, char **argv)
{
    parse_options(&help, (const GOptionEntry[]){{NULL}}, false, &argc, &argv);
    if (argc > 1)
        refuse("doctor takes no operand, and was given '%s'", argv[1]);
    struct recorder_options defaults = recorder_default_options();
    g_autoptr(GPtrArray) advice = g_ptr_array_new_with_free_func(g_free);
    struct checkup checkup = {
        .paranoia = kernel_setting("perf_event_paranoid"),
        .is_filtered = prctl(PR_GET_SECCOMP) > 0,
        .advice = advice,
    };
    checkup.perf = perf_source_create(
        &(struct perf_source_options){defaults.interval, defaults.stack_size}, &checkup.refusal);
    check_perf(&checkup);
    check_yama(&checkup);
    check_locked_memory(&checkup);
    check_scheduler(&checkup);
    check_exit_statuses();
    check_engine(&checkup);

    puts(advice->len ? "\nWhat would improve it" : "\nNothing would improve it.");
    for (unsigned i = 0; i < advice->len; i++)
        fputs(advice->pdata[i], stdout);
    g_clear_pointer(&checkup.perf, perf_source_destroy);
    g_clear_error(&checkup.refusal);
    return 0;
}
