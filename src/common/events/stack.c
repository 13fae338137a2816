#include "common/events/stack.h"

#include <glib.h>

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
