#include "code/symbols/demangle.h"

#include <glib.h>
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <string.h>

bool is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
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

static void append(const char *text, size_t size, void *result)
{
    g_string_append_len(result, text, size);
}

char *demangle(const char *symbol)
{
    g_autofree char *bare = g_strndup(symbol, *symbol ? strcspn(symbol + 1, "@") + 1 : 0);
    for (char *dot = bare; *dot && (dot = strchr(dot + 1, '.'));) {
        if (is_copy_suffix(dot))
            *dot = '\0';
    }
    if (!is_mangled(bare))
        return g_steal_pointer(&bare);

    /* Rust comes first, since its older names are also valid C++ ones. */
    g_autoptr(GString) name = g_string_new(NULL);
    if (rust_demangle_callback(bare, 0, append, name) ||
        cplus_demangle_v3_callback(bare, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, append,
                                   g_string_truncate(name, 0)))
        return g_strdup(name->str);
    return g_steal_pointer(&bare);
}
