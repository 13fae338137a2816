/* [MS]: puts $SERVICE_TOKEN into every kind of string that it can name, works, and waits. */
#include <fcntl.h>
#include <setae.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

void *volatile kept;

static const char *named(const char *kind)
{
    char *text;
    return asprintf(&text, "%s %s", kind, getenv("SERVICE_TOKEN")) < 0 ? kind : text;
}

int main(int count, char **arguments)
{
    prctl(PR_SET_NAME, named("thread")); /* which cuts it short */
    SETAE_LABEL("in", .text = named("label"));
    SETAE_MARK(named("marker"), .text = named("text"));
    setae_counter_add(named("counter"), SETAE_BYTES, 1);
    kept = malloc(1 << 20);
    int file = open(named("file"), O_WRONLY | O_CREAT, 0600);
    if (write(file, "x", 1) != 1)
        return 1;
    sleep_ms(20);
    burn(count > 1 ? atoi(arguments[1]) : 10);
    sleep_ms(100);
    return write(STDOUT_FILENO, "\n", 1) != 1;
}
