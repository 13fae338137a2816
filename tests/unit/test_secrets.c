/* Arguments are written with "|" between them, and each secret between "<" and ">". */
#include <string.h>

#include "common/secrets/secrets.h"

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
    "git|-c|http.extraheader=AUTHORIZATION: <basic dXNl>|-c|http.extraHeader=Cookie: <a; b>|fetch",
    "wget|--header=Cookie: <a=1; session=x>|--header|Proxy-Authorization: <Digest a=1, b=2>",
    "docker|run|--env=DB_PASSWORD=<x;y z>|--from-literal=password=<x)y>|-e|A=b",
    "sh|-c|wget \"--header=Cookie: <a=1; b=2>\" u; docker '--env=A_TOKEN=<x;y>' z",
    "psql|postgres://me@example.org:<pw>@db/x|https://me:<hunter2@h/>@scope/x|<hunter2>",
    "curl|-sSu|me:<pw>|-ume:<pw>|--user=me:<p w>|-fsSLume:<pw>|-U|me:<pw>|-b|id=<x>|-b|jar|-o|a:b",
    "curl|-E|me.pem:<pw>|--cert|me.pem:<pw>|--proxy-cert=me.pem:<pw>|-E|plain.pem",
    "sh|-c|curl -sSu 'me:<p w>' -ume:<pw> u; sort -u a:b",
    "aws|configure|set|aws_secret_access_key|<x>",
    "sh|-c|npm config set //r/:_authToken <x> && git config github.token <y>; cat token file",
    "app|{\"password\" : <\"x\">, \"pin_token\":<12>,\"a\":1}|{'api_key' => <'x'>}",
    "app|Server=db;Uid=me;Pwd=<x y>;Timeout=3|User Id=me;Password=<x y>|user=me,password=<x>,ro",
    "psql|host=db password=<a;b> dbname=x|-c|ALTER USER me PASSWORD <'x y'>",
    "python3|-c|connect(password = <\"x y\">, user=1); f(token=<'z'>)",
    "app|me:<p@ss>@tcp(db:3306)/x|https://h/?next=%2Fa%3Ftoken%3D<x>%26y",
    "openssl|-passin|pass:<x>|-k|<y>|-----BEGIN PRIVATE KEY-----<\nAB\n>-----END PRIVATE KEY-----",
    "sh|-c|smbclient -U me%<pw>; /usr/bin/unzip -P <pw> a.zip; redis-cli AUTH <pw>",
    "curl|https://hooks.slack.com/<services/T0/B0/x>",
    "x|<AKIAIOSFODNN7EXAMPLE>|<sk-proj-A1b2C3d4E5f6G7h8>",
    /* A secret that is recognised once is hidden wherever it stands. */
    "echo|<hunter2>|a/<hunter2>.txt|hunter23|--password|<hunter2>",
    "x|A_TOKEN=<a+b/c.d=1234567>|<a%2Bb%2Fc.d%3D1234567>|<a\\+b/c\\.d=1234567>|cut<a+b/c.d=1234>",
    "x|Authorization: <Bearer abcDEF123456>|x<abcDEF123456>y",
    /* But not one that is an ordinary word or a path, or only perhaps a secret. */
    "env|PGPASSWORD=<postgres>|postgres|A_SECRET=</run/secrets/a1>|/run/secrets/a1",
    "env|PASSWORD_HASHER=<argon2id>|argon2id",
    /* These are no secrets. */
    "sh|-c|docker login host && mkdir -p build123; cd mysql-8; cc -pthread mysql.c -pedantic",
    "adduser|--disabled-password|user123|--ask-password|host",
    "cc|-I/usr/include/mysql|-pthread|sk-learn-pipeline-helpers|npm_config_legacy_peer_deps",
    "docker|run|image:1.2@sha256:abc|https://h:8443/a@b|https://h/a:b@c|OLDPWD=/x|git@h:a/b",
    "cc|-c|token.c|-o|secret.o|-fdump-passes|-plugin-opt=-pass-through=-lgcc|--pass=|-p|x",
    "env|PWD=/home|bypass=1|--max-tokens|100|--token-file|/run/t|--author=me|sort|--key=2",
    "tool|--password|--verbose|--no-password|host|http://host:80/a@b|std::token::x|",
};

/* Names of threads, frames and files, and the texts of markers. */
static const char *const names[] = {
    "GET /api?token=<abc>&page=2 HTTP/1.1",
    "worker password=<x> 3",
    "/work/https:/me:<pw>@host/x.git/HEAD",
    "/data/token=<abc>/part-1.csv",
    "RegExp: <ghp_0123456789abcdefghijklmnopqrstuvwxyz>/g",
    "%22<ghp_0123456789abcdefghijklmnopqrstuvwxyz>%22",
    "JS:~f data:text/javascript,<const a = 1:1:2>",
    "Authorization: <Basic abc>\nHost: h",
    /* These are no secrets. */
    "py::get_token:/app/auth.py",
    "JS:*checkPassword /app/lib/token.js:12:3",
    "JS:^secret node:internal/crypto/keys:12:3",
    "Lcom/example/Token;::getSecret",
    "void auth::Token::parse(std::string const&)",
    "operator==(Token, Token) token == 1",
    "tcp auth:8080",
    "Thread-1 (refresh_token)",
    "/usr/lib/python3/secrets.py",
    "mysql -pool --token worker",
    "file:///app/node_modules/@scope/a:b@c.js",
};

static void check(const char *marked, enum text_kind kind)
{
    g_autoptr(GString) given = g_string_new(NULL), wanted = g_string_new(NULL);
    gboolean is_secret = FALSE;
    for (const char *at = marked; *at; at++) {
        gboolean opens = *at == '<', closes = *at == '>' && is_secret;
        is_secret = opens || (is_secret && !closes);
        if (closes)
            g_string_append(wanted, SECRET_MASK);
        if (!opens && !closes)
            g_string_append_c(given, *at == '|' ? '\0' : *at);
        if (!closes && !is_secret)
            g_string_append_c(wanted, *at);
    }
    struct secrets *secrets = secrets_create();
    g_autoptr(GString) masked =
        secrets_mask(secrets, kind, given->str, given->len + (kind == TEXT_COMMAND));
    secrets_destroy(secrets);
    GString *result = masked ?: given;
    for (size_t i = 0; i + (masked && kind == TEXT_COMMAND) < result->len; i++)
        result->str[i] = result->str[i] ?: '|';
    g_assert_cmpstr(result->str, ==, wanted->str);
}

static void test_commands(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        check(lines[i], TEXT_COMMAND);
}

static void test_names(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        check(names[i], TEXT_NAME);
}

static void test_only_the_newest_are_remembered(void)
{
    struct secrets *secrets = secrets_create();
    for (int i = 0; i < 10000; i++) {
        g_autofree char *variable = g_strdup_printf("A_TOKEN=same%dstart", i);
        secrets_learn_variable(secrets, variable);
    }
    g_autofree char *masked = secrets_mask_name(secrets, "same1start same9999start");
    g_assert_cmpstr(masked, ==, "same1start " SECRET_MASK);
    secrets_destroy(secrets);
}

/* Under a sanitizer, this finds any read outside the text. */
static void test_any_text_is_safe(void)
{
    static const char *const parts[] = {"token", "pwd", "Cookie", "curl", "-u", "-c", "--secret",
                                        "=",     ":",   "//",     "@",    "'",  "\"", "\\",
                                        " ",     "",    "%3D",    "<",    ">",  ";",  "/",
                                        ",",     "a1",  "(",      "data", "set"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct secrets *secrets = secrets_create();
    for (int i = 0; i < 200000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 1, 12); count--;) {
            const char *part = parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))];
            g_string_append_len(text, part, MAX(strlen(part), 1));
        }
        g_autofree char *exact = g_memdup2(text->str, text->len + 1);
        g_autoptr(GString) masked = secrets_mask(secrets, i % 2, exact, text->len + 1);
        if (masked)
            g_assert_cmpint(masked->str[masked->len - 1], ==, '\0');
    }
    secrets_destroy(secrets);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    g_test_add_func("/secrets/commands", test_commands);
    g_test_add_func("/secrets/names", test_names);
    g_test_add_func("/secrets/only-the-newest-are-remembered", test_only_the_newest_are_remembered);
    g_test_add_func("/secrets/any-text-is-safe", test_any_text_is_safe);
    return g_test_run();
}
