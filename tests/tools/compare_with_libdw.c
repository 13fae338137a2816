/*
 * Usage: compare_with_libdw COUNT COMMAND...
 * Stops the command's first thread COUNT times, and unwinds it three ways: with libdw, with Setae,
 * and with Setae given only sp and pc, as for a blocked thread. Prints "KEY NUMBER" totals on
 * stdout, and each disagreement on stderr. The command's own output is dropped.
 */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "../unit/own_process.h"
#include "binary/binary.h"

#define COPY_PAGES 256
#define PAGE 4096

struct comparison {
    struct own_process ours;
    Dwfl *libdw;
    pid_t pid;
    unsigned stops, frames, whole, different, recovered, recovered_wrongly;
};

static void read_registers(pid_t pid, struct snapshot *snapshot)
{
    struct user_regs_struct r;
    g_assert_cmpint(ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){&r, sizeof r}), ==,
                    0);
#ifdef __x86_64__
    uint64_t by_number[] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp,
                            r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
    memcpy(snapshot->registers, by_number, sizeof by_number);
    snapshot->known_registers = 0xffff;
    snapshot->pc = r.rip;
    snapshot->sp = r.rsp;
#else
    memcpy(snapshot->registers, r.regs, sizeof r.regs);
    snapshot->known_registers = 0x7fffffff;
    snapshot->pc = r.pc;
    snapshot->sp = r.sp;
#endif
}

static struct snapshot take_snapshot(pid_t pid)
{
    static uint8_t copy[COPY_PAGES * PAGE];
    struct snapshot snapshot = {.time = clock_now(), .architecture = ARCHITECTURE_NATIVE};
    read_registers(pid, &snapshot);
    snapshot.bytes = copy;
    snapshot.bytes_address = snapshot.sp;
    ssize_t size = process_vm_readv(pid, &(struct iovec){copy, sizeof copy}, 1,
                                    &(struct iovec){(void *)snapshot.sp, sizeof copy}, 1, 0);
    snapshot.size = MAX(size, 0);
    return snapshot;
}

static int add_address(Dwfl_Frame *frame, void *addresses)
{
    Dwarf_Addr pc;
    bool was_interrupted;
    if (!dwfl_frame_pc(frame, &pc, &was_interrupted))
        return DWARF_CB_ABORT;
    pc -= !was_interrupted;
    g_array_append_val(addresses, pc);
    return ((GArray *)addresses)->len < 4096 ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void read_modules(struct comparison *comparison)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", comparison->pid);
    map_from_file(comparison->ours.unwinder, comparison->pid, path);
    dwfl_report_begin(comparison->libdw);
    dwfl_linux_proc_report(comparison->libdw, comparison->pid);
    dwfl_report_end(comparison->libdw, NULL, NULL);
    if (dwfl_pid(comparison->libdw) < 0)
        g_assert_cmpint(dwfl_linux_proc_attach(comparison->libdw, comparison->pid, true), ==, 0);
}

static bool agrees_with_libdw(const struct comparison *comparison, const struct stack *stack)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(Dwarf_Addr));
    bool is_whole =
        dwfl_getthread_frames(comparison->libdw, comparison->pid, add_address, addresses) == 0;
    for (guint i = 0; i < MIN(addresses->len, stack->depth); i++) {
        Dwarf_Addr address = g_array_index(addresses, Dwarf_Addr, i), start = 0;
        dwfl_module_info(dwfl_addrmodule(comparison->libdw, address), NULL, &start, NULL, NULL,
                         NULL, NULL, NULL);
        if (stack->frames[stack->depth - 1 - i].address != address - start)
            return false;
    }
    return !is_whole || addresses->len <= stack->depth;
}

/* Whether `part` is all of `stack` or, if it says that it is truncated, the end at its leaf. */
static bool is_part_of(const struct stack *part, const struct stack *stack)
{
    for (uint32_t i = 1; i <= MIN(part->depth, stack->depth); i++) {
        if (part->frames[part->depth - i].address != stack->frames[stack->depth - i].address)
            return false;
    }
    return part->truncated || part->depth == stack->depth;
}

static void complain(const struct comparison *comparison, const char *what,
                     const struct stack *stack)
{
    g_autofree char *text = stack_to_text(comparison->ours.binaries, stack);
    fprintf(stderr, "%s at %#" PRIx64 ": %s\n", what, stack->frames[stack->depth - 1].address,
            text);
}

static void compare(struct comparison *comparison)
{
    read_modules(comparison);
    struct snapshot snapshot = take_snapshot(comparison->pid);
    struct unwinder *unwinder = comparison->ours.unwinder;
    bool left_known_code;
    struct stack *stack = unwinder_unwind(unwinder, comparison->pid, &snapshot, &left_known_code);
    snapshot.known_registers = 0;
    struct stack *blind = unwinder_unwind(unwinder, comparison->pid, &snapshot, &left_known_code);

    comparison->stops++;
    comparison->frames += stack->depth;
    comparison->whole += !stack->truncated;
    comparison->recovered += !blind->truncated;
    if (stack->truncated)
        complain(comparison, "truncated", stack);
    if (!agrees_with_libdw(comparison, stack)) {
        comparison->different++;
        complain(comparison, "differs from libdw", stack);
    }
    if (!stack->truncated && !is_part_of(blind, stack)) {
        comparison->recovered_wrongly++;
        complain(comparison, "with registers", stack);
        complain(comparison, "without them", blind);
    }
    stack_unref(stack);
    stack_unref(blind);
}

/* Passes signals on. Returns false once the command has ended. */
static bool stop(pid_t pid)
{
    int status;
    ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
        if (status >> 16 == PTRACE_EVENT_STOP)
            return true;
        ptrace(PTRACE_CONT, pid, 0, WSTOPSIG(status));
        ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    }
    return false;
}

static int find_no_debug_file(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
                              const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
                              const char *path G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
                              GElf_Word checksum G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
    return -1;
}

int main(int argc, char **argv)
{
    static const Dwfl_Callbacks callbacks = {dwfl_linux_proc_find_elf, find_no_debug_file};
    struct comparison comparison = {.ours = own_process_open(), .libdw = dwfl_begin(&callbacks)};
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL;
    if (argc < 3 || !g_spawn_async(NULL, argv + 2, NULL, flags, NULL, NULL, &comparison.pid, NULL))
        return 2;
    g_assert_cmpint(ptrace(PTRACE_SEIZE, comparison.pid, 0, PTRACE_O_EXITKILL), ==, 0);

    unsigned count = strtoul(argv[1], NULL, 10);
    while (comparison.stops < count && (g_usleep(500), stop(comparison.pid))) {
        compare(&comparison);
        ptrace(PTRACE_CONT, comparison.pid, 0, 0);
    }
    printf("stops %u\nframes %u\nwhole %u\ndifferent %u\nrecovered %u\nrecovered_wrongly %u\n",
           comparison.stops, comparison.frames, comparison.whole, comparison.different,
           comparison.recovered, comparison.recovered_wrongly);
    dwfl_end(comparison.libdw);
    own_process_close(&comparison.ours);
    return 0;
}
