/* Unwinds the test's own stack, at every instruction of some awkward code. */
#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "common/base/crew.h"
#include "own_process.h"

#ifdef __x86_64__

#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls, no_sanitize("address", "undefined")))
#else
#define FRAME                                                    \
    __attribute__((noipa, optimize("no-optimize-sibling-calls"), \
                   no_sanitize("address", "undefined")))
#endif
#define STEP_LIMIT 6000
#define COPY_LIMIT (32 << 10)

extern char **environ;

static struct snapshot *snapshots;
static size_t snapshot_count;
static uint8_t *copies;
static uintptr_t stack_top;

/* Copies from sp up, as perf does. */
FRAME static void take_snapshot(int signal G_GNUC_UNUSED, siginfo_t *info G_GNUC_UNUSED, void *data)
{
    static const int by_dwarf_number[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                          REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                          REG_R12, REG_R13, REG_R14, REG_R15};
    const greg_t *registers = ((ucontext_t *)data)->uc_mcontext.gregs;
    if (snapshot_count == STEP_LIMIT)
        return;
    struct snapshot *snapshot = &snapshots[snapshot_count++];
    snapshot->architecture = ARCHITECTURE_X86_64;
    snapshot->time = TIME_NEVER - 1;
    snapshot->pc = registers[REG_RIP];
    snapshot->sp = snapshot->bytes_address = registers[REG_RSP];
    snapshot->known_registers = 0xffff;
    for (int i = 0; i < 16; i++)
        snapshot->registers[i] = registers[by_dwarf_number[i]];
    snapshot->size = MIN(stack_top - snapshot->sp, COPY_LIMIT);
    snapshot->bytes = copies;
    const void *from = (const void *)snapshot->sp;
    size_t size = snapshot->size;
    __asm__ volatile("rep movsb" : "+D"(copies), "+S"(from), "+c"(size) : : "memory");
}

#define SNAPSHOT_HERE() __asm__ volatile("int3; nop" : : : "memory")

/* One snapshot after each instruction of `function`. */
void single_step(void (*function)(void));
__asm__(".text\n"
        ".type single_step, @function\n"
        "single_step: .cfi_startproc\n"
        "    pushfq; .cfi_adjust_cfa_offset 8\n"
        "    pushfq; .cfi_adjust_cfa_offset 8\n"
        "    orq $0x100, (%rsp)\n"
        "    popfq; .cfi_adjust_cfa_offset -8\n"
        "    call *%rdi\n"
        "    popfq; .cfi_adjust_cfa_offset -8\n"
        "    ret; .cfi_endproc\n"
        ".size single_step, . - single_step\n");

static void set_up(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    static struct snapshot room[STEP_LIMIT];
    static uint8_t bytes[STEP_LIMIT * (size_t)COPY_LIMIT];
    snapshots = room;
    copies = bytes;
    snapshot_count = 0;
    stack_top = (uintptr_t)environ;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = take_snapshot, .sa_flags = SA_SIGINFO},
              NULL);
    *process = own_process_open();
}

static void tear_down(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    own_process_close(process);
}

static struct stack *unwind(const struct own_process *process, const struct snapshot *snapshot)
{
    bool left_known_code;
    return unwinder_unwind(process->unwinder, getpid(), (struct stack_owner){0}, snapshot,
                           &left_known_code);
}

static void assert_stack(const struct own_process *process, const struct snapshot *snapshot,
                         const char *pattern)
{
    struct stack *stack = unwind(process, snapshot);
    g_autofree char *text = stack_to_text(process->binaries, stack);
    stack_unref(stack);
    if (!g_pattern_match_simple(pattern, text))
        g_assert_cmpstr(text, ==, pattern);
}

/* Every stack must be whole, and go through the frames that the first one has below its leaf. */
static void assert_all_whole(const struct own_process *process, size_t at_least)
{
    g_assert_cmpuint(snapshot_count, >=, at_least);
    assert_stack(process, &snapshots[0], "_start;*;main;*;single_step;*");
    struct stack *first = unwind(process, &snapshots[0]);
    for (size_t i = 0; i < snapshot_count; i++) {
        struct stack *stack = unwind(process, &snapshots[i]);
        bool is_right = !stack->truncated && stack->depth >= first->depth - 1;
        for (uint32_t depth = 0; is_right && depth + 2 < first->depth; depth++)
            is_right = stack->frames[depth].address == first->frames[depth].address;
        if (!is_right)
            g_error("step %zu at %#" PRIx64 ": %s", i, snapshots[i].pc,
                    stack_to_text(process->binaries, stack));
        stack_unref(stack);
    }
    stack_unref(first);
}

static volatile size_t dynamic_size = 200;

FRAME static int compare_in_variable_frame(const void *left, const void *right)
{
    char *text = alloca(dynamic_size);
    text[0] = *(const char *)left;
    __asm__ volatile("" : : "r"(text) : "memory", "rbx", "r12");
    return text[0] - *(const char *)right;
}

/* Lazy binding, PLT stubs, the vDSO, a callback, and epilogues that pop the frame pointer. */
FRAME static void awkward_calls(void)
{
    char *letters = alloca(dynamic_size);
    letters[0] = 'c', letters[1] = 'a', letters[2] = 'b';
    qsort(letters, 3, 1, compare_in_variable_frame);
    time(NULL);
    getppid();
}

static void test_every_instruction(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    single_step(awkward_calls);
    assert_all_whole(process, 100);
}

FRAME static void handler(int signal G_GNUC_UNUSED)
{
    SNAPSHOT_HERE();
}

FRAME static void interrupted(void)
{
    raise(SIGUSR1);
}

static void test_signal_frame(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    signal(SIGUSR1, handler);
    interrupted();
    assert_stack(process, &snapshots[0], "_start;*;interrupted;*raise;*;handler;");
}

FRAME static void coroutine(void)
{
    SNAPSHOT_HERE();
}

static void test_coroutine(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    static char stack[64 << 10];
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, coroutine, 0);
    stack_top = (uintptr_t)stack + sizeof stack;
    swapcontext(&caller, &callee);
    struct stack *unwound = unwind(process, &snapshots[0]);
    g_assert_false(unwound->truncated);
    g_assert_cmpuint(unwound->depth, ==, 2);
    stack_unref(unwound);
    assert_stack(process, &snapshots[0], "*;coroutine;");
}

FRAME static void called_from_jit(void)
{
    SNAPSHOT_HERE();
}

static void test_jit_code(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    g_assert_cmpint(mprotect(page, 4096, PROT_READ | PROT_EXEC), ==, 0);
    ((void (*)(void (*)(void)))page)(called_from_jit);

    bool left_known_code;
    stack_unref(unwinder_unwind(process->unwinder, getpid(), (struct stack_owner){0}, &snapshots[0],
                                &left_known_code));
    g_assert_true(left_known_code);
    assert_stack(process, &snapshots[0], "[truncated];called_from_jit;");
    own_process_read_maps(process);
    assert_stack(process, &snapshots[0], "_start;*;test_jit_code;[jit]+0x*;called_from_jit;");
}

/* Neither has an unwind entry. The first keeps a frame pointer, and the second does not. */
void tableless_with_frame(void), tableless_leaf(void);
__asm__(".text\n"
        "tableless_with_frame: push %rbp; mov %rsp, %rbp; sub $16, %rsp; movq $0, (%rsp)\n"
        "    call tableless_leaf; leave; ret\n"
        "tableless_leaf: nop; nop; ret\n");

FRAME static void calls_tableless(void)
{
    __asm__ volatile("" : : "r"(alloca(dynamic_size)));
    tableless_with_frame();
}

static void test_code_without_tables(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    single_step(calls_tableless);
    assert_all_whole(process, 15);
    size_t in_leaf = 0;
    for (size_t i = 0; i < snapshot_count; i++) {
        if (snapshots[i].pc - (uintptr_t)tableless_leaf < 3 && ++in_leaf)
            assert_stack(process, &snapshots[i],
                         "_start;*;calls_tableless;tableless_with_frame;tableless_leaf;");
    }
    g_assert_cmpuint(in_leaf, ==, 3);
}

static void test_short_copy(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    coroutine();
    snapshots[0].size = 8;
    assert_stack(process, &snapshots[0], "[truncated];test_short_copy;coroutine;");
    snapshots[0].architecture = ARCHITECTURE_OTHER;
    assert_stack(process, &snapshots[0], "[truncated];coroutine;");
}

static bool is_whole_for(const struct own_process *process, uint32_t serial)
{
    bool left_known_code;
    struct stack *stack = unwinder_unwind(process->unwinder, getpid(), (struct stack_owner){serial},
                                          &snapshots[0], &left_known_code);
    bool is_whole = !stack->truncated;
    stack_unref(stack);
    return is_whole;
}

static void test_ended_thread(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    char deep[10 << 10];
    coroutine();
    __asm__ volatile("" : : "r"(deep) : "memory");
    g_assert_true(is_whole_for(process, 1) && is_whole_for(process, 2));
    snapshots[0].size = 1 << 10;
    g_assert_true(is_whole_for(process, 1));
    unwinder_forget_thread(process->unwinder, 1);
    g_assert_false(is_whole_for(process, 1));
    g_assert_true(is_whole_for(process, 2));
}

static void test_shedding(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    char deep[10 << 10];
    coroutine();
    __asm__ volatile("" : : "r"(deep) : "memory");
    g_assert_true(is_whole_for(process, 1) && is_whole_for(process, 2));
    struct stack *stack = unwind(process, &snapshots[0]);
    const struct binary *program = binary_store_get(process->binaries, stack->frames[0].module);
    stack_unref(stack);

    snapshots[0].size = 1 << 10;
    for (int segment = 0; segment < 3; segment++) {
        unwinder_shed(process->unwinder);
        g_assert_nonnull(program->tables);
        g_assert_true(is_whole_for(process, 1));
    }
    g_assert_false(is_whole_for(process, 2));

    unwinder_shed(process->unwinder);
    unwinder_shed(process->unwinder);
    g_assert_null(program->tables);
    assert_stack(process, &snapshots[0], "[truncated];test_shedding;coroutine;");
}

static void test_old_snapshot(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    coroutine();
    uint64_t page = snapshots[0].pc & ~UINT64_C(4095), replaced = clock_now() + SECOND;
    unwinder_map(process->unwinder, getpid(), replaced,
                 &(struct event_mapping){.start = page,
                                         .end = page + 4096,
                                         .path = "/gone",
                                         .build_id = (const uint8_t *)"id",
                                         .build_id_size = 2});
    snapshots[0].time = replaced - 1;
    assert_stack(process, &snapshots[0], "_start;*;test_old_snapshot;coroutine;");
    snapshots[0].time = replaced;
    assert_stack(process, &snapshots[0], "*gone+0x*;");
}

static void unwind_early(void *unwinder, size_t index)
{
    snapshots[index].early = unwinder_unwind_early(unwinder, getpid(), &snapshots[index]);
}

/* A page that has gone since the snapshots were taken sends them all by the general walk. */
static void rule_out_plain_walks(const struct own_process *process)
{
    unwinder_map(process->unwinder, getpid(), 0,
                 &(struct event_mapping){.start = 4096, .end = 8192, .path = ""});
    unwinder_unmap(process->unwinder, getpid(), TIME_NEVER, 4096, 8192);
}

static void test_workers_agree_with_the_general_walk(struct own_process *process,
                                                     const void *unused G_GNUC_UNUSED)
{
    single_step(awkward_calls);
    struct crew *crew = crew_create(3);
    crew_run(crew, 3, snapshot_count, unwind_early, process->unwinder);
    crew_destroy(crew);

    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref);
    size_t used = 0;
    for (size_t i = 0; i < snapshot_count; i++) {
        g_ptr_array_add(stacks, unwind(process, &snapshots[i]));
        used += snapshots[i].early && !snapshots[i].early->stack;
        g_clear_pointer(&snapshots[i].early, early_stack_destroy);
    }
    g_assert_cmpuint(used, >, 20);

    rule_out_plain_walks(process);
    for (size_t i = 0; i < snapshot_count; i++) {
        g_assert_null(unwinder_unwind_early(process->unwinder, getpid(), &snapshots[i]));
        struct stack *general = unwind(process, &snapshots[i]);
        g_assert_true(stack_equal(general, stacks->pdata[i]));
        stack_unref(general);
    }
}

static void test_early_stack_of_replaced_code(struct own_process *process,
                                              const void *unused G_GNUC_UNUSED)
{
    coroutine();
    unwind_early(process->unwinder, 0);
    g_assert_nonnull(snapshots[0].early);
    uint64_t page = snapshots[0].pc & ~UINT64_C(4095);
    unwinder_map(process->unwinder, getpid(), clock_now(),
                 &(struct event_mapping){.start = page,
                                         .end = page + 4096,
                                         .path = "/other",
                                         .build_id = (const uint8_t *)"id",
                                         .build_id_size = 2});
    assert_stack(process, &snapshots[0], "*other+0x*;");
    g_clear_pointer(&snapshots[0].early, early_stack_destroy);
}

/* A leaf that saves nothing, like a system call's wrapper. */
FRAME static void blocks(void)
{
    SNAPSHOT_HERE();
}

#define FRAME_POINTER __asm__ volatile("" : : "r"(__builtin_frame_address(0)))

FRAME static void fixed_frame(void)
{
    char untouched[2000];
    FRAME_POINTER;
    __asm__ volatile("" : : "r"(untouched) : "rbx");
    blocks();
}

FRAME static void variable_frame(size_t size, int depth)
{
    __asm__ volatile("" : : "r"(alloca(size)));
    if (depth)
        variable_frame(size, depth - 1);
    else
        blocks();
}

/* Leaves a whole, believable chain of dead frames below its caller. */
FRAME static void detour(bool is_fixed)
{
    char padding[256] = {0};
    FRAME_POINTER;
    __asm__ volatile("" : : "r"(padding) : "memory");
    if (is_fixed)
        fixed_frame();
    else
        variable_frame(16, 0);
}

FRAME static void wipe_stack(void)
{
    volatile char bytes[16 << 10];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 0;
}

static const struct snapshot *last_as_blocked(void)
{
    snapshots[snapshot_count - 1].known_registers = 0;
    return &snapshots[snapshot_count - 1];
}

FRAME static void test_blocked(struct own_process *process, const void *unused G_GNUC_UNUSED)
{
    void (*volatile through_pointer)(void) = fixed_frame;
    FRAME_POINTER;
    detour(true);
    through_pointer();
    assert_stack(process, last_as_blocked(), "_start;*;test_blocked;fixed_frame;blocks;");

    wipe_stack();
    variable_frame(1000, 1);
    assert_stack(process, last_as_blocked(),
                 "_start;*;test_blocked;variable_frame;variable_frame;blocks;");

    /* Two stacks fit these bytes, so neither may be given. */
    detour(false);
    variable_frame(1000, 0);
    assert_stack(process, last_as_blocked(), "[truncated];variable_frame;blocks;");
}

static void add_tests(void)
{
    static const struct {
        const char *name;
        void (*run)(struct own_process *, const void *);
    } tests[] = {
        {"/unwind/every-instruction", test_every_instruction},
        {"/unwind/signal-frame", test_signal_frame},
        {"/unwind/coroutine", test_coroutine},
        {"/unwind/jit-code", test_jit_code},
        {"/unwind/code-without-tables", test_code_without_tables},
        {"/unwind/short-copy", test_short_copy},
        {"/unwind/ended-thread", test_ended_thread},
        {"/unwind/shedding", test_shedding},
        {"/unwind/old-snapshot", test_old_snapshot},
        {"/unwind/workers", test_workers_agree_with_the_general_walk},
        {"/unwind/early-and-replaced", test_early_stack_of_replaced_code},
        {"/unwind/blocked", test_blocked},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].name, struct own_process, NULL, set_up, tests[i].run, tear_down);
}

#else

static void skip(void)
{
    g_test_skip("single-stepping by the trap flag needs x86-64");
}

static void add_tests(void)
{
    g_test_add_func("/unwind/own-stack", skip);
}

#endif

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_tests();
    int status = g_test_run();
    __asm__ volatile(""); /* keeps main on the stack */
    return status;
}
