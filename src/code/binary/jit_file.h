/*
 * A perf map or a jitdump, read as it grows, since a compiler may put other code where code was.
 * The top bits of a frame's address, its mark, say which is meant: for a map they are a hash of the
 * name that held then, or 0 if that is not known; for a dump, which has times, they are the time.
 */
#pragma once

#include "code/binary/jit_table.h"
#include "common/events/stack.h"

#define JIT_ADDRESS_BITS 48

static inline uint64_t jit_unmarked(uint64_t address)
{
    return address & ((UINT64_C(1) << JIT_ADDRESS_BITS) - 1);
}

/* Runtimes map their dump as code, so that profilers learn of it. */
bool is_jitdump(const char *path);

/* `identity` must outlive it. With `pid` 0, the path is the caller's own. */
struct jit_file *jit_file_open(const struct module_identity *identity, int32_t pid);
void jit_file_close(struct jit_file *file);
/* When the process has ended: reads the rest, and lets go of its directory. */
void jit_file_finish(struct jit_file *file);

/* The code that a map surely had there at `time`, or NULL. It lasts until a call with a later time.
 */
const struct jit_entry *jit_file_entry(struct jit_file *file, uint64_t address, uint64_t time);

/*
 * The marked address for code that ran at `time`. Sets *name if a map leaves no doubt of it, and
 * otherwise to NULL. The name lasts until a call with a later time.
 */
uint64_t jit_file_mark(struct jit_file *file, uint64_t address, uint64_t time, const char **name);

enum jit_file_state {
    JIT_FILE_MISSING,
    JIT_FILE_STALE, /* an earlier owner of the pid left it */
    JIT_FILE_READ,
    JIT_FILE_TOO_LARGE,
};

/* Reads what is new. */
enum jit_file_state jit_file_update(struct jit_file *file);
/* Fills `entries` with those that a marked address may mean. */
void jit_file_find(struct jit_file *file, uint64_t marked, GPtrArray *entries);
