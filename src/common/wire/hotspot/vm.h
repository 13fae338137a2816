/*
 * Reads a HotSpot process by the tables in which it describes its own structures. This folder is
 * built into the recorder, and into the runtime, where a signal handler uses it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each is a member's offset, a static member's address, or a type's size. */
enum vm_fact {
    VM_MAJOR_VERSION,
    VM_CODE_HEAPS,
    VM_CODE_LOW,
    VM_CODE_HIGH,
    VM_LIST_LENGTH,
    VM_LIST_ITEMS,
    VM_HEAP_MEMORY,
    VM_HEAP_SEGMENT_MAP,
    VM_HEAP_SEGMENT_BITS,
    VM_SPACE_LOW,
    VM_SPACE_HIGH,
    VM_BLOCK_SIZE,
    VM_BLOCK_IS_USED,
    VM_INTERPRETER_CODE,
    VM_QUEUE_START,
    VM_QUEUE_SIZE,
    VM_CALL_STUB_RETURN,
    VM_BLOB_NAME,
    VM_BLOB_SIZE,
    VM_BLOB_FRAME_WORDS,
    VM_BLOB_FRAME_COMPLETE,
    VM_BLOB_DATA,
    VM_COMPILED_METHOD,
    VM_COMPILED_ID,
    VM_COMPILED_STUBS,
    VM_COMPILED_ORIGINAL_PC,
    VM_COMPILED_POSITIONS,
    VM_POSITION_SIZE,
    VM_POSITION_OFFSET,
    VM_POSITION_SCOPE,
    VM_METHOD_BODY,
    VM_BODY_SIZE,
    VM_BODY_POOL,
    VM_BODY_FLAGS,
    VM_BODY_CODE_SIZE,
    VM_BODY_NAME,
    VM_POOL_SIZE,
    VM_POOL_CLASS,
    VM_POOL_SOURCE,
    VM_POOL_LENGTH,
    VM_POOL_TAGS,
    VM_CLASS_NAME,
    VM_CLASS_LOADER,
    VM_CLASS_ACCESS,
    VM_CLASS_TABLE_LENGTH,
    VM_NEWEST_LOADER,
    VM_LOADER_NEWEST_CLASS,
    VM_JAVA_HEAP,
    VM_COLLECTIONS,
    VM_SYMBOL_LENGTH,
    VM_SYMBOL_TEXT,
    VM_FLAG_SIZE,
    VM_FLAG_LIST,
    VM_FLAG_COUNT,
    VM_FLAG_NAME,
    VM_FLAG_VALUE,
    /* Up to 22, these are addresses; from 23 on, offsets. */
    VM_BLOB_CODE,
    VM_COMPILED_ENTRY,
    VM_COMPILED_DEOPTIMIZER,
    VM_COMPILED_SCOPES,
    /* From here on, a machine may lack them. */
    VM_COMPILED_POSITIONS_END,
    VM_COMPILED_CONSTANT_DATA,
    VM_COMPILED_METADATA,
    VM_BLOB_CHANGING_DATA,
    VM_BLOB_RELOCATION_SIZE,
    VM_THREADS,
    VM_THREADS_LENGTH,
    VM_THREADS_ITEMS,
    VM_THREAD_OBJECT,
    VM_THREAD_STACK_END,
    VM_THREAD_STACK_SIZE,
    VM_THREAD_CLASS,
    VM_STRING_CLASS,
    VM_CLASS_STATE,
    VM_CLASS_SHAPE,
    VM_CLASS_POOL,
    VM_CLASS_FIELDS,
    VM_CLASS_FIELD_COUNT,
    VM_CLASS_FIELD_STREAM,
    VM_REFERENCE_BASE,
    VM_REFERENCE_SHIFT,
    VM_FACT_COUNT,
    VM_FIRST_OPTIONAL = VM_COMPILED_POSITIONS_END,
};

struct vm_fact_value {
    uint64_t value;
    uint8_t size; /* of the member; 0 if the machine has no such thing */
};

struct vm {
    /* Reads all the bytes, or returns false. */
    bool (*read)(void *context, void *to, uint64_t address, size_t size);
    void *context;
    struct vm_fact_value *facts; /* VM_FACT_COUNT of them, which start as zeros */
    uint32_t version;
    bool has_failed; /* set by any read that does; what it gives is then 0 */
};

/* Where the items of the machine's own arrays of bytes and of shorts start. */
#define VM_ARRAY_ITEMS 4

enum vm_state {
    VM_UNREAD, /* it may not have started yet, or be gone, or forbid reading */
    VM_KNOWN,
    VM_UNKNOWN_VERSION,
};

/* `find` gives the address of a symbol that the library exports, or 0. */
enum vm_state vm_learn(struct vm *vm, uint64_t (*find)(void *library, const char *name),
                       void *library);

uint64_t vm_read(struct vm *vm, uint64_t address, size_t size);
/* A member of the structure at `base`, or with 0 a static one. It is not sign-extended. */
uint64_t vm_get(struct vm *vm, uint64_t base, enum vm_fact member);

static inline uint64_t vm_fact(const struct vm *vm, enum vm_fact fact)
{
    return vm->facts[fact].value;
}

static inline bool vm_has(const struct vm *vm, enum vm_fact fact)
{
    return vm->facts[fact].size;
}

/* A symbol is a text that the machine keeps only once. */
uint64_t vm_pool_symbol(struct vm *vm, uint64_t pool, uint32_t index);
bool vm_symbol_starts_with(struct vm *vm, uint64_t symbol, const char *text);
bool vm_symbol_is(struct vm *vm, uint64_t symbol, const char *text);

/* The address of its value; 0 if there is no such flag. */
uint64_t vm_find_flag(struct vm *vm, const char *name);
bool vm_flag_is_set(struct vm *vm, const char *name);

/* Take a number of variable length from *at, and move past it. */
uint32_t vm_take_unsigned(struct vm *vm, uint64_t *at);
int32_t vm_take_signed(struct vm *vm, uint64_t *at);
