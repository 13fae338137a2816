#include "code/unwind/added_frames.h"

#include <string.h>

#include "common/base/order.h"

void added_frames_init(struct added_frames *added)
{
    *added = (struct added_frames){.list = g_array_new(false, false, sizeof(struct added_frame)),
                                   .text = g_string_new(NULL)};
}

void added_frames_deinit(struct added_frames *added)
{
    g_array_unref(added->list);
    g_string_free(added->text, true);
}

void added_frames_begin(struct added_frames *added, const struct snapshot *snapshot,
                        const struct native_frame *hosts, size_t host_count)
{
    *added = (struct added_frames){snapshot, hosts, host_count, g_array_set_size(added->list, 0),
                                   g_string_truncate(added->text, 0)};
}

size_t added_frames_find_host(const struct added_frames *added, uint64_t address)
{
    size_t host = 0;
    /* A leaf may keep its locals just below its stack pointer. */
    while (host < added->host_count &&
           !(address < added->hosts[host].cfa && (address >= added->hosts[host].sp || host == 0)))
        host++;
    return host;
}

void added_frames_put(struct added_frames *added, struct added_frame frame)
{
    g_array_append_val(added->list, frame);
}

void added_frames_hide(struct added_frames *added, uint32_t host)
{
    added_frames_put(added, (struct added_frame){{.module = MODULE_NONE}, host, true});
}

DEFINE_ORDER(compare_root_first, struct added_frame,
             COMPARE(b->host, a->host) ?: COMPARE(a->order, b->order))

struct stack *added_frames_merge(struct added_frames *added, size_t extra_depth)
{
    const GArray *list = added->list;
    g_array_sort(added->list, compare_root_first);
    struct stack *stack =
        stack_create(added->host_count + list->len + extra_depth, added->text->len);
    memcpy(stack->text, added->text->str, added->text->len);
    stack->depth = 0;

    unsigned next = 0;
    for (size_t host = added->host_count + 1; host-- > 0;) {
        bool shows_host = host < added->host_count;
        if (shows_host)
            stack->frames[stack->depth++] = added->hosts[host].location;
        for (unsigned first = next; next < list->len; next++) {
            const struct added_frame *frame = &g_array_index(list, struct added_frame, next);
            if (frame->host != host)
                break;
            stack->depth -= shows_host && next == first && frame->replaces_host;
            if (frame->frame.module != MODULE_NONE)
                stack_push(stack, frame->frame);
        }
    }
    return stack;
}
