#include "common/events/stack.h"

#include <glib.h>

struct stack *stack_create(uint32_t depth, size_t text_size)
{
    struct stack *stack = g_malloc(sizeof *stack + depth * sizeof(struct frame) + text_size);
    *stack = (struct stack){.references = 1, .depth = depth};
    stack->text = (char *)&stack->frames[depth];
    return stack;
}

struct stack *stack_ref(struct stack *stack)
{
    if (stack)
        stack->references++;
    return stack;
}

void stack_unref(struct stack *stack)
{
    if (stack && --stack->references == 0)
        g_free(stack);
}
