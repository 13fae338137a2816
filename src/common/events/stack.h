/* A call stack, before unwinding (a snapshot) and after it (frames). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/events/script.h"
#include "common/wire/notes_kind.h"

enum architecture {
    ARCHITECTURE_X86_64,
    ARCHITECTURE_AARCH64,
    ARCHITECTURE_OTHER, /* a 32-bit program, say: only its pc is used */
};

#if defined(__x86_64__)
#define ARCHITECTURE_NATIVE ARCHITECTURE_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE_NATIVE ARCHITECTURE_AARCH64
#else
#error "Setae runs on x86-64 and aarch64"
#endif

#define SNAPSHOT_REGISTER_COUNT 32

/* Registers and stack bytes. The pointers are borrowed, and the bytes never reach the disk. */
struct snapshot {
    uint64_t time; /* when it was taken, which may be long before the event that carries it */
    enum architecture architecture;
    uint64_t pc; /* 0 if the thread had no user-mode state */
    uint64_t sp;
    uint64_t registers[SNAPSHOT_REGISTER_COUNT]; /* by DWARF number; sp need not be among them */
    uint32_t known_registers;                    /* bit n: registers[n] is valid */
    bool pc_follows_call; /* pc is just past a call or system call instruction */
    bool in_kernel;
    bool starts_in_library; /* its leaf is the call of libsetae that took it, and is left out */
    uint64_t callee;        /* if a hook took it, the function that the hook had called */
    uint64_t bytes_address; /* of bytes[0]: sp, or below it if the red zone was copied */
    const uint8_t *bytes;
    size_t size;
    const uint64_t *kernel_frames; /* leaf first */
    size_t kernel_frame_count;
    /* What an interpreter kept outside the stack at that moment, in its language's own form. */
    const uint8_t *script_notes;
    size_t script_notes_size;
    enum notes_kind script_notes_kind;
    uint64_t awaited;          /* the address of the futex or lock that it waits at; 0 if unknown */
    struct early_stack *early; /* NULL unless a worker has unwound it before its turn */
};

/* False if the word lies outside the copied bytes. */
static inline bool snapshot_read(const struct snapshot *snapshot, uint64_t address, uint64_t *value)
{
    if (snapshot->size < 8 || address - snapshot->bytes_address > snapshot->size - 8)
        return false;
    memcpy(value, snapshot->bytes + (address - snapshot->bytes_address), 8);
    return true;
}

/* Unwinds a snapshot of the process on any thread, while no stage runs. NULL if it has to wait. */
struct early_unwinder {
    struct early_stack *(*unwind)(void *context, int32_t pid, const struct snapshot *snapshot);
    void *context;
};

/* Takes the script notes of a sleeping thread from outside. They last until the next call. */
struct note_taker {
    void (*take)(void *context, int32_t pid, int32_t tid, struct snapshot *snapshot);
    void *context;
};

/* Module numbers start at 1 and are never reused in a recording. */
#define MODULE_NONE 0u                 /* code outside any known mapping; the address is absolute */
#define MODULE_LABEL UINT32_MAX        /* a label; the address is an offset into the stack's text */
#define MODULE_SCRIPT (UINT32_MAX - 1) /* the address is that of a struct script_function */

/* The values are stored in journals. */
enum module_kind {
    MODULE_FILE,
    MODULE_VDSO,
    MODULE_KERNEL, /* addresses are absolute; build_id is the boot id */
    MODULE_JIT,    /* addresses are absolute, and marked; path is a perf map or a jitdump */
};

/* What finds a module again, in another process and on another day. */
struct module_identity {
    enum module_kind kind;
    const char *path;
    const char *build_id; /* lower-case hex; "" if it has none */
    uint64_t stamp;       /* tells apart versions of a file without a build id; dates a JIT's */
};

/*
 * In a file, the address counts from the first loadable segment. It lies within the instruction:
 * a caller's is its return address less one.
 */
struct frame {
    uint64_t address;
    uint32_t module;
    uint32_t line; /* with MODULE_SCRIPT; 0 if unknown */
};

static inline struct frame frame_of_script(struct script_function *function, uint32_t line)
{
    return (struct frame){(uintptr_t)function, MODULE_SCRIPT, line};
}

/* NULL for any other kind of frame. */
static inline struct script_function *frame_script_function(const struct frame *frame)
{
    return frame->module == MODULE_SCRIPT ? (struct script_function *)frame->address : NULL;
}

/* For labels, this compares only their places in the text of their stacks. */
static inline bool frame_equal(const struct frame *a, const struct frame *b)
{
    return a->address == b->address && a->module == b->module && a->line == b->line;
}

/*
 * In a stack's text, a label is this, and then its name, category and colour, each ending in NUL.
 * It may lie at any offset.
 */
struct __attribute__((packed, may_alias)) label_text {
    struct frame site; /* where the label was made, which places it among inlined calls */
    char strings[];
};

/* Immutable once built, and shared by reference count. */
struct stack {
    uint32_t references;
    uint32_t depth;
    bool truncated; /* it does not reach the thread's root */
    bool in_kernel;
    bool has_scripts;
    bool in_waiting_hook;  /* so the thread reports such calls itself */
    bool in_sampler;       /* it is of the timer engine's handler, on a signal stack */
    char *text;            /* a label_text for each label */
    struct frame frames[]; /* root first */
};

/* The caller fills in the frames and the text. */
struct stack *stack_create(uint32_t depth, size_t text_size);
/* Into room that stack_create() has made. The stack keeps a reference to a script function. */
void stack_push(struct stack *stack, struct frame frame);
/* By content, for hash tables. */
unsigned stack_hash(const void *stack);
int stack_equal(const void *left, const void *right);
/* How many frames from the root are equal. */
uint32_t stack_shared_depth(const struct stack *a, const struct stack *b);
/* Both accept NULL. */
struct stack *stack_ref(struct stack *stack);
void stack_unref(struct stack *stack);

/* It holds only if the process's code is the same when the snapshot's turn comes. */
struct early_stack {
    struct stack *stack; /* NULL once it has been taken */
    uint64_t code_version;
    size_t frame_count; /* 0 unless the unwinder needs to see its own frames again */
    uint64_t frames[];
};

/* Accepts NULL. */
void early_stack_destroy(struct early_stack *early);
