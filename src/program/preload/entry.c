/* How the preload library comes to life. */
#include <string.h>
#include <sys/auxv.h>

#include "program/preload/plugins.h"
#include "program/preload/waits.h"
#include "program/runtime/calls.h"
#include "program/runtime/environ.h"
#include "program/runtime/safe/symbols.h"

/* In place of the start files, whose other names a loader would search for in vain. */
void *__dso_handle;

static atomic_bool has_begun;

/* As LD_PRELOAD has it, for the loader to choose by; a program may overwrite the original. */
static const char *own_path(void)
{
    static char path[256];
    const char *list = environ_get("LD_PRELOAD") ?: "", *end = strstr(list, PRELOAD_FOR_ANY_CPU);
    const char *start = end;
    while (start && start > list && start[-1] != ':' && start[-1] != ' ')
        start--;
    if (end && (size_t)(end - start) + sizeof PRELOAD_FOR_ANY_CPU <= sizeof path) {
        copy_text(path, start, end - start + strlen(PRELOAD_FOR_ANY_CPU));
        return path;
    }
    const struct link_map *self = symbols_own_object();
    return self ? self->l_name : NULL;
}

/* Or each child of a shell would look for it again. */
static void before_fork(void)
{
    (void)ORIGINAL(execve);
}

static void install_hooks(void)
{
    stdio_install_hooks();
    plugins_install_hooks();
}

static void initialise(char *const *arguments)
{
    if (atomic_exchange(&has_begun, true))
        return;
    pthread_atfork(before_fork, NULL, NULL);
    control_init(
        &(struct process_entry){environ_arguments(arguments), own_path(), install_hooks, true});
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

typedef int object_visitor(struct dl_phdr_info *object, size_t size, void *context);

struct visit {
    object_visitor *visitor;
    void *context;
};

static int visit_unless_own(struct dl_phdr_info *object, size_t size, void *context)
{
    const struct visit *visit = context;
    const struct link_map *self = symbols_own_object();
    return self && object->dlpi_addr == self->l_addr ? 0
                                                     : visit->visitor(object, size, visit->context);
}

/*
 * AddressSanitizer starts before any constructor, and ends the program unless it finds itself to be
 * the first library. So until our own constructor runs, it is not shown this one.
 */
__attribute__((visibility("default"))) PASSES_ON int dl_iterate_phdr(object_visitor *visitor,
                                                                     void *context)
{
    static void *_Atomic known;
    __typeof__(dl_iterate_phdr) *original = known ?: original_find(&known, "dl_iterate_phdr");
    if (has_begun || !symbol_find_next("__asan_init"))
        return original(visitor, context);
    return original(visit_unless_own, &(struct visit){visitor, context});
}
