/*
 * A parent whose children live for moments, and all end up in its one profile.
 *
 *   cc -O2 -g short_children.c $(pkg-config --cflags --libs setae) -o short_children
 *   ./short_children
 */
#include <setae.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILDREN 6

static int serve(int request)
{
    setae_set_process_name("renderer");
    setae_set_process_type("content");
    SETAE_RECEIVE("request", .id = request, .peer = getppid());
    SETAE_LABEL("render");
    for (volatile long step = 0; step < 20000000; step++)
        continue;
    /* Even a child that is killed keeps its samples and markers. */
    if (request == CHILDREN)
        raise(SIGKILL);
    return 0;
}

int main(void)
{
    int error = setae_start(SETAE_OPTIONS(.output = "children.json.gz"));
    if (error)
        fprintf(stderr, "running without a profile: %s\n", strerror(-error));
    for (int request = 1; request <= CHILDREN; request++) {
        SETAE_SEND("request", .id = request);
        pid_t child = fork();
        if (child == 0)
            _exit(serve(request));
        SETAE_SPAN("waiting for a renderer");
        if (child < 0 || waitpid(child, NULL, 0) < 0)
            return 1;
    }
    return 0;
}
