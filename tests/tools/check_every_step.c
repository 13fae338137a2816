/*
 * Usage: check_every_step COMMAND...
 * Once the command has stopped itself, runs it to its end one instruction at a time. The calls and
 * returns that it makes give the true stack, to which the unwinder's is compared, with all
 * registers and with only sp and pc. Prints totals as "KEY NUMBER". For x86-64.
 */
#include "code/unwind/state.h"
#include "tracee.h"

#define LONGEST_INSTRUCTION 15
/* The part of an address that is the same in a process and in its module. */
#define PAGE_OFFSET 4095

struct position {
    uint64_t pc, sp, top;
};

static void be_traced(void *unused G_GNUC_UNUSED)
{
    ptrace(PTRACE_TRACEME, 0, 0, 0);
}

static bool resume(pid_t pid, enum __ptrace_request how)
{
    int status;
    ptrace(how, pid, 0, 0);
    return waitpid(pid, &status, 0) == pid && WIFSTOPPED(status);
}

static struct stack *unwind(const struct own_process *ours, pid_t pid,
                            const struct snapshot *snapshot)
{
    bool left_known_code;
    struct stack *stack =
        unwinder_unwind(ours->unwinder, pid, (struct stack_owner){0}, snapshot, &left_known_code);
    if (!left_known_code)
        return stack;
    stack_unref(stack);
    map_tracee(ours, pid);
    return unwinder_unwind(ours->unwinder, pid, (struct stack_owner){0}, snapshot,
                           &left_known_code);
}

static void follow(GArray *callers, struct position from, struct position to)
{
    uint64_t call = to.top - 1;
    if (to.sp == from.sp - 8 && call - from.pc < LONGEST_INSTRUCTION && to.pc != to.top)
        g_array_append_val(callers, call);
    else if (to.sp == from.sp + 8 && to.pc == from.top)
        g_array_set_size(callers, callers->len - 1);
}

static bool is_true(const struct stack *stack, const GArray *callers)
{
    if (stack->truncated ? stack->depth > callers->len + 1 : stack->depth != callers->len + 1)
        return false;
    for (uint32_t i = 1; i < stack->depth; i++) {
        uint64_t caller = g_array_index(callers, uint64_t, callers->len - i);
        if ((stack->frames[stack->depth - 1 - i].address ^ caller) & PAGE_OFFSET)
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    pid_t pid;
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL;
    if (argc < 2 || !g_spawn_async(NULL, argv + 1, NULL, flags, be_traced, NULL, &pid, NULL) ||
        waitpid(pid, NULL, 0) != pid || !resume(pid, PTRACE_CONT))
        return 2;
    ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL);

    struct own_process ours = own_process_open();
    g_autoptr(GArray) callers = g_array_new(false, false, sizeof(uint64_t));
    struct position last = {0};
    unsigned steps = 0, truncated = 0, wrong = 0;
    do {
        struct snapshot snapshot = take_snapshot(pid);
        struct position now = {snapshot.pc, snapshot.sp};
        snapshot_read(&snapshot, now.sp, &now.top);
        struct stack *stack = unwind(&ours, pid, &snapshot);
        for (uint32_t i = 0; steps == 0 && i + 1 < stack->depth; i++)
            g_array_append_val(callers, stack->frames[i].address);
        follow(callers, last, now);
        if (!is_true(stack, callers) && ++wrong)
            complain(&ours, "wrong", stack);
        else if (stack->truncated && ++truncated)
            complain(&ours, "truncated", stack);
        stack_unref(stack);
        snapshot.known_registers = 0;
        stack = unwind(&ours, pid, &snapshot);
        if (!is_true(stack, callers) && ++wrong)
            complain(&ours, "wrong without registers", stack);
        stack_unref(stack);
        last = now;
        steps++;
    } while (resume(pid, PTRACE_SINGLESTEP));
    printf("steps %u\ntruncated %u\nwrong %u\n", steps, truncated, wrong);
    own_process_close(&ours);
    return 0;
}
