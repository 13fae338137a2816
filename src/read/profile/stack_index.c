#include "read/profile/stack_index.h"

#include "read/profile/profile.h"

struct links {
    uint32_t frame;                    /* again, so that a search touches half as many pages */
    uint32_t first_child, siblings[2]; /* a stack's index plus one, or 0 */
};

struct stack_index stack_index_create(GArray *stacks)
{
    return (struct stack_index){stacks, g_array_new(false, true, sizeof(struct links))};
}

void stack_index_clear(struct stack_index *index)
{
    g_array_unref(index->links);
}

/* The bits of the frame's hash choose the way among the siblings. */
static uint32_t *find_link(struct stack_index *index, struct profile_stack wanted)
{
    struct links *links = (void *)index->links->data;
    uint32_t *link =
        wanted.parent == PROFILE_NONE ? &index->first_root : &links[wanted.parent].first_child;
    for (uint32_t way = wanted.frame * 0x9e3779b1; *link && links[*link - 1].frame != wanted.frame;
         way <<= 1)
        link = &links[*link - 1].siblings[way >> 31];
    return link;
}

static void catch_up(struct stack_index *index)
{
    uint32_t row = index->links->len;
    g_array_set_size(index->links, index->stacks->len);
    for (; row < index->stacks->len; row++) {
        struct profile_stack stack = g_array_index(index->stacks, struct profile_stack, row);
        g_array_index(index->links, struct links, row).frame = stack.frame;
        uint32_t *link = find_link(index, stack);
        *link = *link ?: row + 1;
    }
}

uint32_t stack_index_add(struct stack_index *index, uint32_t parent, uint32_t frame)
{
    struct profile_stack stack = {parent, frame};
    if (index->links->len < index->stacks->len)
        catch_up(index);
    uint32_t *link = find_link(index, stack);
    if (*link)
        return *link - 1;
    *link = g_array_append_val(index->stacks, stack)->len;
    return g_array_append_vals(index->links, &(struct links){frame}, 1)->len - 1;
}
