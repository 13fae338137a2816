#include "code/symbols/demangle.h"

#include <glib.h>
#define HAVE_DECL_BASENAME 1
#include <demangle.h>
#include <setjmp.h>
#include <string.h>

/* libiberty takes some 100 bytes of stack for each byte, and by itself stops at 1 KiB. */
#define LONGEST_SYMBOL (32 << 10)
/* Back references let a short symbol stand for an endless name. */
#define LONGEST_NAME (64 << 10)

bool is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R") ||
           (g_str_has_prefix(symbol, "_D") &&
            (g_ascii_isdigit(symbol[2]) || strcmp(symbol, "_Dmain") == 0));
}

static bool is_copy_suffix(const char *dot)
{
    static const char *const numbered[] = {".isra.", ".constprop.", ".part.",  ".lto_priv.",
                                           ".llvm.", ".cold.",      ".__uniq."};
    for (size_t i = 0; i < G_N_ELEMENTS(numbered); i++) {
        if (g_str_has_prefix(dot, numbered[i]) && g_ascii_isdigit(dot[strlen(numbered[i])]))
            return true;
    }
    return strcmp(dot, ".cold") == 0 || strcmp(dot, ".abi0") == 0 ||
           strcmp(dot, ".localalias") == 0;
}

struct output {
    GString *text;
    jmp_buf when_full;
};

static void append(const char *text, size_t size, void *context)
{
    struct output *output = context;
    if (g_string_append_len(output->text, text, size)->len > LONGEST_NAME)
        longjmp(output->when_full, 1);
}

/* Rust comes first, since its older names are also valid C++ ones. */
static bool demangle_into(GString *text, const char *symbol)
{
    struct output output = {text};
    if (setjmp(output.when_full)) {
        g_string_append(text, "…");
        return true;
    }
    if (rust_demangle_callback(symbol, 0, append, &output))
        return true;
    g_string_truncate(text, 0);
    return cplus_demangle_v3_callback(
        symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT, append, &output);
}

char *demangle(const char *symbol, bool may_be_ada)
{
    g_autofree char *bare = g_strndup(symbol, *symbol ? strcspn(symbol + 1, "@") + 1 : 0);
    for (char *dot = bare; *dot && (dot = strchr(dot + 1, '.'));) {
        if (is_copy_suffix(dot))
            *dot = '\0';
    }
    if (strlen(bare) > LONGEST_SYMBOL)
        return g_steal_pointer(&bare);
    if (!is_mangled(bare)) {
        /* What is no Ada name comes back in angle brackets. */
        g_autofree char *ada = may_be_ada ? ada_demangle(bare, 0) : NULL;
        return ada && *ada != '<' ? g_steal_pointer(&ada) : g_steal_pointer(&bare);
    }
    if (bare[1] == 'D')
        return dlang_demangle(bare, 0) ?: g_steal_pointer(&bare);
    g_autoptr(GString) name = g_string_new(NULL);
    return demangle_into(name, bare) ? g_strdup(name->str) : g_steal_pointer(&bare);
}
