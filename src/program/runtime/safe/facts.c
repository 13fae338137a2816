#include "program/runtime/safe/facts.h"

#include <limits.h>
#include <sys/resource.h>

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

size_t image_describe(const struct image_facts *image, char name[16], char *packed)
{
    copy_text(name, file_name(image->name), 15);
    char *at = packed, *end = at + WIRE_MAX_ARGUMENTS;
    for (char *const *argument = image->arguments; argument && *argument && at < end; argument++)
        at = copy_text(at, *argument, end - at - 1);
    return at - packed;
}

void report_image(enum record_type type, int32_t pid, const struct image_facts *image)
{
    struct draft draft;
    struct record_image *record =
        draft_begin(&draft, sizeof *record + WIRE_MAX_ARGUMENTS + PATH_MAX, DROP_FACT);
    if (!record)
        return;
    size_t size = image_describe(image, record->name, record->arguments);
    record->obstacle = image->obstacle;
    record->arguments_size = size;
    char *end = copy_text(record->arguments + size, image->path, PATH_MAX - 1);
    draft_commit(&draft, type, end - (char *)record, pid, image->ticks);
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
    report_value(RECORD_SAMPLER, link_pid(), obstacle);
}

uint64_t thread_run_time(int32_t tid)
{
    struct timespec time = {0};
    bool is_read = SYSTEM_CALL(clock_gettime, thread_cpu_clock(tid), &time) == 0;
    return is_read ? nanoseconds_of(&time) : WIRE_UNKNOWN;
}

struct record_accounting thread_own_totals(void)
{
    struct rusage usage = {0};
    bool has_usage = SYSTEM_CALL(getrusage, RUSAGE_THREAD, &usage) == 0;
    struct record_accounting record = {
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
