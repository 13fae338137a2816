/* Makes reading the CPU's counter fatal, where the CPU allows that, and goes on working. */
#include <sys/prctl.h>

#include "check.h"

int main(void)
{
    sampled_work();
    printf("prctl gave %d\n", prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
    burn(40);
    return 0;
}
