/* Built against an installed library, as a user would. */
#include <setae.h>

#include "workload.h"

int main(void)
{
    SETAE_LABEL("labelled");
    burn(60);
    return 0;
}
