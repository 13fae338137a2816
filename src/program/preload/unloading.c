/* A library that is unloaded must be reported while it is there, and again when it has gone. */
#include "program/preload/hooks.h"
#include "program/runtime/safe/modules.h"

static int report_changes(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)first, (void)size, (void)unused;
    modules_report_changes();
    return true;
}

int hook_dlclose(void *handle)
{
    modules_report_new(false);
    int result = ORIGINAL(dlclose)(handle);
    /* Only for the loader's lock, which it holds during the call. */
    if (link_current() && (membership.session.flags & SESSION_REPORTS_MODULES))
        dl_iterate_phdr(report_changes, NULL);
    return result;
}
