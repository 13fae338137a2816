/* A walk through memory that is anything but an interpreter's, and frames from any notes. */
#include <string.h>

#include "code/languages/python/frames.h"
#include "common/wire/python/notes.h"
#include "common/wire/python/walk.h"
#include "common/wire/records.h"

#define BASE 0x10000
#define WORDS 1024
#define ROUNDS 300

struct fake {
    uint64_t words[WORDS];
    uint32_t version;
    unsigned reads;
};

static bool read_fake(void *context, void *to, uint64_t address, size_t size,
                      G_GNUC_UNUSED bool is_kept)
{
    struct fake *fake = context;
    fake->reads++;
    if (address == 1)
        return memcpy(to, &fake->version, size);
    if (size > sizeof fake->words || address - BASE > sizeof fake->words - size)
        return false;
    return memcpy(to, (char *)fake->words + (address - BASE), size);
}

static uint64_t find_fake(void *context, const char *name)
{
    bool is_3_10 = ((struct fake *)context)->version >> 16 == 0x30a;
    return g_str_equal(name, "Py_Version")             ? !is_3_10
           : g_str_equal(name, "_Py_NegativeRefcount") ? 0
                                                       : BASE;
}

/* Few distinct pointers make cycles everywhere. One of them leads to a type called "code". */
static void scramble(struct fake *fake)
{
    int choices = g_test_rand_int_range(1, 4);
    for (size_t i = 0; i < WORDS; i++)
        fake->words[i] = BASE + UINT64_C(512) * g_test_rand_int_range(1, choices + 1);
    fake->words[512 / 8 + 3] = BASE + 8 * (WORDS - 1);
    memcpy(&fake->words[WORDS - 1], "code", 5);
    fake->reads = 0;
}

static unsigned count_frames(const uint8_t *notes, size_t size)
{
    struct script_commons commons;
    struct added_frames added;
    commons_init(&commons);
    added_frames_init(&added);
    g_autofree uint8_t *exact = g_memdup2(notes, size);
    struct snapshot snapshot = {.script_notes = exact, .script_notes_size = size};
    added_frames_begin(&added, &snapshot, NULL, 0);
    python_add_calls(&commons, &added);
    struct stack *stack = added_frames_merge(&added, 0);
    unsigned depth = stack->depth;
    stack_unref(stack);
    added_frames_deinit(&added);
    commons_deinit(&commons);
    return depth;
}

static void test_cycles_end_and_stay_in_their_room(void)
{
    unsigned marked = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct fake fake = {.version = 0x030000f0 | (10 + round % 3) << 16};
        scramble(&fake);
        struct python_memory memory = {read_fake, &fake};
        struct python python;
        g_assert_cmpint(python_identify(&memory, find_fake, &python), ==, PYTHON_SUPPORTED);

        uint8_t notes[WIRE_MAX_NOTES + 1];
        size_t room = g_test_rand_int_range(64, WIRE_MAX_NOTES + 1);
        notes[room] = 0x5a;
        struct python_thread thread = {BASE + 512, .hint = &(struct python_hint){0}};
        size_t size = python_take_notes(&python, &memory, &thread, notes, room);
        g_assert_cmpuint(size, <=, room);
        g_assert_cmpuint(notes[room], ==, 0x5a);
        g_assert_cmpuint(fake.reads, <, 1000000);
        marked += count_frames(notes, size) > 0;
    }
    g_assert_cmpuint(marked, >, 0);
}

static void test_any_notes_give_frames(void)
{
    for (int round = 0; round < 10 * ROUNDS; round++) {
        uint8_t notes[256] = {0};
        size_t size = g_test_rand_int_range(sizeof(struct python_notes), sizeof notes);
        for (size_t i = sizeof(struct python_notes); i < size; i++)
            notes[i] = g_test_rand_bit() ? 0 : g_test_rand_int_range(0, 6);
        g_assert_cmpuint(count_frames(notes, size), <=, size - sizeof(struct python_notes));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/python/cycles", test_cycles_end_and_stay_in_their_room);
    g_test_add_func("/python/any-notes", test_any_notes_give_frames);
    return g_test_run();
}
