/* An allocator inside the executable, which never asks the kernel for more. */
#include <stddef.h>

static _Alignas(16) char arena[64 << 20];
static size_t used;

void *malloc(size_t size)
{
    void *block = arena + used;
    used += (size + 15) & -16;
    return block;
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    void *volatile block = malloc(32 << 20);
    return !block;
}
