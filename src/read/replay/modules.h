/* The distinct addresses of a history, each named once. */
#pragma once

#include "read/replay/state.h"

/* The profile's frames for one address: the real function, then the calls inlined in it. */
struct frame_span {
    uint32_t first, count; /* in replay_modules.frames */
};

struct replay_modules {
    GHashTable *by_identity;
    GPtrArray *list;
    GArray *frames; /* indexes into the profile's frames */
};

void modules_init(struct replay_modules *modules);
void modules_deinit(struct replay_modules *modules);

struct past_module *modules_find(struct replay_modules *modules,
                                 const struct module_identity *identity);
void past_module_want(struct past_module *module, uint64_t address);
bool past_module_is_kernel(const struct past_module *module);

/* Adds a frame to the profile for every address that is wanted. */
void modules_symbolize(struct replay_modules *modules, struct replay *replay);

struct frame_span past_module_frames(const struct past_module *module, uint64_t address);
