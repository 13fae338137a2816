/* Exports what a CPython does, but of a version that does not exist. */
#include <time.h>

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096] = "xdebugpy"; /* NOLINT: the name is CPython's */

__attribute__((noinline)) void PyEval_EvalCode(void)
{
    while (clock() < CLOCKS_PER_SEC / 20)
        continue;
}

int main(void)
{
    PyEval_EvalCode();
    return 0;
}
