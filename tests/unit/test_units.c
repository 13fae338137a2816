#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"

static void test_times(void)
{
    static const struct {
        const char *text;
        uint64_t value;
    } good[] = {
        {"500ms", 500 * MILLISECOND}, {"1.5s", 1500 * MILLISECOND},
        {" 2 Min\n", 120 * SECOND},   {"3", 3 * SECOND},
        {"1m30s", 90 * SECOND},       {".25", 250 * MILLISECOND},
        {"250µs", 250 * MICROSECOND},
    };
    uint64_t value;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        g_assert_true(parse_time(good[i].text, SECOND, &value, NULL));
        g_assert_cmpuint(value, ==, good[i].value);
    }
    static const char *const bad[] = {"", "ms", "-1", "1,5s", "1.2.3", "5 5", "1m30", "9999999d"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(parse_time(bad[i], SECOND, &value, NULL));
}

static void test_sizes_and_rates(void)
{
    uint64_t size;
    g_assert_true(parse_size("64MiB", &size, NULL));
    g_assert_cmpuint(size, ==, 64 << 20);
    g_assert_true(parse_size("1 gb", &size, NULL));
    g_assert_cmpuint(size, ==, 1 << 30);
    g_assert_false(parse_size("64X", &size, NULL));

    double rate;
    g_assert_true(parse_rate("1.5kHz", &rate, NULL));
    g_assert_cmpfloat(rate, ==, 1500);
    g_assert_false(parse_rate("fast", &rate, NULL));
}

static void test_terminal_text(void)
{
    g_autofree char *text = text_for_terminal("é\033[2J\xc2\x9b\xff\n");
    g_assert_cmpstr(text, ==, "é\\x1b[2J\\x9b�\\x0a");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/units/times", test_times);
    g_test_add_func("/units/sizes-and-rates", test_sizes_and_rates);
    g_test_add_func("/text/terminal", test_terminal_text);
    return g_test_run();
}
