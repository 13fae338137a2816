/* One process's code mappings: those of now, and the latest of those that have ended. */
#pragma once

#include "code/binary/binary.h"
#include "code/binary/store.h"

struct code_mapping {
    struct address_range range;
    uint64_t bias;         /* a process address less this is the binary's own */
    struct binary *binary; /* NULL for code made at run time */
};

struct address_space *address_space_create(struct binary_store *binaries, int32_t pid);
struct address_space *address_space_fork(const struct address_space *parent, int32_t pid);
void address_space_destroy(struct address_space *space, uint64_t time);

void address_space_map(struct address_space *space, uint64_t time,
                       const struct event_mapping *mapping);
void address_space_unmap(struct address_space *space, uint64_t time, struct address_range range);

/* No other space, and no earlier state of this one, has had the same. */
uint64_t address_space_version(const struct address_space *space);
bool address_space_has_lost_code_since(const struct address_space *space, uint64_t time);

/* What was mapped at `address` at `time`, if that is known. */
bool address_space_find(const struct address_space *space, uint64_t address, uint64_t time,
                        struct code_mapping *mapping);
/* The place of an address, of code or data, in a binary that is mapped now. Or else all zero. */
struct frame address_space_locate(const struct address_space *space, uint64_t address);
uint32_t address_space_jit_module(struct address_space *space);
/* As jit_file_entry(), in the process's perf map. */
const struct jit_entry *address_space_find_jit(struct address_space *space, uint64_t address,
                                               uint64_t time);
/* Makes a frame of that module say which code it meant at `time`. Returns its name, or NULL. */
const char *address_space_date_jit(struct address_space *space, uint64_t time, struct frame *frame);
