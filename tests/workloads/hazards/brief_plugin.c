#include "check.h"

void plugin_work(void);

FRAME void plugin_work(void)
{
    sampled_work();
}
