/*
 * Ways in which threads and processes work together, each in three functions: red, green and blue.
 * `teamwork SHAPE sleep|spin [FUNCTION TIMES]` makes one of them so many times as fast, so two runs
 * give the true gain. It prints its wall time, and how late its tasks began and woke in all.
 */
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "check.h"

#define REPEAT(count) for (int round_ = 0; round_ < (count); round_++)

static bool spins;
static const char *quick_function = "";
static double quickness = 1;
static atomic_long *late_us; /* shared by all its processes */

static void note_lateness(double due)
{
    *late_us += (long)(1000 * (wall_ms() - due));
}

static inline __attribute__((always_inline)) void toil(const char *function, double length)
{
    length /= strcmp(function, quick_function) == 0 ? quickness : 1;
    double due = wall_ms() + length;
    if (spins)
        burn(length);
    else
        usleep(length * 1000);
    note_lateness(due);
}

/* clang-format off */
static FRAME void red(double length) { toil(__func__, length); }
static FRAME void green(double length) { toil(__func__, length); }
static FRAME void blue(double length) { toil(__func__, length); }
/* clang-format on */

typedef void task(void);

struct order {
    task *function;
    double time;
};

static void *run_task(void *argument)
{
    const struct order *order = argument;
    note_lateness(order->time);
    order->function();
    return NULL;
}

static pthread_t spawn(task *function)
{
    static struct order orders[8], *next = orders;
    *next = (struct order){function, wall_ms()};
    return start_thread(run_task, next++);
}

/* Joins them in the order given. */
#define TOGETHER(...) together((task *[]){__VA_ARGS__, NULL})
static void together(task **tasks)
{
    pthread_t threads[4];
    size_t count = 0;
    for (; tasks[count]; count++)
        threads[count] = spawn(tasks[count]);
    for (size_t i = 0; i < count; i++)
        join_thread(threads[i]);
}

static pid_t fork_task(task *function)
{
    struct order order = {function, wall_ms()};
    pid_t child = fork_child();
    if (child == 0) {
        run_task(&order);
        _exit(0);
    }
    return child;
}

static void pass(int descriptor)
{
    CHECK(write(descriptor, "", 1) == 1);
}

static bool take(int descriptor)
{
    return read(descriptor, &(char){0}, 1) == 1;
}

/* clang-format off */
static void long_red(void) { red(800); }
static void shorter_green(void) { green(600); }
static void join_last(void) { TOGETHER(shorter_green, long_red); }
static void join_first(void) { TOGETHER(long_red, shorter_green); }
/* clang-format on */

static void reap(void)
{
    pid_t child = fork_task(shorter_green);
    long_red();
    wait_for(child);
}

static int channel[2];

static void answer_and_stay(void)
{
    shorter_green();
    pass(channel[1]);
    pause();
}

/* The answer is there by the time it is asked for. */
static void ready_data(void)
{
    CHECK(pipe(channel) == 0);
    spawn(answer_and_stay);
    long_red();
    take(channel[0]);
}

static pthread_barrier_t line;

/* clang-format off */
static void red_laps(void) { REPEAT(16) { red(50); pthread_barrier_wait(&line); } }
static void green_laps(void) { REPEAT(16) { green(36); pthread_barrier_wait(&line); } }
static void blue_laps(void) { REPEAT(16) { blue(12); pthread_barrier_wait(&line); } }
/* clang-format on */

static void barrier(void)
{
    pthread_barrier_init(&line, NULL, 3);
    TOGETHER(red_laps, green_laps, blue_laps);
}

#define PARCELS 32
static int belts[2][2];

/* A parcel fills a pipe. */
static void move_parcel(int belt, bool sends)
{
    static char parcel[1 << 16];
    for (ssize_t left = sizeof parcel, moved; left; left -= moved)
        CHECK((moved = sends ? write(belts[belt][1], parcel, left)
                             : read(belts[belt][0], parcel, left)) > 0);
}

/* clang-format off */
static void source(void) { REPEAT(PARCELS) { blue(8); move_parcel(0, true); } }
static void filter(void) { REPEAT(PARCELS) { move_parcel(0, false); red(25); move_parcel(1, true); } }
static void sink(void) { REPEAT(PARCELS) { move_parcel(1, false); green(18); } }
/* clang-format on */

static void pipeline(void)
{
    CHECK(pipe(belts[0]) == 0 && pipe(belts[1]) == 0);
    pid_t stages[] = {fork_task(source), fork_task(filter), fork_task(sink)};
    for (size_t i = 0; i < 3; i++)
        wait_for(stages[i]);
}

static atomic_int tickets;

static void draw_tickets(void)
{
    for (int ticket; (ticket = tickets++) < 96;)
        ticket % 4 ? green(16) : red(52);
}

static void pool(void)
{
    TOGETHER(draw_tickets, draw_tickets, draw_tickets);
}

static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;

#define LOCKED(work) (pthread_mutex_lock(&turnstile), (work), pthread_mutex_unlock(&turnstile))

static void queue_up(void)
{
    REPEAT(18)
    {
        green(13);
        LOCKED(red(11));
    }
}

static void convoy(void)
{
    TOGETHER(queue_up, queue_up, queue_up, queue_up);
}

static FRAME void doze(void)
{
    sleep_ms(170);
}

static void tidy_up_now_and_then(void)
{
    for (;;) {
        doze();
        LOCKED(green(12));
    }
}

static void janitor(void)
{
    spawn(tidy_up_now_and_then);
    REPEAT(100)
    LOCKED((void)0), red(8);
}

/* As an event loop does: from one place, it first asks without waiting. */
static bool take_when_ready(int descriptor)
{
    for (volatile int timeout = 0; !poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, timeout);)
        timeout = -1;
    return take(descriptor);
}

static void echo(void)
{
    close(channel[0]);
    while (take_when_ready(channel[1])) {
        red(0.5);
        pass(channel[1]);
    }
}

static void chatter(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
    pid_t child = fork_task(echo);
    REPEAT(1100)
    {
        green(0.12);
        pass(channel[0]);
        take(channel[0]);
    }
    close(channel[0]);
    wait_for(child);
}

static atomic_bool is_dismissed;
static sem_t farewell;

static void potter(void)
{
    while (!is_dismissed)
        green(9);
    sem_post(&farewell);
}

/* Only a flag tells the other thread to stop. */
static void dismissal(void)
{
    sem_init(&farewell, 0, 0);
    pthread_t thread = spawn(potter);
    long_red();
    is_dismissed = true;
    sem_wait(&farewell);
    join_thread(thread);
}

/* clang-format off */
static void red_job(void) { red(80); }
static void green_job(void) { green(30); }
/* clang-format on */

static void two_slots(void)
{
    for (int job = 0; job < 26; job++) {
        if (job >= 2)
            wait(NULL);
        if (job < 24)
            fork_task(job % 2 ? green_job : red_job);
    }
    blue(150);
}

static void polling(void)
{
    pid_t child = fork_task(long_red);
    while (waitpid(child, NULL, WNOHANG) == 0)
        sleep_ms(15);
}

static void nag(void)
{
    for (;;) {
        green(23);
        pass(channel[1]);
    }
}

static int reply[2];

/* An event loop with one timer, which answers when that is due. */
static void serve(void)
{
    double due = wall_ms() + 500;
    for (int left; (left = due - wall_ms() + 1) > 0;) {
        if (poll(&(struct pollfd){channel[0], POLLIN, 0}, 1, left) > 0)
            take(channel[0]);
    }
    pass(reply[1]);
}

static void deadline(void)
{
    CHECK(pipe(channel) == 0 && pipe(reply) == 0);
    spawn(nag);
    red(300);
    spawn(serve);
    take(reply[0]);
}

static void red_and_quit(void)
{
    long_red();
    exit(0);
}

/* The main thread of the child is still at work when another ends the process. */
static void work_until_quit(void)
{
    spawn(red_and_quit);
    for (;;)
        green(7);
}

static void quitter(void)
{
    wait_for(fork_task(work_until_quit));
}

int main(int argc, char **argv)
{
    /* clang-format off */
    static const struct {
        const char *name;
        task *run;
    } shapes[] = {
#define SHAPE(name) {#name, name}
        SHAPE(join_last), SHAPE(join_first), SHAPE(reap), SHAPE(ready_data), SHAPE(barrier),
        SHAPE(pipeline), SHAPE(pool), SHAPE(convoy), SHAPE(janitor), SHAPE(chatter),
        SHAPE(dismissal), SHAPE(two_slots), SHAPE(polling), SHAPE(deadline), SHAPE(quitter)};
    /* clang-format on */
    CHECK(argc == 3 || argc == 5);
    late_us =
        mmap(NULL, sizeof *late_us, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(late_us != MAP_FAILED);
    spins = strcmp(argv[2], "spin") == 0;
    if (argc == 5) {
        quick_function = argv[3];
        quickness = strtod(argv[4], NULL);
    }
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(shapes[i].name, argv[1]) != 0)
            continue;
        double start = wall_ms();
        shapes[i].run();
        report("wall", wall_ms() - start);
        report("late", *late_us / 1000.0);
        return 0;
    }
    return 2;
}
