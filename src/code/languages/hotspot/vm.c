#include "code/languages/hotspot/vm.h"

#include <string.h>

#include "code/binary/exports.h"

#define OLDEST_VERSION 17
#define NEWEST_VERSION 25
/* From here on, numbers of variable length hold no zero byte. */
#define FIRST_WITHOUT_ZEROS 20

#define MOST_ROWS 8192
#define LONGEST_TEXT 127

/* Under either name. */
static const char *const fact_names[VM_FACT_COUNT][2] = {
    [VM_MAJOR_VERSION] = {"Abstract_VM_Version::_vm_major_version"},
    [VM_CODE_HEAPS] = {"CodeCache::_heaps"},
    [VM_CODE_LOW] = {"CodeCache::_low_bound"},
    [VM_CODE_HIGH] = {"CodeCache::_high_bound"},
    [VM_LIST_LENGTH] = {"GrowableArrayBase::_len"},
    [VM_LIST_ITEMS] = {"GrowableArray<int>::_data"},
    [VM_HEAP_MEMORY] = {"CodeHeap::_memory"},
    [VM_HEAP_SEGMENT_MAP] = {"CodeHeap::_segmap"},
    [VM_HEAP_SEGMENT_BITS] = {"CodeHeap::_log2_segment_size"},
    [VM_SPACE_LOW] = {"VirtualSpace::_low"},
    [VM_SPACE_HIGH] = {"VirtualSpace::_high"},
    [VM_BLOCK_SIZE] = {"HeapBlock"},
    [VM_BLOCK_IS_USED] = {"HeapBlock::Header::_used"},
    [VM_INTERPRETER_CODE] = {"AbstractInterpreter::_code"},
    [VM_QUEUE_START] = {"StubQueue::_stub_buffer"},
    [VM_QUEUE_SIZE] = {"StubQueue::_buffer_limit"},
    [VM_CALL_STUB_RETURN] = {"StubRoutines::_call_stub_return_address"},
    [VM_BLOB_NAME] = {"CodeBlob::_name"},
    [VM_BLOB_SIZE] = {"CodeBlob::_size"},
    [VM_BLOB_FRAME_WORDS] = {"CodeBlob::_frame_size"},
    [VM_BLOB_FRAME_COMPLETE] = {"CodeBlob::_frame_complete_offset"},
    [VM_BLOB_DATA] = {"CodeBlob::_data_offset"},
    [VM_COMPILED_METHOD] = {"nmethod::_method", "CompiledMethod::_method"},
    [VM_COMPILED_ID] = {"nmethod::_compile_id"},
    [VM_COMPILED_STUBS] = {"nmethod::_stub_offset"},
    [VM_COMPILED_ORIGINAL_PC] = {"nmethod::_orig_pc_offset"},
    [VM_COMPILED_POSITIONS] = {"nmethod::_scopes_pcs_offset"},
    [VM_POSITION_SIZE] = {"PcDesc"},
    [VM_POSITION_OFFSET] = {"PcDesc::_pc_offset"},
    [VM_POSITION_SCOPE] = {"PcDesc::_scope_decode_offset"},
    [VM_METHOD_BODY] = {"Method::_constMethod"},
    [VM_BODY_SIZE] = {"ConstMethod"},
    [VM_BODY_POOL] = {"ConstMethod::_constants"},
    [VM_BODY_FLAGS] = {"ConstMethod::_flags", "ConstMethod::_flags._flags"},
    [VM_BODY_CODE_SIZE] = {"ConstMethod::_code_size"},
    [VM_BODY_NAME] = {"ConstMethod::_name_index"},
    [VM_POOL_SIZE] = {"ConstantPool"},
    [VM_POOL_CLASS] = {"ConstantPool::_pool_holder"},
    [VM_POOL_SOURCE] = {"ConstantPool::_source_file_name_index"},
    [VM_CLASS_NAME] = {"Klass::_name"},
    [VM_SYMBOL_LENGTH] = {"Symbol::_length"},
    [VM_SYMBOL_TEXT] = {"Symbol::_body"},
    [VM_FLAG_SIZE] = {"JVMFlag"},
    [VM_FLAG_LIST] = {"JVMFlag::flags"},
    [VM_FLAG_COUNT] = {"JVMFlag::numFlags"},
    [VM_FLAG_NAME] = {"JVMFlag::_name"},
    [VM_FLAG_VALUE] = {"JVMFlag::_addr"},
    [VM_BLOB_CODE] = {"CodeBlob::_code_begin", "CodeBlob::_code_offset"},
    [VM_COMPILED_ENTRY] = {"nmethod::_verified_entry_point", "nmethod::_verified_entry_offset"},
    [VM_COMPILED_DEOPTIMIZER] = {"CompiledMethod::_deopt_handler_begin",
                                 "nmethod::_deopt_handler_offset"},
    [VM_COMPILED_SCOPES] = {"CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset"},
    [VM_COMPILED_POSITIONS_END] = {"nmethod::_dependencies_offset"},
    [VM_COMPILED_CONSTANT_DATA] = {"nmethod::_immutable_data"},
    [VM_COMPILED_METADATA] = {"nmethod::_metadata_offset"},
    [VM_BLOB_CHANGING_DATA] = {"CodeBlob::_mutable_data"},
    [VM_BLOB_RELOCATION_SIZE] = {"CodeBlob::_relocation_size"},
    [VM_THREADS] = {"ThreadsSMRSupport::_java_thread_list"},
    [VM_THREADS_LENGTH] = {"ThreadsList::_length"},
    [VM_THREADS_ITEMS] = {"ThreadsList::_threads"},
    [VM_THREAD_OBJECT] = {"JavaThread::_threadObj"},
    [VM_THREAD_STACK_END] = {"JavaThread::_stack_base"},
    [VM_THREAD_STACK_SIZE] = {"JavaThread::_stack_size"},
    [VM_THREAD_CLASS] = {"vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]"},
    [VM_STRING_CLASS] = {"vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]"},
    [VM_CLASS_POOL] = {"InstanceKlass::_constants"},
    [VM_CLASS_FIELDS] = {"InstanceKlass::_fields"},
    [VM_CLASS_FIELD_COUNT] = {"InstanceKlass::_java_fields_count"},
    [VM_CLASS_FIELD_STREAM] = {"InstanceKlass::_fieldinfo_stream"},
    [VM_REFERENCE_BASE] = {"CompressedOops::_base", "CompressedOops::_narrow_oop._base"},
    [VM_REFERENCE_SHIFT] = {"CompressedOops::_shift", "CompressedOops::_narrow_oop._shift"},
};

uint64_t vm_read(struct vm *vm, uint64_t address, size_t size)
{
    uint64_t value = 0;
    vm->has_failed = vm->has_failed || !remote_read(&vm->memory, &value, address, size);
    return vm->has_failed ? 0 : value;
}

uint64_t vm_get(struct vm *vm, uint64_t base, enum vm_fact member)
{
    vm->has_failed |= !vm_has(vm, member);
    return vm_read(vm, base + vm_fact(vm, member), vm->facts[member].size);
}

char *vm_text(struct vm *vm, uint64_t address)
{
    char text[LONGEST_TEXT + 1] = "";
    for (size_t i = 0; address && i < LONGEST_TEXT && (i == 0 || text[i - 1]); i++)
        text[i] = (char)vm_read(vm, address + i, 1);
    return g_strdup(text);
}

char *vm_symbol(struct vm *vm, uint64_t symbol)
{
    size_t length = vm_get(vm, symbol, VM_SYMBOL_LENGTH);
    char *text = g_malloc0(length + 1);
    vm->has_failed |=
        !remote_read(&vm->memory, text, symbol + vm_fact(vm, VM_SYMBOL_TEXT), length) ||
        strlen(text) != length;
    return text;
}

char *vm_pool_symbol(struct vm *vm, uint64_t pool, uint32_t index)
{
    return vm_symbol(vm, vm_read(vm, pool + vm_fact(vm, VM_POOL_SIZE) + UINT64_C(8) * index, 8));
}

uint32_t vm_take_unsigned(struct vm *vm, uint64_t *at)
{
    uint32_t sum = 0, excluded = vm->version >= FIRST_WITHOUT_ZEROS, byte = UINT8_MAX;
    for (int shift = 0; byte >= 192 && shift <= 24; shift += 6) {
        byte = vm_read(vm, (*at)++, 1);
        sum += (byte - excluded) << shift;
    }
    return sum;
}

int32_t vm_take_signed(struct vm *vm, uint64_t *at)
{
    uint32_t folded = vm_take_unsigned(vm, at);
    return (int32_t)((folded >> 1) ^ -(folded & 1));
}

bool vm_flag_is_set(struct vm *vm, const char *name)
{
    uint64_t flag = vm_get(vm, 0, VM_FLAG_LIST), count = vm_get(vm, 0, VM_FLAG_COUNT);
    for (uint64_t i = 0; i < MIN(count, MOST_ROWS); i++, flag += vm_fact(vm, VM_FLAG_SIZE)) {
        g_autofree char *found = vm_text(vm, vm_get(vm, flag, VM_FLAG_NAME));
        if (g_str_equal(found, name))
            return vm_read(vm, vm_get(vm, flag, VM_FLAG_VALUE), 1);
    }
    return false;
}

static uint64_t exported(struct vm *vm, const struct code_mapping *library, const char *name)
{
    g_autofree char *symbol = g_strconcat("gHotSpotVM", name, NULL);
    return vm_read(vm, binary_find_export(library->binary, symbol) + library->bias, 8);
}

/* Members change their widths between releases. */
static uint8_t size_of_type(const char *type)
{
    static const char *const by_size[][6] = {
        [1] = {"bool", "u1"},
        [2] = {"u2", "int16_t", "uint16_t"},
        [4] = {"int", "u4", "uint", "const uint", "uint32_t"},
    };
    for (size_t size = 1; size < G_N_ELEMENTS(by_size); size++) {
        if (g_strv_contains(by_size[size], type))
            return size;
    }
    return 8;
}

static void note_fact(struct vm *vm, const char *name, uint64_t value, uint8_t size)
{
    for (int fact = 0; fact < VM_FACT_COUNT; fact++) {
        if (g_str_equal(fact_names[fact][0], name) || g_strcmp0(fact_names[fact][1], name) == 0) {
            vm->facts[fact].value = value;
            vm->facts[fact].size = size;
        }
    }
}

static void read_members(struct vm *vm, const struct code_mapping *library)
{
    uint64_t row = exported(vm, library, "Structs");
    uint64_t stride = exported(vm, library, "StructEntryArrayStride");
    uint64_t owner_at = exported(vm, library, "StructEntryTypeNameOffset");
    uint64_t member_at = exported(vm, library, "StructEntryFieldNameOffset");
    uint64_t type_at = exported(vm, library, "StructEntryTypeStringOffset");
    uint64_t is_static_at = exported(vm, library, "StructEntryIsStaticOffset");
    uint64_t offset_at = exported(vm, library, "StructEntryOffsetOffset");
    uint64_t address_at = exported(vm, library, "StructEntryAddressOffset");
    for (int i = 0; i < MOST_ROWS && vm_read(vm, row + owner_at, 8); i++, row += stride) {
        g_autofree char *owner = vm_text(vm, vm_read(vm, row + owner_at, 8));
        g_autofree char *member = vm_text(vm, vm_read(vm, row + member_at, 8));
        g_autofree char *type = vm_text(vm, vm_read(vm, row + type_at, 8));
        g_autofree char *name = g_strconcat(owner, "::", member, NULL);
        uint64_t value_at = vm_read(vm, row + is_static_at, 4) ? address_at : offset_at;
        note_fact(vm, name, vm_read(vm, row + value_at, 8), size_of_type(type));
    }
}

static void read_types(struct vm *vm, const struct code_mapping *library)
{
    uint64_t row = exported(vm, library, "Types");
    uint64_t stride = exported(vm, library, "TypeEntryArrayStride");
    uint64_t name_at = exported(vm, library, "TypeEntryTypeNameOffset");
    uint64_t size_at = exported(vm, library, "TypeEntrySizeOffset");
    for (int i = 0; i < MOST_ROWS && vm_read(vm, row + name_at, 8); i++, row += stride) {
        g_autofree char *name = vm_text(vm, vm_read(vm, row + name_at, 8));
        note_fact(vm, name, vm_read(vm, row + size_at, 8), 8);
    }
}

enum vm_state vm_learn(struct vm *vm, const struct code_mapping *library)
{
    /* Its constructors fill in the tables, and this after them. */
    if (!exported(vm, library, "TypeEntryArrayStride"))
        return VM_UNREAD;
    read_members(vm, library);
    read_types(vm, library);
    if (vm->has_failed)
        return VM_UNREAD;
    for (int fact = 0; fact < VM_FIRST_OPTIONAL; fact++) {
        if (!vm_has(vm, fact))
            return VM_UNKNOWN_VERSION;
    }
    vm->version = vm_get(vm, 0, VM_MAJOR_VERSION);
    if (vm->has_failed)
        return VM_UNREAD;
    return vm->version >= OLDEST_VERSION && vm->version <= NEWEST_VERSION ? VM_KNOWN
                                                                          : VM_UNKNOWN_VERSION;
}
