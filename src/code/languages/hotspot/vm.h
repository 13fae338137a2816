/* Reads a HotSpot process by the tables in which it describes its own structures. */
#pragma once

#include "code/languages/remote.h"
#include "code/unwind/address_space.h"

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
    VM_CLASS_NAME,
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
    VM_CLASS_POOL,
    VM_CLASS_FIELDS,
    VM_CLASS_FIELD_COUNT,
    VM_CLASS_FIELD_STREAM,
    VM_REFERENCE_BASE,
    VM_REFERENCE_SHIFT,
    VM_FACT_COUNT,
    VM_FIRST_OPTIONAL = VM_COMPILED_POSITIONS_END,
};

struct vm {
    struct remote memory;
    bool has_failed; /* set by any read that does; what it gives is then 0 */
    uint32_t version;
    struct {
        uint64_t value;
        uint8_t size; /* of the member; 0 if the machine has no such thing */
    } facts[VM_FACT_COUNT];
};

enum vm_state {
    VM_UNREAD, /* it may not have started yet, or be gone, or forbid reading */
    VM_KNOWN,
    VM_UNKNOWN_VERSION,
};

enum vm_state vm_learn(struct vm *vm, const struct code_mapping *library);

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

/* These are newly allocated, and empty on failure. */
char *vm_text(struct vm *vm, uint64_t address);
char *vm_symbol(struct vm *vm, uint64_t symbol);
char *vm_pool_symbol(struct vm *vm, uint64_t pool, uint32_t index);

/* False also if there is no such flag. */
bool vm_flag_is_set(struct vm *vm, const char *name);

/* Take a number of variable length from *at, and move past it. */
uint32_t vm_take_unsigned(struct vm *vm, uint64_t *at);
int32_t vm_take_signed(struct vm *vm, uint64_t *at);
