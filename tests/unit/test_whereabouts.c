/* Stacks are written as a letter for each call site, from the root. Every frame has one size. */
#include <glib.h>

#include "record/poller/whereabouts.h"

#define WORDS 16
#define BOTTOM 0x7000
#define LOADED_AT 0x400000

static size_t word_of(size_t depth)
{
    return WORDS - 1 - 2 * depth;
}

static struct snapshot lay_out(const char *calls, uint64_t words[WORDS])
{
    memset(words, 0, WORDS * sizeof *words);
    for (size_t i = 0; calls[i]; i++)
        words[word_of(i)] = LOADED_AT + calls[i] + 1;
    return (struct snapshot){.sp = BOTTOM,
                             .bytes_address = BOTTOM,
                             .bytes = (uint8_t *)words,
                             .size = WORDS * sizeof *words};
}

static void note(struct whereabouts *whereabouts, const char *calls)
{
    uint64_t words[WORDS];
    struct snapshot snapshot = lay_out(calls, words);
    struct stack *stack = stack_create(strlen(calls) + 1, 0);
    for (size_t i = 0; i < stack->depth; i++)
        stack->frames[i] = (struct frame){calls[i], 1};
    whereabouts_note_sample(whereabouts,
                            &(struct event){EVENT_SAMPLE, .sample = {&snapshot}, .stack = stack});
    stack_unref(stack);
}

/* The samples are given oldest first. `expected` is empty if there should be no verdict. */
static void check(const char *samples, const char *on_stack, const char *expected)
{
    struct whereabouts *whereabouts = g_new0(struct whereabouts, 1);
    g_auto(GStrv) each = g_strsplit(samples, " ", 0);
    for (char **calls = each; *calls; calls++)
        note(whereabouts, *calls);
    uint64_t words[WORDS];
    struct snapshot bytes = lay_out(on_stack, words);
    bytes.size = whereabouts_wanted(whereabouts, &bytes.bytes_address);
    bytes.bytes += bytes.bytes_address - BOTTOM;
    const struct stack *stack = whereabouts_judge(whereabouts, &bytes);
    char found[WORDS] = "";
    for (size_t i = 0; stack && i < stack->depth; i++)
        found[i] = (char)stack->frames[i].address;
    g_assert_cmpstr(found, ==, expected);
    whereabouts_destroy(whereabouts);
}

static void test_a_refuted_sample_gives_way(void)
{
    check("mb ma", "mb", "mb");
    check("mbx mby ma", "mbx", "mbx");
    check("mbx ma", "mbz", "mbx");
    check("ma mbx", "mbz", "mbx");
}

static void test_addresses_left_by_finished_calls_win_nothing(void)
{
    check("mbx mb", "mbx", "mb");
    check("mbx mb ma", "mbx", "mb");
    check("m ma", "mb", "");
}

static void test_other_work_gets_no_verdict(void)
{
    check("max may", "mb", "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/whereabouts/refuted", test_a_refuted_sample_gives_way);
    g_test_add_func("/whereabouts/finished-calls",
                    test_addresses_left_by_finished_calls_win_nothing);
    g_test_add_func("/whereabouts/other-work", test_other_work_gets_no_verdict);
    return g_test_run();
}
