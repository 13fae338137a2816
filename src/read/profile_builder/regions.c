#include "read/profile_builder/regions.h"

#include <string.h>

#include "read/profile/allocations.h"

/* The first that fits a function in the library that made the mapping, or else that library. */
static const struct {
    const char *name, *library, *functions[5];
} owners[] = {
    {FRAME_JAVA_HEAP, "libjvm.so", {"*::reserve_heap(*", "?VirtualMemory*"}},
    {"[Java metaspace]", "libjvm.so", {"Metaspace*", "metaspace::*"}},
    {"[Java code cache]", "libjvm.so", {"CodeCache::*"}},
    {"[JVM's own tables]", "libjvm.so", {"*"}},
    {"[WebAssembly memory]", "*", {"v8::internal::BackingStore::AllocateWasmMemory*"}},
    {FRAME_V8_HEAP, "*", {"v8::base::*"}},
    {"[jemalloc heap]", "*", {"je_*", "_rjem_*", "duckdb_je_*"}},
    {"[mimalloc heap]", "*", {"mi_*", "_mi_*"}},
    {"[tcmalloc heap]", "*", {"tcmalloc::*", "TCMalloc_*"}},
    {"[Ruby heap]", "*ruby*", {"heap_page_*", "newobj_*", "rb_*newobj*"}},
    {"[PHP heap]", "*php*", {"zend_mm_*", "_emalloc*", "_erealloc*", "start_memory_manager"}},
    {"[Boehm GC heap]", "*", {"GC_*"}},
    {"[.NET heap]", "libcoreclr.so", {"*"}},
};

static bool passes_through(const struct profile *profile, uint32_t stack, const char *pattern)
{
    uint32_t library = profile_leaf_function(profile, stack)->library;
    for (; stack != PROFILE_NONE && profile_leaf_function(profile, stack)->library == library;
         stack = profile_stack_at(profile, stack)->parent) {
        if (g_pattern_match_simple(pattern, profile_leaf_function(profile, stack)->name))
            return true;
    }
    return false;
}

static const char *known_owner(const struct profile *profile, uint32_t stack, const char *library)
{
    for (size_t i = 0; library && i < G_N_ELEMENTS(owners); i++) {
        for (const char *const *pattern = owners[i].functions; *pattern; pattern++) {
            if (g_pattern_match_simple(owners[i].library, library) &&
                passes_through(profile, stack, *pattern))
                return owners[i].name;
        }
    }
    return NULL;
}

uint32_t region_stack(struct profile *profile, uint32_t stack, bool is_region)
{
    const char *library =
        profile_library_name(profile, profile_leaf_frame(profile, stack)->function);
    const char *owner = known_owner(profile, stack, library);
    if (!owner && !is_region)
        return PROFILE_NONE;
    g_autofree char *other = g_strdup_printf("[heap of %s]", library ?: "unknown code");
    return profile_add_stack(profile, PROFILE_NONE,
                             profile_add_named_frame(profile, owner ?: other, CATEGORY_OTHER));
}
