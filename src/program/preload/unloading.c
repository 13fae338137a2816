/* A library that is unloaded must be reported while it is there, and again when it has gone. */
#include "program/preload/hooks.h"
#include "program/runtime/safe/modules.h"

int hook_dlclose(void *handle)
{
    modules_report_new();
    int result = ORIGINAL(dlclose)(handle);
    modules_report_changes();
    return result;
}
