#include "program/runtime/names.h"

#include "program/runtime/safe/facts.h"
#include "program/runtime/thread_life.h"

static char process_name[WIRE_MAX_NAME + 1], process_type[WIRE_MAX_NAME + 1];

static void report_process_text(enum record_type type, const char *text)
{
    const struct link *link = link_current();
    if (link && *text)
        report_text(type, link->name.pid, text);
}

void names_set_thread(const char *name)
{
    struct thread *thread = name && *name ? thread_self() : NULL;
    if (!thread)
        return;
    copy_text(thread->name, name, sizeof thread->name - 1);
    thread->has_chosen_name = true;
    report_text(RECORD_THREAD_NAME, thread->tid, thread->name);
}

void names_set_process(const char *name)
{
    copy_text(process_name, name, WIRE_MAX_NAME);
    report_process_text(RECORD_PROCESS_NAME, process_name);
}

void names_set_type(const char *type)
{
    copy_text(process_type, type, WIRE_MAX_NAME);
    report_process_text(RECORD_PROCESS_TYPE, process_type);
}

void names_report_all(void)
{
    report_process_text(RECORD_PROCESS_NAME, process_name);
    report_process_text(RECORD_PROCESS_TYPE, process_type);
    for (struct thread *thread = NULL; (thread = thread_next(thread));) {
        if (thread->has_chosen_name)
            report_text(RECORD_THREAD_NAME, thread->tid, thread->name);
    }
}

void names_reset_after_fork(void)
{
    process_name[0] = process_type[0] = '\0';
}

void names_report_kernel_name(int32_t tid, const char *name)
{
    const struct thread *thread = thread_find(tid);
    if (!thread || !thread->has_chosen_name)
        report_text(RECORD_THREAD_NAME, tid, name);
}
