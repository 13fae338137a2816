/* Writes random lives into a small history, and checks what the journal gives back after each drop.
 */

#include <sys/stat.h>

#include "common/base/clock.h"
#include "read/profile_builder/journal_load.h"
#include "read/profile_builder/journal_parse.h"
#include "record/history/journal.h"
#include "record/history/scribe.h"

#define SEEDS 6
#define SLEEPERS_LAST_LIFE 10
#define ORIGIN SECOND
#define DESCRIPTION "[recording]\norigin=1000000000\n"

struct life {
    uint64_t start, end;
};

static const struct module_identity *no_module(void *context G_GNUC_UNUSED,
                                               uint32_t module G_GNUC_UNUSED)
{
    return NULL;
}

/* A stack of one label, which is the thread's name. */
static struct stack *stack_named(const char *name)
{
    struct stack *stack = stack_create(1, sizeof(struct label_text) + strlen(name) + 3);
    stack->frames[0] = (struct frame){0, MODULE_LABEL};
    struct label_text *label = (void *)stack->text;
    *label = (struct label_text){0};
    memset(g_stpcpy(label->strings, name), 0, 3);
    return stack;
}

static struct life write_life(struct scribe *scribe, struct history *history,
                              struct process_info *process, int32_t tid, GRand *random)
{
    g_autofree char *name = g_strdup_printf("thread %d", tid);
    struct thread_info thread = {tid, process, tid, 0, history->now, TIME_NEVER, .name = name};
    struct stack *stack = stack_named(name);
    scribe_thread(scribe, &thread);
    for (int left = g_rand_int_range(random, 1, 400); left; left--) {
        struct stretch stretch = {history->now, g_rand_int_range(random, 1, MILLISECOND), left % 3,
                                  stack};
        history_advance(history, stretch.start + stretch.duration);
        scribe_stretch(scribe, ENTRY_STRETCH, &thread, &stretch);
    }
    thread.end = history->now;
    scribe_thread(scribe, &thread);
    scribe_clock(scribe, history->now);
    stack_unref(stack);
    return (struct life){thread.start, thread.end};
}

static void check_thread(const struct profile *profile, const struct profile_thread *thread,
                         struct life life, uint64_t whole_from)
{
    double weight = 0;
    FOR_EACH(const struct profile_sample, sample, thread->samples) {
        uint32_t parent = profile_stack_at(profile, sample->stack)->parent;
        g_assert_cmpstr(
            profile_leaf_function(profile, parent == PROFILE_NONE ? sample->stack : parent)->name,
            ==, thread->name);
        weight += sample->weight;
    }
    g_assert_cmpfloat_with_epsilon(weight, (life.end - MAX(life.start, whole_from)) / 1e6, 1e-6);
}

/* Exactly the lives that overlap the whole part are there, each with all its time in that part. */
static void check_journal(const char *path, const GArray *lives, uint64_t whole_from)
{
    g_autofree char *bytes = NULL;
    size_t size;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    g_assert_cmpuint(size, <=, HISTORY_MIN_BUDGET / 8 * 9);
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = journal_load(g_bytes_new_static(bytes, size), &error);
    g_assert_no_error(error);
    g_assert_cmpfloat(profile->meta.start, ==, (whole_from - ORIGIN) / 1e6);

    unsigned expected = 0;
    FOR_EACH(const struct life, life, lives)
        expected += life->end > whole_from;
    g_assert_cmpuint(profile->threads->len, ==, expected);
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        check_thread(profile, thread, g_array_index(lives, struct life, thread->tid - 2),
                     whole_from);
}

static void run(guint32 seed, uint64_t span)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_mkdir_with_parents(g_get_user_data_dir(), 0700);
    g_autofree char *path = g_build_filename(g_get_user_data_dir(), "journal", NULL);
    g_autoptr(GArray) lives = g_array_new(false, false, sizeof(struct life));
    struct process_info process = {1, 1, 0, ORIGIN, TIME_NEVER, .name = "process"};
    struct history history;
    history_init(&history, HISTORY_MIN_BUDGET, span, ORIGIN);
    struct scribe *scribe = scribe_create(&history, no_module, NULL);
    struct journal *journal = journal_create(path, DESCRIPTION, NULL);

    while (history.streams[SHARE_TIME].end < 4 * history.budget) {
        struct life life = write_life(scribe, &history, &process, lives->len + 2, random);
        g_array_append_val(lives, life);
        g_assert_cmpuint(history.size, <=, history.budget);
        if (g_rand_int_range(random, 0, 30) == 0) {
            g_assert_true(journal_update(journal, &history, NULL));
            check_journal(path, lives, history.whole_from);
        }
    }
    if (span)
        g_assert_cmpuint(history.whole_from, ==, history.now - span);
    else
        g_assert_cmpuint(history.size, >, history.budget / 8 * 7);
    journal_destroy(journal, true);
    scribe_destroy(scribe);
    history_deinit(&history);
}

static void test_oldest_goes_first(const void *span)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++)
        run(seed, (uint64_t)span);
}

static uint64_t size_of_file(const char *path)
{
    struct stat status;
    g_assert_no_errno(stat(path, &status));
    return status.st_size;
}

static void test_cut_shortens_journal(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_mkdir_with_parents(g_get_user_data_dir(), 0700);
    g_autofree char *path = g_build_filename(g_get_user_data_dir(), "journal", NULL);
    g_autoptr(GArray) lives = g_array_new(false, false, sizeof(struct life));
    struct process_info process = {1, 1, 0, ORIGIN, TIME_NEVER, .name = "process"};
    struct history history;
    history_init(&history, HISTORY_MIN_BUDGET, 0, ORIGIN);
    struct scribe *scribe = scribe_create(&history, no_module, NULL);
    struct journal *journal = journal_create(path, DESCRIPTION, NULL);

    for (uint64_t size = history.budget / 2; size > history.budget / 100; size /= 4) {
        history_cut(&history);
        history_drop_before_cut(&history);
        while (history.size < size) {
            struct life life = write_life(scribe, &history, &process, lives->len + 2, random);
            g_array_append_val(lives, life);
        }
        g_assert_true(journal_update(journal, &history, NULL));
        check_journal(path, lives, history.whole_from);
        g_assert_cmpuint(size_of_file(path), <, 2 * history.size);
    }
    journal_destroy(journal, true);
    scribe_destroy(scribe);
    history_deinit(&history);
}

/* A recorder may be killed after any batch, and leaves a journal that knows what it lacks. */
static void test_backlog_goes_in_batches(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_mkdir_with_parents(g_get_user_data_dir(), 0700);
    g_autofree char *path = g_build_filename(g_get_user_data_dir(), "journal", NULL);
    struct process_info process = {1, 1, 0, ORIGIN, TIME_NEVER, .name = "process"};
    struct history history;
    history_init(&history, 24 * HISTORY_MIN_BUDGET, 0, ORIGIN);
    struct scribe *scribe = scribe_create(&history, no_module, NULL);
    for (int32_t tid = 2; history.size < 4 * HISTORY_MIN_BUDGET; tid++)
        write_life(scribe, &history, &process, tid, random);

    for (int waits = 0; waits < 2; waits++) {
        struct journal *journal = journal_create(path, DESCRIPTION, NULL);
        g_assert_true((waits ? journal_update : journal_update_soon)(journal, &history, NULL));
        g_assert_cmpint(journal_is_behind(journal), ==, !waits);
        journal_destroy(journal, false);
        g_assert_cmpint(size_of_file(path) > history.size / 2, ==, waits);

        g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
        struct journal_contents contents;
        g_assert_true(
            journal_parse(g_mapped_file_get_contents(file), size_of_file(path), &contents, NULL));
        uint64_t kept = 0;
        for (unsigned i = 0; i < contents.chunks->len; i++)
            kept += g_bytes_get_size(contents.chunks->pdata[i]);
        g_assert_cmpuint(kept, >=, waits ? history.size : history.size / 8);
        g_assert_cmpuint(kept + contents.missing[SHARE_TIME], ==, history.size);
        g_ptr_array_unref(contents.chunks);
        g_free(contents.description);
        g_assert_no_errno(unlink(path));
    }
    scribe_destroy(scribe);
    history_deinit(&history);
}

/* Lives, and a thread that goes to sleep before them and ends, unseen, among them. */
static GBytes *journal_of_lives(GRand *random, GArray *lives)
{
    g_mkdir_with_parents(g_get_user_data_dir(), 0700);
    g_autofree char *path = g_build_filename(g_get_user_data_dir(), "journal", NULL);
    struct process_info process = {.serial = 1, .pid = 1, .start = ORIGIN, .end = TIME_NEVER};
    struct thread_info sleeper = {
        .serial = 1, .process = &process, .tid = 1, .start = ORIGIN, .end = TIME_NEVER};
    struct stretch sleep = {.start = ORIGIN, .activity = ACTIVITY_BLOCKED, .absence = "asleep"};
    struct history history;
    history_init(&history, HISTORY_MIN_BUDGET, 0, ORIGIN);
    struct scribe *scribe = scribe_create(&history, no_module, NULL);
    struct journal *journal = journal_create(path, DESCRIPTION, NULL);
    scribe_stretch(scribe, ENTRY_ONGOING, &sleeper, &sleep);
    while (lives->len < 2 * SLEEPERS_LAST_LIFE) {
        struct life life = write_life(scribe, &history, &process, lives->len + 2, random);
        g_array_append_val(lives, life);
        if (lives->len == SLEEPERS_LAST_LIFE) {
            sleeper.end = history.now;
            sleep.duration = history.now - ORIGIN;
            scribe_stretch(scribe, ENTRY_STRETCH, &sleeper, &sleep);
            scribe_thread(scribe, &sleeper);
        }
        g_assert_true(journal_update(journal, &history, NULL));
    }
    char *bytes;
    size_t size;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    journal_destroy(journal, true);
    scribe_destroy(scribe);
    history_deinit(&history);
    return g_bytes_new_take(bytes, size);
}

/* The time that a thread has under its own label or reason, and not as unknown. */
static double known_time(const struct profile *profile, const struct profile_thread *thread)
{
    double time = 0;
    FOR_EACH(const struct profile_sample, sample, thread->samples) {
        uint32_t parent = profile_stack_at(profile, sample->stack)->parent;
        const char *name =
            profile_leaf_function(profile, parent == PROFILE_NONE ? sample->stack : parent)->name;
        if (!g_str_equal(name, "[not recorded]")) {
            g_assert_cmpstr(name, ==, thread->tid == 1 ? "[asleep]" : thread->name);
            time += sample->weight;
        }
    }
    return time;
}

static bool is_called_damaged(const struct profile *profile)
{
    FOR_EACH(const struct profile_fact, fact, profile->facts) {
        if (g_str_equal(fact->label, "Damage"))
            return true;
    }
    return false;
}

/* No thread gets time that it did not have, and if any is missing, the profile says so. */
static unsigned count_whole_lives(const struct profile *profile, const GArray *lives)
{
    unsigned whole = 0;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        struct life life = g_array_index(
            lives, struct life, thread->tid == 1 ? SLEEPERS_LAST_LIFE - 1 : thread->tid - 2);
        double truth = (life.end - (thread->tid == 1 ? ORIGIN : life.start)) / 1e6;
        g_assert_cmpfloat(known_time(profile, thread), <, truth + 1e-6);
        whole += known_time(profile, thread) > truth - 1e-6;
    }
    g_assert_true(whole == lives->len + 1 || is_called_damaged(profile));
    return whole;
}

static void test_damage(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) lives = g_array_new(false, false, sizeof(struct life));
    g_autoptr(GBytes) journal = journal_of_lives(random, lives);
    size_t size = g_bytes_get_size(journal), head = sizeof(struct journal_header);
    for (size_t at = 0; at < size; at += at < head ? 7 : 1021) {
        g_autofree char *bytes = g_memdup2(g_bytes_get_data(journal, NULL), size);
        g_autoptr(Profile) cut = journal_load(g_bytes_new_static(bytes, at), NULL);
        if (cut)
            g_assert_cmpuint(count_whole_lives(cut, lives), <=, lives->len);
        g_assert_true(cut || at < size / 4);

        bytes[at] ^= 1 << g_rand_int_range(random, 0, 8);
        g_autoptr(Profile) flipped = journal_load(g_bytes_new_static(bytes, size), NULL);
        g_assert_true(!flipped == (at < head + strlen(DESCRIPTION)));
        if (flipped)
            g_assert_cmpuint(count_whole_lives(flipped, lives), >, lives->len / 2);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_data_func("/history/oldest-goes-first/by-size", NULL, test_oldest_goes_first);
    g_test_add_data_func("/history/oldest-goes-first/by-time", (void *)(2 * SECOND),
                         test_oldest_goes_first);
    g_test_add_func("/history/a-cut-shortens-the-journal", test_cut_shortens_journal);
    g_test_add_func("/history/a-backlog-goes-in-batches", test_backlog_goes_in_batches);
    g_test_add_func("/history/damage-is-never-silent", test_damage);
    return g_test_run();
}
