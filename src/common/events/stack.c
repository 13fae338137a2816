#include "common/events/stack.h"

#include <glib.h>
#include <string.h>

struct stack *stack_create(uint32_t depth, size_t text_size)
{
    struct stack *stack = g_malloc(sizeof *stack + depth * sizeof(struct frame) + text_size);
    *stack = (struct stack){.references = 1, .depth = depth};
    stack->text = (char *)&stack->frames[depth];
    return stack;
}

void stack_push(struct stack *stack, struct frame frame)
{
    stack->frames[stack->depth++] = frame;
    if (frame.module == MODULE_SCRIPT) {
        script_function_ref(frame_script_function(&frame));
        stack->has_scripts = true;
    }
}

unsigned stack_hash(const void *data)
{
    const struct stack *stack = data;
    uint64_t hash = 0;
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
        hash = (hash + frame->address + frame->line) * UINT64_C(0x9e3779b97f4a7c15);
    return hash >> 32;
}

static const char *label_name(const struct stack *stack, const struct frame *frame)
{
    return ((const struct label_text *)(stack->text + frame->address))->strings;
}

int stack_equal(const void *left, const void *right)
{
    const struct stack *a = left, *b = right;
    bool is_equal =
        a->depth == b->depth && a->truncated == b->truncated && a->in_kernel == b->in_kernel;
    for (uint32_t i = 0; is_equal && i < a->depth; i++) {
        const struct frame *frame = &a->frames[i];
        is_equal = frame_equal(frame, &b->frames[i]) &&
                   (frame->module != MODULE_LABEL ||
                    strcmp(label_name(a, frame), label_name(b, frame)) == 0);
    }
    return is_equal;
}

uint32_t stack_shared_depth(const struct stack *a, const struct stack *b)
{
    uint32_t depth = 0;
    while (depth < MIN(a->depth, b->depth) && frame_equal(&a->frames[depth], &b->frames[depth]))
        depth++;
    return depth;
}

struct stack *stack_ref(struct stack *stack)
{
    if (stack)
        stack->references++;
    return stack;
}

void stack_unref(struct stack *stack)
{
    if (!stack || --stack->references)
        return;
    for (uint32_t i = 0; stack->has_scripts && i < stack->depth; i++) {
        if (stack->frames[i].module == MODULE_SCRIPT)
            script_function_unref(frame_script_function(&stack->frames[i]));
    }
    g_free(stack);
}

void early_stack_destroy(struct early_stack *early)
{
    if (early)
        stack_unref(early->stack);
    g_free(early);
}
