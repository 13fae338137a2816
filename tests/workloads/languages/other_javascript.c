/* Exports Node's interface for add-ons but no layout, as Electron, Deno and Bun do. */
#include <time.h>

__attribute__((noinline)) void napi_create_function(void)
{
    while (clock() < CLOCKS_PER_SEC / 20)
        continue;
}

int main(void)
{
    napi_create_function();
    return 0;
}
