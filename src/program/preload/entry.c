/* How the preload library comes to life. */
#include "program/preload/waits.h"
#include "program/runtime/calls.h"
#include "program/runtime/symbols.h"

static void initialise(char *const *arguments)
{
    const struct link_map *self = symbols_own_object();
    control_init(
        &(struct process_entry){arguments, self ? self->l_name : NULL, stdio_install_hooks, true});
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
