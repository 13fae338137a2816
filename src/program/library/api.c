/* The functions of setae.h. */
#include <dlfcn.h>
#include <string.h>

#include "program/library/rebind.h"
#include "program/runtime/caller.h"
#include "program/runtime/calls.h"
#include "program/runtime/environ.h"

#define QUOTED(name) #name
#define NAME_OF(macro) QUOTED(macro)

static const uint32_t closed_gate;
static const struct runtime_calls *calls = &runtime_calls;

const uint32_t *setae_gate_ = &closed_gate;
__thread uint64_t setae_label_count_ __attribute__((tls_model("initial-exec")));

static void initialise(char *const *arguments)
{
    static atomic_bool is_done;
    if (is_done || atomic_exchange(&is_done, true))
        return;
    KEEP_ERRNO;
    __typeof__(PRELOADED_CALLS) *preloaded = dlsym(RTLD_DEFAULT, NAME_OF(PRELOADED_CALLS));
    if (preloaded) {
        calls = preloaded(arguments);
    } else {
        dlerror(); /* the program must not find our failure there */
        control_init(
            &(struct process_entry){environ_arguments(arguments), .install_hooks = rebind_hooks});
    }
    __atomic_store_n(&setae_gate_, calls->gate(), __ATOMIC_RELAXED);
}

/* Ahead of the program's own constructors, when it is linked statically. */
static __attribute__((constructor(101))) void on_load(int count, char **arguments)
{
    (void)count;
    initialise(arguments);
}

/* For the calls that another library's constructor might make before ours has run. */
static const struct runtime_calls *ready(void)
{
    initialise(NULL);
    return calls;
}

int setae_start(const struct setae_options *options)
{
    return ready()->start(options);
}

int setae_save(const char *path)
{
    return ready()->save(path);
}

int setae_stop(void)
{
    return ready()->stop();
}

int setae_pause(void)
{
    return ready()->pause();
}

int setae_resume(void)
{
    return ready()->resume();
}

bool setae_is_active(void)
{
    enum wire_state state = ready()->state();
    return state == WIRE_ACTIVE || state == WIRE_PAUSED;
}

bool setae_is_paused(void)
{
    return ready()->state() == WIRE_PAUSED;
}

int setae_add_callback(unsigned changes, setae_callback *callback, void *context)
{
    return ready()->add_callback(changes, callback, context);
}

int setae_remove_callback(setae_callback *callback, void *context)
{
    return ready()->remove_callback(callback, context);
}

void setae_set_thread_name(const char *name)
{
    ready()->set_thread_name(name);
}

void setae_set_process_name(const char *name)
{
    ready()->set_process_name(name);
}

void setae_set_process_type(const char *type)
{
    ready()->set_process_type(type);
}

setae_stack *setae_stack_capture(void)
{
    if (!setae_is_wanted_())
        return NULL;
    caller_state caller;
    cpu_read_here(&caller);
    return calls->capture(&caller);
}

void setae_stack_free(setae_stack *stack)
{
    capture_destroy(stack);
}

uint64_t setae_now(void)
{
    return ticks_read(false);
}

int32_t setae_thread_id(void)
{
    return calls->thread_id();
}

uint64_t setae_new_id(void)
{
    return ready()->new_id();
}

setae_schema *setae_schema_create(const char *name)
{
    return ready()->schema_create(name);
}

int setae_schema_add(setae_schema *schema, const char *key, const char *label,
                     enum setae_format format, enum setae_graph graph)
{
    return calls->schema_add(schema, key, label, format, graph);
}

uint64_t setae_emit(const struct setae_marker *marker)
{
    if (!marker)
        return 0;
    /* From an older header, or another language's idea of it. */
    struct setae_marker whole;
    if (marker->size && marker->size < sizeof whole)
        marker = memcpy(memset(&whole, 0, sizeof whole), marker, marker->size);
    caller_state caller;
    if (marker->stack == SETAE_HERE)
        cpu_read_here(&caller);
    return calls->emit(marker, &caller);
}

void setae_counter_add(const char *name, enum setae_format unit, double amount)
{
    if (setae_is_wanted_())
        calls->count(name, unit, amount, false);
}

void setae_gauge_set(const char *name, enum setae_format unit, double level)
{
    if (setae_is_wanted_())
        calls->count(name, unit, level, true);
}

void setae_plain_mark_(const char *name, size_t length)
{
    calls->plain_mark(name, length);
}

uint64_t setae_plain_span_begin_(void)
{
    return calls->plain_span_begin();
}

void setae_plain_span_end_(const char *name, size_t length, uint64_t start)
{
    calls->plain_span_end(name, length, start);
}

void setae_label_write_(struct setae_label_ *label, const char *name, const char *text)
{
    char *at = label->text, *end = at + sizeof label->text;
    const char *parts[] = {name, name && text ? " " : NULL, text};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (const char *letter = parts[i]; letter && *letter && at < end; letter++)
            *at++ = *letter;
    }
    if (at < end)
        *at = '\0';
}
