#include "program/preload/plugins.h"

#include <link.h>

#include "program/preload/threads.h"
#include "program/runtime/caller.h"
#include "program/runtime/diversion.h"
#include "program/runtime/safe/symbols.h"
#include "program/runtime/safe/threads.h"

/* A thread must be started by its plugin's libc, which sets up its own variables in it. */
#define FOR_EACH_NAMESPACE(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define NAMESPACES 16

static struct {
    void *pthread_create, *thrd_create, *pthread_sigmask, *sigprocmask;
} originals_in[NAMESPACES] BULKY;

#define DEFINE_STARTERS(n)                                                                      \
    static PASSES_ON int start_in_##n(pthread_t *handle, const pthread_attr_t *attributes,      \
                                      void *(*routine)(void *), void *argument)                 \
    {                                                                                           \
        return threads_start(originals_in[n].pthread_create, handle, attributes, routine,       \
                             argument);                                                         \
    }                                                                                           \
    static PASSES_ON int start_c11_in_##n(thrd_t *handle, thrd_start_t routine, void *argument) \
    {                                                                                           \
        return threads_start_c11(originals_in[n].thrd_create, handle, routine, argument);       \
    }
FOR_EACH_NAMESPACE(DEFINE_STARTERS)

#define STARTER(n) space == (n) ? (void *)start_in_##n:
#define C11_STARTER(n) space == (n) ? (void *)start_c11_in_##n:

/* Another library that stands in for the function would be led back to the hook, in a circle. */
static struct definition sole_definition(const struct link_map *first, const char *name)
{
    struct definition found = symbol_define_from(first, name);
    if (found.object && found.object == symbols_own_object())
        found = symbol_define_from(found.object->l_next, name);
    return found.object && symbol_define_from(found.object->l_next, name).symbol
               ? (struct definition){0}
               : found;
}

static void divert_namespace(Lmid_t space, const struct link_map *first)
{
    struct diversion list[] = {
        {"pthread_create", FOR_EACH_NAMESPACE(STARTER) NULL, &originals_in[space].pthread_create},
        {"thrd_create", FOR_EACH_NAMESPACE(C11_STARTER) NULL, &originals_in[space].thrd_create},
        {"pthread_sigmask", hook_pthread_sigmask, &originals_in[space].pthread_sigmask},
        {"sigprocmask", hook_sigprocmask, &originals_in[space].sigprocmask},
    };
    for (size_t i = 0; i < COUNT_OF(list); i++)
        list[i].definition = sole_definition(first, list[i].name);
    const struct link_map *libc = list->definition.object;
    if (!libc || symbol_find_in(libc, list->name) == list->hook ||
        (space != LM_ID_BASE && !threads_share_end(symbol_find_in(libc, "pthread_key_create"),
                                                   symbol_find_in(libc, "pthread_key_delete"))))
        return;
    diversions_apply_in(space == LM_ID_BASE ? NULL : first, list, COUNT_OF(list));
}

void plugins_install_hooks(void)
{
    if (symbols_loader_is_musl())
        return;
    /* While their names still lead to libc. */
    (void)ORIGINAL(pthread_create), (void)ORIGINAL(thrd_create);
    (void)ORIGINAL(pthread_sigmask), (void)ORIGINAL(sigprocmask);
    divert_namespace(LM_ID_BASE, symbols_first_object());
}

static __attribute__((noinline)) void look_at_plugin(const struct link_map *object)
{
    KEEP_ERRNO;
    __typeof__(&dlinfo) ask = symbol_find("dlinfo");
    Lmid_t space;
    if (!ask || ask((void *)object, RTLD_DI_LMID, &space) != 0 || space <= 0 || space >= NAMESPACES)
        return;
    static atomic_bool is_busy[NAMESPACES];
    if (atomic_exchange(&is_busy[space], true))
        return;
    while (object->l_prev)
        object = object->l_prev;
    divert_namespace(space, object);
    is_busy[space] = false;
}

/*
 * dlmopen() and dlsym() both depend on who calls them, so their hooks must end in a jump. The first
 * therefore leaves the new libc to the second, by which the program gets at the plugin.
 */
static void *original_dlsym;

static PASSES_ON void *hook_dlsym(void *handle, const char *name)
{
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && link_current() && may_call_kernel())
        look_at_plugin(handle);
    return ((__typeof__(&dlsym))original_dlsym)(handle, name);
}

static __attribute__((noinline)) void divert_dlsym(void)
{
    KEEP_ERRNO;
    static atomic_bool is_done;
    if (!atomic_exchange(&is_done, true))
        diversions_apply(&(struct diversion){"dlsym", hook_dlsym, &original_dlsym,
                                             sole_definition(symbols_first_object(), "dlsym")},
                         1, NULL);
}

void *hook_dlmopen(Lmid_t space, const char *path, int flags)
{
    if (symbols_loader_is_musl())
        return NULL;
    if (link_current() && may_call_kernel())
        divert_dlsym();
    return ORIGINAL(dlmopen)(space, path, flags);
}
