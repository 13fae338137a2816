/* Every call with NULL, in every state, at exit, in a signal handler, and racing with start and
 * stop. */
#include <setae.h>
#include <signal.h>

#include "check.h"

static void mark_with_nothing(void)
{
    const char *volatile nothing = NULL;
    errno = EDOM;
    SETAE_MARK(nothing);
    SETAE_MARK("odd", .text = nothing, .thread = -5, .fields = SETAE_FIELDS(NULL, setae_number(1)));
    SETAE_SPAN(nothing);
    SETAE_LABEL(nothing, .text = nothing);
    SETAE_END(0);
    SETAE_END(SETAE_BEGIN(nothing));
    SETAE_SEND(nothing);
    setae_emit(NULL);
    setae_counter_add(NULL, SETAE_BYTES, 1);
    setae_gauge_set("not a number", SETAE_BYTES, __builtin_nan(""));
    CHECK(errno == EDOM);
}

static void call_with_nothing(void)
{
    mark_with_nothing();
    setae_set_thread_name(NULL);
    setae_set_process_name(NULL);
    setae_set_process_type(NULL);
    setae_stack_free(NULL);
    setae_stack_free(setae_stack_capture());
    CHECK(setae_schema_add(NULL, "key", NULL, SETAE_BYTES, SETAE_LINE) == -EINVAL);
    CHECK(setae_schema_add(setae_schema_create(NULL), NULL, NULL, SETAE_BYTES, SETAE_LINE) ==
          -EINVAL);
    CHECK(setae_add_callback(SETAE_ANY_CHANGE, NULL, NULL) == -EINVAL);
    CHECK(setae_remove_callback(NULL, NULL) == -ENOENT);
    CHECK(setae_resume() == (setae_is_active() ? 0 : -ESRCH));
    CHECK(errno == EDOM);
}

static void mark_in_handler(int number)
{
    (void)number;
    SETAE_MARK("in a handler");
}

static void *keep_marking(void *unused)
{
    for (;;) {
        setae_stack *stack = setae_stack_capture();
        SETAE_MARK("racing", .stack = stack);
        setae_stack_free(stack);
        mark_with_nothing();
        usleep(200);
    }
    return unused;
}

int main(void)
{
    call_with_nothing();
    CHECK(setae_stop() == -ESRCH && setae_pause() == -ESRCH && setae_save(NULL) == -ESRCH);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = mark_in_handler}, NULL);
    pthread_t threads[] = {start_thread(keep_marking, NULL), start_thread(keep_marking, NULL)};
    for (int round = 0; round < 3; round++) {
        CHECK(setae_start(NULL) == 0);
        call_with_nothing();
        pthread_kill(threads[0], SIGUSR1);
        CHECK(setae_stop() == 0);
        call_with_nothing();
    }
    CHECK(setae_start(SETAE_OPTIONS(.output = "profile.json.gz")) == 0);
    raise(SIGUSR1);
    pid_t child = fork();
    if (child == 0) {
        mark_with_nothing();
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
    child = _Fork();
    if (child == 0) {
        mark_with_nothing();
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
    atexit(call_with_nothing);
    return 0; /* with both threads still at it */
}
