/* Arguments are written with "|" between them, and each secret between "<" and ">". */
#include <string.h>

#include "record/history/secrets.h"

static const char *const lines[] = {
    "env|DBPASS=<two words>|PGPASSWORD=<x>|STRIPE_KEY=<x>|./run",
    "tool|--token|<abc def>|--api-key=<a=b>|-password|<x>|--verbose",
    "curl|-H|Authorization: <Bearer abc>|-H|X-Api-Key: <k>|-u|me:<pw>|https://h/?token=<t>&x=1",
    "psql|postgres://me:<p@ss/w>@db:5432/x|redis://:<pw>@cache",
    "git|clone|https://<0123456789abcdef0123456789>@host/x|<ghp_0123456789abcdefghij>",
    "sh|-ec|DBPASS=<x> run --token <'a b'> --secret=<\"c \\\" d\">; echo done",
    "sh|-c|curl -H 'Authorization: <Basic dXNlcg==>' \"https://h/?api_key=<k>\" next",
    "bash|-c|sh -c \"run --password <\\\"a b\\\">\" && env 'API_TOKEN=<a b>' x",
    "post|{\"user\": \"me\", \"password\": <\"x y\">}",
    "mysql|-p<pw>|-p|db",
    "sshpass|-p|<pw>|ssh|host",
    "java|-Ddb.password=<x>|-jar|a.jar",
    /* These are no secrets. */
    "cc|-c|token.c|-o|secret.o|-fdump-passes|-plugin-opt=-pass-through=-lgcc|--pass=|-p|x",
    "env|PWD=/home|bypass=1|--max-tokens|100|--token-file|/run/t|--author=me|sort|--key=2",
    "tool|--password|--verbose|--no-password|host|http://host:80/a@b|std::token::x|",
};

static void check_line(const void *marked)
{
    g_autoptr(GString) given = g_string_new(NULL), wanted = g_string_new(NULL);
    gboolean is_secret = FALSE;
    for (const char *at = marked; *at; at++) {
        char character = *at == '|' ? '\0' : *at;
        is_secret = *at == '<' || (is_secret && *at != '>');
        if (*at == '>')
            g_string_append(wanted, SECRET_MASK);
        if (*at != '<' && *at != '>')
            g_string_append_c(given, character);
        if (*at != '>' && !is_secret)
            g_string_append_c(wanted, character);
    }
    g_autoptr(GString) masked = secrets_mask(given->str, given->len + 1);
    g_assert_cmpuint(masked->len, >, 0);
    for (size_t i = 0; i < masked->len; i++)
        masked->str[i] = masked->str[i] ?: '|';
    for (size_t i = 0; i < wanted->len; i++)
        wanted->str[i] = wanted->str[i] ?: '|';
    g_assert_cmpstr(masked->str, ==, g_string_append_c(wanted, '|')->str);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autofree char *name = g_strdup_printf("/secrets/%zu", i);
        g_test_add_data_func(name, lines[i], check_line);
    }
    return g_test_run();
}
