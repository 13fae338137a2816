/*
 * Any registers and stack bytes, unwound among this process's own libraries. Random words would
 * never hit code or the stack, so each word of the input says what kind of value it stands for.
 */
#include <link.h>

#include "../unit/own_process.h"
#include "code/binary/cursor.h"
#include "fuzz.h"

#define STACK_ADDRESS UINT64_C(0x10000000)
#define JIT_ADDRESS UINT64_C(0x20000000)
#define KERNEL_FRAME_COUNT 3

static struct own_process process;
static GArray *code; /* struct event_mapping */

static int add_code(struct dl_phdr_info *module, size_t size G_GNUC_UNUSED,
                    void *unused G_GNUC_UNUSED)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uint64_t start = module->dlpi_addr + segment->p_vaddr;
        struct event_mapping mapping = {start, start + segment->p_memsz};
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            g_array_append_val(code, mapping);
    }
    return 0;
}

static void set_up(void)
{
    struct event_mapping jit = {JIT_ADDRESS, JIT_ADDRESS + 4096, .path = ""};
    process = own_process_open();
    unwinder_map(process.unwinder, getpid(), 0, &jit);
    code = g_array_new(false, false, sizeof jit);
    g_array_append_val(code, jit);
    dl_iterate_phdr(add_code, NULL);
}

static uint64_t take_word(struct byte_cursor *input)
{
    uint8_t kind = take_unsigned(input, 1);
    if (kind < 64)
        return take_unsigned(input, 8);
    if (kind < 128)
        return STACK_ADDRESS + take_unsigned(input, 1) * 8;
    const struct event_mapping *in = &g_array_index(code, struct event_mapping, kind % code->len);
    return in->start + take_unsigned(input, 3) % (in->end - in->start);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!code)
        set_up();
    struct byte_cursor input = byte_cursor_at(data, size, 0);
    uint64_t flags = take_unsigned(&input, 1), kernel_frames[KERNEL_FRAME_COUNT];
    struct snapshot snapshot = {
        .time = clock_now(),
        .architecture = (flags & 3) % 3,
        .pc_follows_call = flags & 4,
        .bytes_address = STACK_ADDRESS,
        .kernel_frames = kernel_frames,
        .kernel_frame_count = flags & 8 ? KERNEL_FRAME_COUNT : 0,
    };
    snapshot.pc = take_word(&input);
    snapshot.sp = take_word(&input);
    snapshot.known_registers = flags & 16 ? take_unsigned(&input, 4) : 0;
    for (int i = 0; i < SNAPSHOT_REGISTER_COUNT; i++)
        snapshot.registers[i] = snapshot.known_registers >> i & 1 ? take_word(&input) : 0;
    for (size_t i = 0; i < snapshot.kernel_frame_count; i++)
        kernel_frames[i] = take_word(&input);

    g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t word; word = take_word(&input), !input.failed;)
        g_array_append_val(words, word);
    /* A block of the exact size, which need not be whole words, so that ASan sees an overrun. */
    snapshot.size = excess(words->len * sizeof(uint64_t), flags >> 5);
    g_autofree uint8_t *bytes = g_memdup2(words->data, snapshot.size);
    snapshot.bytes = bytes;

    bool left_known_code;
    struct stack *stack = unwinder_unwind(process.unwinder, getpid(), (struct stack_owner){0},
                                          &snapshot, &left_known_code);
    g_assert_true(stack->truncated || (stack->depth > 0 && !left_known_code));
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint32_t module = stack->frames[i].module;
        g_assert_true(module == MODULE_NONE || module == MODULE_LABEL ||
                      binary_store_identity(process.binaries, module));
    }
    stack_unref(stack);
    return 0;
}
