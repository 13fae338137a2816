/* How the preload library comes to life. */
#include "program/preload/hooks.h"
#include "program/runtime/calls.h"

#define FIND_ORIGINAL(name) (void)ORIGINAL(name);

static void initialise(char *const *arguments)
{
    /* Now, because dlsym() is safe neither in a signal handler nor in the child of vfork. */
    FOR_EACH_HOOK(FIND_ORIGINAL)
    Dl_info self = {0};
    dladdr(&originals, &self);
    control_init(&(struct process_entry){arguments, self.dli_fname});
}

static __attribute__((constructor)) void on_load(int count, char **arguments)
{
    (void)count;
    initialise(arguments);
}

__attribute__((visibility("default"))) const struct runtime_calls *
PRELOADED_CALLS(char *const *arguments)
{
    initialise(arguments);
    return &runtime_calls;
}
