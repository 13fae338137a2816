/* Spins in assembly that has no table and no frame, like GMP's. Build it with frame pointers. */
#include "workload.h"

__asm__(".text\n.type spin, @function\nspin: jmp spin\n.size spin, . - spin");
void spin(void);

FRAME static void caller(void)
{
    void (*volatile call)(void) = spin;
    call();
}

FRAME int main(void)
{
    caller();
}
