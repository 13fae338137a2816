/*
 * Usage: compare_with_libdw COUNT COMMAND...
 * Stops the command's first thread COUNT times, and unwinds it three ways: with libdw, with Setae,
 * and with Setae given only sp and pc, as for a blocked thread. Prints "KEY NUMBER" totals on
 * stdout, and each disagreement on stderr. The command's own output is dropped.
 */
#include <elfutils/libdwfl.h>

#include "tracee.h"

struct comparison {
    struct own_process ours;
    Dwfl *libdw;
    pid_t pid;
    unsigned stops, frames, whole, cut_without_table, different, recovered, recovered_wrongly;
};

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
    map_tracee(&comparison->ours, comparison->pid);
    dwfl_report_begin(comparison->libdw);
    dwfl_linux_proc_report(comparison->libdw, comparison->pid);
    dwfl_report_end(comparison->libdw, NULL, NULL);
    if (dwfl_pid(comparison->libdw) < 0)
        g_assert_cmpint(dwfl_linux_proc_attach(comparison->libdw, comparison->pid, true), ==, 0);
}

static bool has_table(Dwfl_Module *module, Dwarf_Addr address)
{
    Dwarf_Addr bias;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module, &bias);
    g_autofree Dwarf_Frame *rule = NULL;
    return table && dwarf_cfi_addrframe(table, address - bias, &rule) == 0;
}

/*
 * Past code without a table, libdw follows the frame pointer's register whatever it holds, and may
 * then skip callers or take a stray word for one. So it is the judge only up to such code.
 */
static bool agrees_with_libdw(struct comparison *comparison, const struct stack *stack)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(Dwarf_Addr));
    bool is_whole =
        dwfl_getthread_frames(comparison->libdw, comparison->pid, add_address, addresses) == 0;
    for (guint i = 0; i < MIN(addresses->len, stack->depth); i++) {
        Dwarf_Addr address = g_array_index(addresses, Dwarf_Addr, i), start = 0;
        Dwfl_Module *module = dwfl_addrmodule(comparison->libdw, address);
        dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
        if (stack->frames[stack->depth - 1 - i].address != address - start)
            return false;
        if (!has_table(module, address)) {
            comparison->cut_without_table += stack->truncated;
            return true;
        }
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

static void compare(struct comparison *comparison)
{
    read_modules(comparison);
    struct snapshot snapshot = take_snapshot(comparison->pid);
    struct unwinder *unwinder = comparison->ours.unwinder;
    bool left_known_code;
    struct stack *stack = unwinder_unwind(unwinder, comparison->pid, (struct stack_owner){0},
                                          &snapshot, &left_known_code);
    snapshot.known_registers = 0;
    struct stack *blind = unwinder_unwind(unwinder, comparison->pid, (struct stack_owner){0},
                                          &snapshot, &left_known_code);

    comparison->stops++;
    comparison->frames += stack->depth;
    comparison->whole += !stack->truncated;
    comparison->recovered += !blind->truncated;
    if (stack->truncated)
        complain(&comparison->ours, "truncated", stack);
    if (!agrees_with_libdw(comparison, stack)) {
        comparison->different++;
        complain(&comparison->ours, "differs from libdw", stack);
    }
    if (!stack->truncated && !is_part_of(blind, stack)) {
        comparison->recovered_wrongly++;
        complain(&comparison->ours, "with registers", stack);
        complain(&comparison->ours, "without them", blind);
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
    printf("cut_without_table %u\n", comparison.cut_without_table);
    dwfl_end(comparison.libdw);
    own_process_close(&comparison.ours);
    return 0;
}
