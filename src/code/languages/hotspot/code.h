/* The code that HotSpot has made: what lies at an address, and which calls it stands for. */
#pragma once

#include "code/languages/hotspot/methods.h"

struct blob {
    struct address_range range;
    char *name;
    uint64_t code;
    uint64_t entry;          /* where its prologue starts */
    uint64_t frame_complete; /* where that ends; 0 if it is not said */
    uint32_t frame_size;     /* in bytes, the return address included; 0 if it is not said */

    /* Of a compiled method; otherwise `method` is 0. */
    uint64_t method;
    uint64_t stubs;       /* from here on, its code has no frame */
    uint64_t deoptimizer; /* a frame that returns to it keeps the true address so far above sp */
    uint32_t original_pc_offset;
    struct address_range positions;
    uint64_t scopes, metadata;

    uint64_t identity;
    struct lifetime lifetime;
    GHashTable *sites;
};

/* A pc in a compiled method. */
struct site {
    bool follows_call;
    bool is_provisional; /* some of its methods could not be proven for the stack */
    uint32_t depth;
    struct frame frames[]; /* the innermost of the inlined calls first */
};

struct code_cache {
    struct vm *vm;
    struct methods methods;
    struct address_range range, interpreter;
    uint64_t call_stub_return; /* where Java code returns to when native code has called it */
    uint64_t surveyed_at;      /* when those three were read */
    uint64_t return_barrier;   /* what stands for a frozen caller; 0 until it has been met */
    GTree *blobs;
};

void code_cache_init(struct code_cache *cache, struct vm *vm, struct script_commons *commons);
void code_cache_deinit(struct code_cache *cache);

/* Before each stack. Blobs last until the next call. */
void code_cache_begin(struct code_cache *cache, uint64_t stack_time);

/* NULL if there is none. Only its lifetime tells whether it is the one that the stack had. */
struct blob *code_cache_find(struct code_cache *cache, uint64_t address);

/* Its depth is 0 if the method cannot be read. */
const struct site *code_cache_site(struct code_cache *cache, struct blob *blob, uint64_t pc,
                                   bool is_return_address);

/* Whether a call can return to this address. */
bool code_cache_follows_call(struct code_cache *cache, uint64_t address);
