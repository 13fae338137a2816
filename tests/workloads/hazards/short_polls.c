/* Counts the short waits that a signal cuts shorter still. */
#include <poll.h>

#include "check.h"

int main(void)
{
    struct pollfd list[500];
    int ends[2], interrupted = 0;
    CHECK(pipe(ends) == 0);
    for (size_t i = 0; i < sizeof list / sizeof *list; i++)
        list[i] = (struct pollfd){ends[0], POLLIN, 0};
    for (double end = wall_ms() + 700; wall_ms() < end;)
        interrupted += ppoll(list, sizeof list / sizeof *list, &(struct timespec){0, 1000}, 0) < 0;
    report("interrupted", interrupted);
    return 0;
}
