#include "program/runtime/callbacks.h"

#include <errno.h>
#include <pthread.h>

#include "program/runtime/safe/system.h"

#define MAX_CALLBACKS 32

/* A recursive mutex has no initialiser that every libc reads alike. */
static pthread_mutex_t lock;
static __thread unsigned lock_depth __attribute__((tls_model("initial-exec")));
static enum wire_state announced = WIRE_STOPPED;
static atomic_bool has_listeners;
static unsigned being_told; /* the changes whose callbacks are running */

static struct listener {
    unsigned changes;
    setae_callback *callback;
    void *context;
} listeners[MAX_CALLBACKS] BULKY;

void control_lock(void)
{
    if (!lock_depth)
        pthread_mutex_lock(&lock);
    lock_depth++;
}

bool control_try_lock(void)
{
    bool is_held = lock_depth || pthread_mutex_trylock(&lock) == 0;
    lock_depth += is_held;
    return is_held;
}

void control_unlock(void)
{
    if (lock_depth && !--lock_depth)
        pthread_mutex_unlock(&lock);
}

void control_lock_reset_after_fork(void)
{
    lock = (pthread_mutex_t){0};
    lock_depth = 0;
    being_told = 0;
}

bool callbacks_were_added(void)
{
    return has_listeners;
}

int callbacks_add(unsigned changes, setae_callback *callback, void *context)
{
    if (!callback)
        return -EINVAL;
    for (struct listener *listener = listeners; listener < listeners + MAX_CALLBACKS; listener++) {
        if (listener->callback)
            continue;
        *listener = (struct listener){changes, callback, context};
        has_listeners = true;
        if (announced != WIRE_STOPPED && (changes & SETAE_STARTED))
            callback(SETAE_STARTED, context);
        return 0;
    }
    return -ENOSPC;
}

int callbacks_remove(setae_callback *callback, void *context)
{
    for (struct listener *listener = listeners; listener < listeners + MAX_CALLBACKS; listener++) {
        if (callback && listener->callback == callback && listener->context == context) {
            *listener = (struct listener){0};
            return 0;
        }
    }
    return -ENOENT;
}

void callbacks_tell(enum setae_change change)
{
    if (being_told & change)
        return;
    being_told |= change;
    for (struct listener *listener = listeners; listener < listeners + MAX_CALLBACKS; listener++) {
        if (listener->changes & change)
            listener->callback(change, listener->context);
    }
    being_told &= ~change;
}

void callbacks_reach(enum wire_state state)
{
    if (being_told)
        return;
    enum wire_state before = announced;
    announced = state == WIRE_ENDED ? WIRE_STOPPED : state;
    if (announced == before)
        return;
    if (announced == WIRE_STOPPED)
        callbacks_tell(SETAE_STOPPING);
    else if (before == WIRE_PAUSED)
        callbacks_tell(SETAE_RESUMED);
    else if (before == WIRE_STOPPED)
        callbacks_tell(SETAE_STARTED);
    if (state == WIRE_PAUSED)
        callbacks_tell(SETAE_PAUSING);
}
