/* go_host LIBRARY: loads Go's runtime into a process that is already being sampled. */
#include <dlfcn.h>

#include "check.h"

int main(int count, char **arguments)
{
    sampled_work();
    void (*churn)(void) = count > 1 ? dlsym(dlopen(arguments[1], RTLD_NOW), "churn") : NULL;
    CHECK(churn);
    churn();
    return 0;
}
