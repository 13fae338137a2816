/* Takes a name with a control character, a quote and half of a UTF-8 sequence. */
#include <sys/prctl.h>

#include "workload.h"

int main(void)
{
    prctl(PR_SET_NAME, "a\033[31m\"\n\xff) z\xe2\x82");
    burn(30);
    sleep_ms(30);
    return 0;
}
