/* The short cut for runs of numbers must give what the parser gives, and refuse what it refuses. */
#include <string.h>

#include "read/formats/json_document.h"

/* Long enough for the short cut to have started. */
#define LEAD 300

static struct json_document *parse(const char *text, size_t piece)
{
    g_autoptr(JsonDocument) document = json_document_create();
    for (size_t left = strlen(text), size; left; left -= size, text += size) {
        size = MIN(left, piece);
        g_autofree char *exact = g_memdup2(text, size);
        if (!json_document_feed(document, exact, size, NULL))
            return NULL;
    }
    return json_document_finish(document, NULL) ? g_steal_pointer(&document) : NULL;
}

static char *random_number(GRand *random)
{
    GString *text = g_string_new(g_rand_int_range(random, 0, 50) ? "" : "-");
    g_string_append_c(text, '0' + g_rand_int_range(random, 0, 10));
    for (int i = g_rand_int_range(random, 0, 11); i > 0 && text->str[text->len - 1] != '0'; i--)
        g_string_append_c(text, '0' + g_rand_int_range(random, 0, 10));
    if (g_rand_boolean(random)) {
        g_string_append_c(text, '.');
        for (int i = g_rand_int_range(random, 1, 9); i > 0; i--)
            g_string_append_c(text, '0' + g_rand_int_range(random, 0, 10));
    }
    return g_string_free(text, false);
}

static void test_numbers_are_exact(void)
{
    for (guint32 seed = 0; seed < 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) text = g_string_new("[0");
        double expected[5000] = {0};
        for (size_t i = 1; i < G_N_ELEMENTS(expected); i++) {
            g_autofree char *number = random_number(random);
            expected[i] = g_ascii_strtod(number, NULL);
            g_string_append_printf(text, seed % 2 ? ", %s" : ",%s", number);
        }
        g_autoptr(JsonDocument) document = parse(g_string_append_c(text, ']')->str, 700 + seed);
        g_assert_nonnull(document);
        struct json_cursor cursor = json_elements(json_root(document));
        for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
            g_assert_cmpfloat(json_number(json_next(&cursor)), ==, expected[i]);
        g_assert_cmpint(json_type(json_next(&cursor)), ==, JSON_MISSING);
    }
}

static char *after_a_run(const char *opening, const char *rest)
{
    GString *text = g_string_new(opening);
    for (int i = 0; i < LEAD; i++)
        g_string_append(text, "1,");
    return g_string_free(g_string_append(text, rest), false);
}

static void test_bad_numbers_are_refused(void)
{
    static const char *const endings[] = {"01", "1.",  ".5",    "1..2", "1.2.3",
                                          "",   "1 2", "1\xb1", "0"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *rest = g_strconcat(endings[i], ",1,1,1,1,1,1]", NULL);
        g_autofree char *text = after_a_run("[", rest);
        g_autoptr(JsonDocument) document = parse(text, SIZE_MAX);
        g_assert_cmpint(document != NULL, ==, g_str_equal(endings[i], "0"));
    }
    g_autofree char *trailing_comma = after_a_run("[", "]");
    g_assert_null(parse(trailing_comma, SIZE_MAX));
}

static void test_numbers_in_a_string_stay_text(void)
{
    g_autofree char *text = after_a_run("[7,\"", "\"]");
    g_autoptr(JsonDocument) document = parse(text, SIZE_MAX);
    struct json_cursor cursor = json_elements(json_root(document));
    g_assert_cmpfloat(json_number(json_next(&cursor)), ==, 7);
    g_assert_cmpuint(strlen(json_string(json_next(&cursor))), ==, 2 * LEAD);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/json/exact", test_numbers_are_exact);
    g_test_add_func("/json/refused", test_bad_numbers_are_refused);
    g_test_add_func("/json/strings", test_numbers_in_a_string_stay_text);
    return g_test_run();
}
