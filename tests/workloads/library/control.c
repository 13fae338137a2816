/* Steers its own recording, and prints the changes that its callback hears of. */
#include <setae.h>

#include "check.h"

static pthread_barrier_t barrier;

static void hear(enum setae_change change, void *context)
{
    static const char *const names[] = {"started", "pausing",  "resumed",
                                        "saving",  "stopping", "exiting"};
    CHECK(context == &barrier);
    printf("%s\n", names[__builtin_ctz(change)]);
    fflush(stdout);
    SETAE_MARK(names[__builtin_ctz(change)]);
    CHECK(setae_is_active());
    if (change == SETAE_STOPPING || change == SETAE_SAVING)
        CHECK(setae_save("nested.json") == 0);
}

static FRAME void while_paused(void)
{
    SETAE_MARK("in the pause");
    burn(60);
}

static void *older_than_the_recording(void *unused)
{
    setae_set_thread_name("early bird");
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    sampled_work();
    return unused;
}

int main(void)
{
    CHECK(setae_add_callback(SETAE_ANY_CHANGE, hear, &barrier) == 0);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t early = start_thread(older_than_the_recording, NULL);
    pthread_barrier_wait(&barrier);
    SETAE_MARK("before the start");

    CHECK(setae_start(SETAE_OPTIONS(.engine = "steam")) == -EINVAL);
    CHECK(setae_start(SETAE_OPTIONS(.recorder = "./no-such-program")) == -ENOENT);
    CHECK(setae_start(SETAE_OPTIONS(.output = "no/such/directory")) == -ENOENT);
    CHECK(!setae_is_active());
    CHECK(setae_start(NULL) == 0 && setae_is_active() && setae_start(NULL) == -EALREADY);
    pthread_barrier_wait(&barrier);
    join_thread(early);
    pid_t child = fork();
    if (child == 0) {
        SETAE_MARK("in the child");
        _exit(setae_is_active() ? 0 : 1);
    }
    CHECK(wait_for(child) == 0);

    CHECK(setae_pause() == 0 && setae_is_paused() && setae_is_active());
    while_paused();
    CHECK(setae_resume() == 0 && !setae_is_paused());
    CHECK(setae_save("first.json.gz") == 0 && access("first.json.gz", R_OK) == 0);
    CHECK(setae_stop() == 0 && !setae_is_active() && setae_save("none.json.gz") == -ESRCH);
    CHECK(system("test -z \"$LD_PRELOAD\"") == 0);
    CHECK(waitpid(-1, NULL, __WALL | WNOHANG) == -1 && errno == ECHILD);

    CHECK(setae_start(SETAE_OPTIONS(.output = "second.json.gz", .interval = 2000000)) == 0);
    SETAE_MARK("second recording");
    sampled_work();
    return 0;
}
