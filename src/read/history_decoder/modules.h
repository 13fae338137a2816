/* The distinct addresses of a history, each named once. */
#pragma once

#include "code/symbols/symbolizer.h"
#include "read/history_decoder/past.h"

/* The profile's frames for one address: the real function, then the calls inlined in it. */
struct frame_span {
    uint32_t first, count; /* in past_modules.frames */
};

struct past_modules {
    GHashTable *by_identity;
    GPtrArray *list;
    GArray *frames; /* indexes into the profile's frames */
    Keeper *keeper;
};

struct past_modules modules_create(Keeper *keeper);

struct past_module *modules_find(struct past_modules *modules,
                                 const struct module_identity *identity);
void past_module_want(struct past_module *module, uint64_t address);
bool past_module_is_kernel(const struct past_module *module);

/* Adds a frame to the profile for every address that is wanted. */
void modules_symbolize(struct past_modules *modules, struct past *past);

struct frame_span past_module_frames(const struct past_module *module, uint64_t address);

/* Adds to `frames` the profile's for a symbol. All but its names, lines and symbol are `like`'s. */
void add_symbol_frames(struct profile *profile, const struct symbol *symbol, uint32_t library,
                       struct profile_frame like, GArray *frames);
