#include "record/stacks/runtime_names.h"

/* A thread may get its name late, or change it unannounced. After these looks, asking grows rarer.
 */
#define EAGER_LOOKS 8

struct runtime_names {
    struct languages *languages;
    struct event_sink sink;
    GHashTable *looks; /* by serial: how many snapshots there have been since its last change */
};

struct runtime_names *runtime_names_create(struct languages *languages, struct event_sink sink)
{
    struct runtime_names names = {languages, sink, g_hash_table_new(NULL, NULL)};
    return g_memdup2(&names, sizeof names);
}

void runtime_names_destroy(struct runtime_names *names)
{
    g_hash_table_unref(names->looks);
    g_free(names);
}

void runtime_names_look(struct runtime_names *names, const struct thread_info *thread, uint64_t sp)
{
    void *key = GUINT_TO_POINTER(thread->serial);
    unsigned looks = GPOINTER_TO_UINT(g_hash_table_lookup(names->looks, key));
    int32_t pid = thread->process->pid;
    /* The first thread's name is also its process's. */
    if (thread->end != TIME_NEVER || thread->tid == pid)
        return;
    uint64_t time = clock_now(); /* so that a name given meanwhile comes later */
    g_autofree char *name = looks > EAGER_LOOKS && looks & (looks - 1)
                                ? NULL
                                : languages_thread_name(names->languages, pid, sp);
    g_hash_table_insert(names->looks, key, GUINT_TO_POINTER(looks + 1));
    if (name && g_strcmp0(name, thread->name) != 0)
        event_emit(&names->sink, &(struct event){EVENT_THREAD_NAME, ORIGIN_RECORDER, time, pid,
                                                 thread->tid, .text = name});
}

void runtime_names_follow(struct runtime_names *names, const struct event *event)
{
    g_hash_table_remove(names->looks, GUINT_TO_POINTER(event->thread->serial));
}
