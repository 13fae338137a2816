#include "read/history_decoder/waits.h"

#include <inttypes.h>

#include "read/history_decoder/stacks.h"
#include "read/profile/wakes.h"

static void word_descriptor(const struct stored_object *object, const char *name, GString *text)
{
    if (object->kind == OBJECT_SOCKET)
        g_string_append_printf(text, "%s%ssocket:[%" PRIu64 "]", name ?: "", name ? " " : "",
                               object->id);
    else if (name)
        g_string_append(text, name);
    else if (object->kind == OBJECT_PIPE)
        g_string_append_printf(text, "pipe:[%" PRIu64 "]", object->id);
    else if (object->kind == OBJECT_EVENTFD)
        g_string_append(text, "anon_inode:[eventfd]");
    else
        g_string_append(text, object->kind == OBJECT_DESCRIPTOR ? "a descriptor" : "a file");
    if (object->descriptor >= 0)
        g_string_append_printf(text, " (fd %d)", object->descriptor);
}

static void word_object(const struct stored_object *object, const char *name, GString *text)
{
    if (object_is_in_memory(object->kind))
        g_string_append_printf(text, "%s 0x%" PRIx64, object_kind_names[object->kind], object->id);
    else if (object->kind == OBJECT_THREAD)
        g_string_append_printf(text, "end of thread %" PRIu64, object->id);
    else if (object->kind == OBJECT_CHILD && object->id)
        g_string_append_printf(text, "child %" PRIu64, object->id);
    else if (object->kind == OBJECT_CHILD)
        g_string_append_printf(text, name ? "any child (%s)" : "any child%s", name ?: "");
    else if (object->kind != OBJECT_UNKNOWN && object->kind <= OBJECT_DESCRIPTOR)
        word_descriptor(object, name, text);
}

static struct past_wait read_wait(struct past *past, const struct entry_wait *entry)
{
    const struct stored_object *objects = (const void *)(entry + 1);
    size_t count =
        ((size_t)entry->header.words * ENTRY_ALIGNMENT - sizeof *entry) / sizeof *objects;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_string_append(text, i ? ", " : "");
        word_object(&objects[i], past_string(past, objects[i].name), text);
    }
    if (entry->unnamed_objects)
        g_string_append_printf(text, " and %u more", entry->unnamed_objects);
    return (struct past_wait){
        .ending = entry->ending <= ENDED_BY_HANGUP ? entry->ending : ENDED_UNSEEN,
        .has_timeout = entry->has_timeout,
        .object_kind =
            count == 1 && objects->kind < OBJECT_KIND_COUNT ? objects->kind : OBJECT_UNKNOWN,
        .call = past_string(past, entry->call),
        .object = text->len ? profile_intern(past->profile, text->str) : NULL,
        .variable = stacks_symbol(past->stacks, entry->variable),
        .peer = past_any_thread(past, entry->peer),
        .waker = past_any_thread(past, entry->waker),
        .woken_at = entry->woken_at,
        .id = count == 1 ? objects->id : 0,
        .is_output = count == 1 && objects->is_output,
    };
}

static struct past_wait read_worded_wait(struct past *past, const struct entry_worded_wait *entry)
{
    return (struct past_wait){.object_kind = entry->holder_tid ? OBJECT_MUTEX : OBJECT_UNKNOWN,
                              .has_timeout = true,
                              .call = past_string(past, entry->call),
                              .object = past_string(past, entry->object),
                              .peer = past_thread_with_id(past, entry->holder_tid, TIME_NEVER)};
}

void waits_read(struct past *past, const struct entry_header *entry)
{
    if (entry->type == ENTRY_CHUNK)
        g_array_set_size(past->waits, 0);
    if (entry->type == ENTRY_DEADLINE && past->waits->len)
        g_array_index(past->waits, struct past_wait, past->waits->len - 1).deadline =
            ((const struct entry_deadline *)entry)->time;
    if (entry->type != ENTRY_WAIT && entry->type != ENTRY_WORDED_WAIT)
        return;
    struct past_wait wait = entry->type == ENTRY_WAIT ? read_wait(past, (const void *)entry)
                                                      : read_worded_wait(past, (const void *)entry);
    wait.kind = entry->detail;
    wait.number = ++past->wait_count;
    g_array_append_val(past->waits, wait);
}

char *past_wait_title(const struct past_wait *wait)
{
    if (wait->variable && object_is_in_memory(wait->object_kind))
        return g_strconcat(object_kind_names[wait->object_kind], " ", wait->variable, NULL);
    return g_strdup(wait->object);
}
