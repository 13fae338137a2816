#include "common/wire/node/layout.h"

#include <stddef.h>

#define OLDEST_VERSION 1103
#define NEWEST_VERSION 1406

/* A line for each fact, with the names that it has had. Pointers to them would need relocating. */
static const char symbols[] =
    "class_JSFunction__shared__SharedFunctionInfo\n"
    "class_SharedFunctionInfo__name_or_scope_info__Object "
    "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_ "
    "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_\n"
    "class_SharedFunctionInfo__script_or_debug_info__HeapObject "
    "class_SharedFunctionInfo__script__HeapObject "
    "class_SharedFunctionInfo__script__Tagged_HeapObject_\n"
    "class_SharedFunctionInfo__flags__int\n"
    "scopeinfo_idx_first_vars\n"
    "class_Script__source__Object\n"
    "class_Script__name__Object\n"
    "class_Script__line_ends__Object\n"
    "class_Script__compiled_lazy_function_positions__Object "
    "class_Script__compiled_lazy_function_positions__Tagged_Object_\n"
    "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE\n"
    "type_ScopeInfo__SCOPE_INFO_TYPE\n"
    "type_Script__SCRIPT_TYPE\n"
    "type_DebugInfo__DEBUG_INFO_TYPE\n"
    "type_WasmModuleObject__WASM_MODULE_OBJECT_TYPE\n"
    "frametype_WasmFrame\n"
    "frametype_IrregexpFrame\n"
    "type_WasmInstanceObject__WASM_INSTANCE_OBJECT_TYPE\n";

bool v8_identify(bool (*read)(void *context, const char *symbol, uint32_t *value), void *context,
                 struct v8_layout *layout)
{
    uint32_t pointer_size, major, minor, found = 0;
    if (!read(context, "v8dbg_TaggedSize", &pointer_size) || pointer_size != 8 ||
        !read(context, "_ZN2v88internal7Version6major_E", &major) ||
        !read(context, "_ZN2v88internal7Version6minor_E", &minor))
        return false;
    *layout = (struct v8_layout){100 * major + minor};
    char symbol[96] = "v8dbg_";
    size_t fact = 0, length = sizeof "v8dbg_" - 1;
    for (const char *at = symbols; *at; at++) {
        if (*at > ' ') {
            symbol[length++] = *at;
            continue;
        }
        symbol[length] = '\0';
        length = sizeof "v8dbg_" - 1;
        found |= (uint32_t)read(context, symbol, &layout->facts[fact]) << fact;
        fact += *at == '\n';
    }
    uint32_t needed = (1u << V8_TYPE_WASM_INSTANCE) - 1;
    return (found & needed) == needed && layout->version >= OLDEST_VERSION &&
           layout->version <= NEWEST_VERSION;
}
