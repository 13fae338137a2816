#include "program/runtime/safe/facts.h"

#include <sys/resource.h>

#include "common/wire/digits.h"
#include "program/runtime/safe/memory.h"

/* `record` starts with room for the header. */
static void report_at(enum record_type type, int32_t tid, const void *record, size_t size,
                      uint64_t ticks)
{
    struct draft draft;
    void *room = draft_begin(&draft, size, DROP_FACT);
    if (room) {
        cpu_copy(room, record, size);
        draft_commit(&draft, type, size, tid, ticks);
    }
}

static void report(enum record_type type, int32_t tid, const void *record, size_t size)
{
    if (link_current())
        report_at(type, tid, record, size, link_ticks());
}

void report_start(enum record_type type, int32_t tid, const struct record_start *start)
{
    report(type, tid, start, sizeof *start);
}

static const char *file_name(const char *path)
{
    const char *name = path;
    for (; path && *path; path++) {
        if (*path == '/')
            name = path + 1;
    }
    return name;
}

size_t image_describe(const char *path, char *const *arguments, char name[16], char *packed)
{
    copy_text(name, file_name(path), 15);
    char *at = packed, *end = at + WIRE_MAX_ARGUMENTS;
    for (; arguments && *arguments && at < end; arguments++)
        at = copy_text(at, *arguments, end - at - 1);
    return at - packed;
}

void report_image(enum record_type type, int32_t pid, const char *path, char *const *arguments,
                  enum obstacle obstacle)
{
    struct draft draft;
    struct record_image *record =
        draft_begin(&draft, sizeof *record + WIRE_MAX_ARGUMENTS, DROP_FACT);
    if (!record)
        return;
    size_t size = image_describe(path, arguments, record->name, record->arguments);
    record->obstacle = obstacle;
    record->arguments_size = size;
    draft_commit(&draft, type, sizeof *record + size, pid, link_ticks());
}

void report_text(enum record_type type, int32_t tid, const char *text)
{
    struct draft draft;
    struct record_text *record = draft_begin(&draft, sizeof *record + WIRE_MAX_NAME + 1, DROP_FACT);
    if (record)
        draft_commit(&draft, type, copy_text(record->text, text, WIRE_MAX_NAME) - (char *)record,
                     tid, link_ticks());
}

void report_value(enum record_type type, int32_t tid, int64_t value)
{
    struct record_value record = {.value = value};
    report(type, tid, &record, sizeof record);
}

void report_sampler(enum obstacle obstacle)
{
    const struct link *link = link_current();
    if (link)
        report_value(RECORD_SAMPLER, link->pid, obstacle);
}

uint64_t thread_run_time(int32_t tid)
{
    struct timespec time = {0};
    bool is_read = SYSTEM_CALL(clock_gettime, thread_cpu_clock(tid), &time) == 0;
    return is_read ? nanoseconds_of(&time) : WIRE_UNKNOWN;
}

uint64_t thread_run_delay(int32_t tid)
{
    char path[48], text[72];
    char *directory_end = tid ? put_number(put_text(path, "/proc/self/task/"), tid, 10)
                              : put_text(path, "/proc/thread-self");
    put_text(directory_end, "/schedstat");
    if (!file_read_text(path, text, sizeof text))
        return WIRE_UNKNOWN;
    /* Run time, run delay, time slices. A kernel that keeps no such count gives zeros. */
    const char *at = text;
    take_number(&at, 10);
    uint64_t delay = take_number(&at, 10);
    return take_number(&at, 10) ? delay : WIRE_UNKNOWN;
}

struct record_accounting thread_own_totals(void)
{
    struct rusage usage = {0};
    bool has_usage = SYSTEM_CALL(getrusage, RUSAGE_THREAD, &usage) == 0;
    struct record_accounting record = {
        /* Dear for a short thread; and one that never slept has waited whenever it did not run. */
        .run_delay = has_usage && usage.ru_nvcsw == 0 ? WIRE_UNKNOWN : thread_run_delay(0),
        .sleeps = has_usage ? (uint64_t)usage.ru_nvcsw : WIRE_UNKNOWN,
        .run_state = WIRE_ON_CPU,
        .cpu = -1,
    };
    record.run_time = thread_run_time(0);
    record.header.ticks = link_ticks();
    return record;
}

void report_totals(int32_t tid, const struct record_accounting *totals)
{
    if (totals->run_time != WIRE_UNKNOWN)
        report_at(RECORD_ACCOUNTING, tid, totals, sizeof *totals, totals->header.ticks);
}

void report_accounting_of(int32_t tid)
{
    uint64_t earlier = thread_run_time(tid);
    struct record_accounting record = {
        .run_delay = thread_run_delay(tid),
        .sleeps = WIRE_UNKNOWN,
        .cpu = -1,
    };
    record.run_time = thread_run_time(tid);
    char path[48], text[96];
    put_text(put_number(put_text(path, "/proc/self/task/"), tid, 10), "/stat");
    /* The state follows the name, which is in brackets and may hold brackets itself. */
    bool is_runnable = record.run_time != earlier;
    if (!is_runnable && file_read_text(path, text, sizeof text)) {
        for (const char *at = text; *at; at++) {
            if (at[0] == ')' && at[1] == ' ')
                is_runnable = at[2] == 'R';
        }
    }
    record.run_state = is_runnable ? WIRE_RUNNABLE : WIRE_ASLEEP;
    if (record.run_time != WIRE_UNKNOWN)
        report(RECORD_ACCOUNTING, tid, &record, sizeof record);
}

bool find_number(const char *text, const char *key, uint64_t *number)
{
    size_t matched = 0;
    for (; *text && key[matched]; text++)
        matched = *text == key[matched] ? matched + 1 : *text == key[0];
    while (*text == ' ' || *text == '\t')
        text++;
    bool is_found = *text;
    *number = take_number(&text, 10);
    return is_found;
}

/* Not getrusage(), whose figure starts from the size of the process that was forked. */
void report_peak_memory(void)
{
    static char text[SMALL_PAGE];
    uint64_t kib;
    if (file_read_text("/proc/thread-self/status", text, sizeof text) &&
        find_number(text, "\nVmHWM:", &kib))
        report_value(RECORD_PEAK_MEMORY, SYSTEM_CALL(getpid), kib << 10);
}
