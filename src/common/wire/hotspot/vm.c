#include "common/wire/hotspot/vm.h"

#define OLDEST_VERSION 17
#define NEWEST_VERSION 25
/* From here on, numbers of variable length hold no zero byte. */
#define FIRST_WITHOUT_ZEROS 20

#define MOST_ROWS 8192
#define LONGEST_TEXT 127

/* Under either name. It has no pointers, which every process would have to relocate. */
static const char fact_names[VM_FACT_COUNT][2][72] = {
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
    [VM_POOL_LENGTH] = {"ConstantPool::_length"},
    [VM_POOL_TAGS] = {"ConstantPool::_tags"},
    [VM_CLASS_NAME] = {"Klass::_name"},
    [VM_CLASS_LOADER] = {"Klass::_class_loader_data"},
    [VM_CLASS_ACCESS] = {"Klass::_access_flags"},
    [VM_CLASS_TABLE_LENGTH] = {"Klass::_vtable_len"},
    [VM_NEWEST_LOADER] = {"ClassLoaderDataGraph::_head"},
    [VM_LOADER_NEWEST_CLASS] = {"ClassLoaderData::_klasses"},
    [VM_JAVA_HEAP] = {"Universe::_collectedHeap"},
    [VM_COLLECTIONS] = {"CollectedHeap::_total_collections"},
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
    [VM_CLASS_STATE] = {"InstanceKlass::_init_state"},
    [VM_CLASS_SHAPE] = {"Klass::_layout_helper"},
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
    vm->has_failed = vm->has_failed || !vm->read(vm->context, &value, address, size);
    return vm->has_failed ? 0 : value;
}

uint64_t vm_get(struct vm *vm, uint64_t base, enum vm_fact member)
{
    vm->has_failed |= !vm_has(vm, member);
    return vm_read(vm, base + vm_fact(vm, member), vm->facts[member].size);
}

/* How many characters of the text the memory starts with. */
static size_t shared_length(struct vm *vm, uint64_t address, const char *text)
{
    size_t length = 0;
    while (text[length] && (char)vm_read(vm, address + length, 1) == text[length])
        length++;
    return length;
}

uint64_t vm_pool_symbol(struct vm *vm, uint64_t pool, uint32_t index)
{
    return vm_read(vm, pool + vm_fact(vm, VM_POOL_SIZE) + UINT64_C(8) * index, 8);
}

bool vm_symbol_starts_with(struct vm *vm, uint64_t symbol, const char *text)
{
    size_t length = shared_length(vm, symbol + vm_fact(vm, VM_SYMBOL_TEXT), text);
    return !text[length] && vm_get(vm, symbol, VM_SYMBOL_LENGTH) >= length;
}

bool vm_symbol_is(struct vm *vm, uint64_t symbol, const char *text)
{
    size_t length = shared_length(vm, symbol + vm_fact(vm, VM_SYMBOL_TEXT), text);
    return !text[length] && vm_get(vm, symbol, VM_SYMBOL_LENGTH) == length;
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

uint64_t vm_find_flag(struct vm *vm, const char *name)
{
    uint64_t flag = vm_get(vm, 0, VM_FLAG_LIST), count = vm_get(vm, 0, VM_FLAG_COUNT);
    for (uint64_t i = 0; i < count && i < MOST_ROWS; i++, flag += vm_fact(vm, VM_FLAG_SIZE)) {
        uint64_t text = vm_get(vm, flag, VM_FLAG_NAME);
        size_t length = text ? shared_length(vm, text, name) : 0;
        if (!name[length] && !vm_read(vm, text + length, 1))
            return vm_get(vm, flag, VM_FLAG_VALUE);
    }
    return 0;
}

bool vm_flag_is_set(struct vm *vm, const char *name)
{
    uint64_t value = vm_find_flag(vm, name);
    return value && vm_read(vm, value, 1);
}

/* Writes up to LONGEST_TEXT characters and a zero. Returns the zero's place. */
static char *read_text(struct vm *vm, uint64_t cell, char *to)
{
    uint64_t address = vm_read(vm, cell, 8);
    for (char *end = to + LONGEST_TEXT; address && to < end; to++) {
        if (!(*to = (char)vm_read(vm, address++, 1)))
            break;
    }
    *to = '\0';
    return to;
}

static bool is_same(const char *text, const char *other)
{
    for (; *text && *text == *other; text++)
        other++;
    return *text == *other;
}

/* Members change their widths between releases. */
static uint8_t size_of_type(const char *type)
{
    static const char by_size[][7][26] = {
        {"bool", "u1", "InstanceKlass::ClassState"},
        {"u2", "int16_t", "uint16_t"},
        {"int", "jint", "u4", "uint", "const uint", "unsigned int", "uint32_t"},
    };
    for (size_t power = 0; power < 3; power++) {
        for (size_t i = 0; *type && i < sizeof *by_size / sizeof **by_size; i++) {
            if (is_same(by_size[power][i], type))
                return 1 << power;
        }
    }
    return 8;
}

struct learning {
    struct vm *vm;
    uint64_t (*find)(void *library, const char *name);
    void *library;
};

#define EXPORTED(learning, name) \
    vm_read((learning)->vm, (learning)->find((learning)->library, "gHotSpotVM" name), 8)

/* NULL if it is of no use. */
static struct vm_fact_value *fact_named(struct vm *vm, const char *name)
{
    for (int fact = 0; fact < VM_FACT_COUNT; fact++) {
        if (is_same(fact_names[fact][0], name) || is_same(fact_names[fact][1], name))
            return &vm->facts[fact];
    }
    return NULL;
}

static void read_members(const struct learning *learning)
{
    struct vm *vm = learning->vm;
    uint64_t row = EXPORTED(learning, "Structs");
    uint64_t stride = EXPORTED(learning, "StructEntryArrayStride");
    uint64_t owner_at = EXPORTED(learning, "StructEntryTypeNameOffset");
    uint64_t member_at = EXPORTED(learning, "StructEntryFieldNameOffset");
    uint64_t type_at = EXPORTED(learning, "StructEntryTypeStringOffset");
    uint64_t is_static_at = EXPORTED(learning, "StructEntryIsStaticOffset");
    uint64_t offset_at = EXPORTED(learning, "StructEntryOffsetOffset");
    uint64_t address_at = EXPORTED(learning, "StructEntryAddressOffset");
    for (int i = 0; i < MOST_ROWS && vm_read(vm, row + owner_at, 8); i++, row += stride) {
        char text[2 * LONGEST_TEXT + 3], *end = read_text(vm, row + owner_at, text);
        end[0] = end[1] = ':';
        read_text(vm, row + member_at, end + 2);
        struct vm_fact_value *fact = fact_named(vm, text);
        if (!fact)
            continue;
        read_text(vm, row + type_at, text);
        uint64_t value_at = vm_read(vm, row + is_static_at, 4) ? address_at : offset_at;
        *fact = (struct vm_fact_value){vm_read(vm, row + value_at, 8), size_of_type(text)};
    }
}

static void read_types(const struct learning *learning)
{
    struct vm *vm = learning->vm;
    uint64_t row = EXPORTED(learning, "Types");
    uint64_t stride = EXPORTED(learning, "TypeEntryArrayStride");
    uint64_t name_at = EXPORTED(learning, "TypeEntryTypeNameOffset");
    uint64_t size_at = EXPORTED(learning, "TypeEntrySizeOffset");
    for (int i = 0; i < MOST_ROWS && vm_read(vm, row + name_at, 8); i++, row += stride) {
        char name[LONGEST_TEXT + 1];
        read_text(vm, row + name_at, name);
        struct vm_fact_value *fact = fact_named(vm, name);
        if (fact)
            *fact = (struct vm_fact_value){vm_read(vm, row + size_at, 8), 8};
    }
}

enum vm_state vm_learn(struct vm *vm, uint64_t (*find)(void *library, const char *name),
                       void *library)
{
    struct learning learning = {vm, find, library};
    vm->has_failed = false;
    /* Its constructors fill in the tables, and this after them. */
    if (!EXPORTED(&learning, "TypeEntryArrayStride"))
        return VM_UNREAD;
    read_members(&learning);
    read_types(&learning);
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
