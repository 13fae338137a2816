/*
 * Usage: unwind_dump MAPS STACKS
 * Unwinds what tests/workloads/dump_stacks.c wrote, on a host of any kind. Each stack gets two
 * lines, the second from sp and pc alone: the names, and after tabs "PATH OFFSET" for each frame.
 */
#include "../unit/own_process.h"
#include "../workloads/stack_dump.h"

static void print_stack(const struct own_process *process, const struct snapshot *snapshot)
{
    bool left_known_code;
    struct stack *stack = unwinder_unwind(process->unwinder, getpid(), (struct stack_owner){0},
                                          snapshot, &left_known_code);
    g_autofree char *names = stack_to_text(process->binaries, stack);
    fputs(names, stdout);
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        const struct module_identity *module =
            binary_store_identity(process->binaries, frame->module);
        printf("\t%s %" PRIu64, module ? module->path : "?", frame->address);
    }
    putchar('\n');
    stack_unref(stack);
}

int main(int argc, char **argv)
{
    FILE *stacks = argc == 3 ? fopen(argv[2], "re") : NULL;
    if (!stacks)
        return 2;
    struct own_process process = {binary_store_create()};
    process.unwinder = unwinder_create(process.binaries);
    map_from_file(process.unwinder, getpid(), argv[1]);
    for (struct stack_dump dump; fread(&dump, sizeof dump, 1, stacks) == 1;) {
        struct snapshot snapshot = {
            .time = clock_now(),
            .architecture = ARCHITECTURE_AARCH64,
            .pc = dump.pc,
            .sp = dump.sp,
            .known_registers = (UINT32_C(1) << G_N_ELEMENTS(dump.registers)) - 1,
            .bytes_address = dump.sp,
            .bytes = dump.bytes,
            .size = dump.size,
        };
        memcpy(snapshot.registers, dump.registers, sizeof dump.registers);
        print_stack(&process, &snapshot);
        snapshot.known_registers = 0;
        print_stack(&process, &snapshot);
    }
    own_process_close(&process);
    return fclose(stacks);
}
