/*
 * For aarch64. Interrupts itself with a timer, and writes its stacks to the file "stacks" and its
 * mappings to "maps". For each stack it prints the addresses that libgcc's unwinder finds.
 */
#include <alloca.h>
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#include "stack_dump.h"
#include "workload.h"

#ifdef __aarch64__

#define DUMP_COUNT 400
#define DEPTH_LIMIT 64
#define SA_RESTORER 0x04000000

static struct stack_dump dumps[DUMP_COUNT];
static void *addresses[DUMP_COUNT][DEPTH_LIMIT];
static int depths[DUMP_COUNT];
static volatile int dump_count, leaf_awaits_dump;
static uint64_t stack_top;

/* What the kernel has in its vDSO, which qemu-user lacks. */
void return_from_signal(void);
__asm__(".text\n .global return_from_signal\n nop\n return_from_signal: mov x8, #139\n svc #0\n");

static void arm_timer(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 500}, NULL);
}

FRAME static void dump(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    struct stack_dump *out = &dumps[dump_count];
    out->pc = machine->pc;
    out->sp = machine->sp;
    memcpy(out->registers, machine->regs, sizeof out->registers);
    out->size = stack_top - out->sp < sizeof out->bytes ? stack_top - out->sp : sizeof out->bytes;
    memcpy(out->bytes, (void *)out->sp, out->size);
    if (out->pc == (uint64_t)return_from_signal) {
        /* libgcc crashes on one signal frame directly above another. Only the pc is known. */
        addresses[dump_count][2] = (void *)out->pc;
        depths[dump_count] = 3;
    } else {
        depths[dump_count] = backtrace(addresses[dump_count], DEPTH_LIMIT);
    }
    if (++dump_count < DUMP_COUNT)
        arm_timer();
}

FRAME static int leaf(const char *left, const char *right)
{
    if (leaf_awaits_dump) {
        for (int seen = dump_count; dump_count == seen && seen < DUMP_COUNT;)
            continue;
        leaf_awaits_dump = 0;
    }
    return *left - *right;
}

FRAME static int compare_in_variable_frame(const void *left, const void *right)
{
    char *copy = alloca(*(const char *)left + 1);
    strncpy(copy, left, *(const char *)left != 0);
    return leaf(copy, right);
}

FRAME static void sort(void)
{
    for (int i = 0; i < 100; i++) {
        char letters[] = "thequickbrownfox";
        qsort(letters, sizeof letters - 1, 1, compare_in_variable_frame);
    }
}

FRAME static void sort_in_handler(int signal)
{
    (void)signal;
    sort();
}

static void write_results(void)
{
    FILE *stacks = fopen("stacks", "w"), *from = fopen("/proc/self/maps", "r");
    FILE *maps = fopen("maps", "w");
    fwrite(dumps, sizeof dumps, 1, stacks);
    for (int c; (c = getc(from)) != EOF;)
        putc(c, maps);
    for (int i = 0; i < DUMP_COUNT; i++) {
        for (int depth = 2; depth < depths[i]; depth++) /* after dump() and its trampoline */
            printf("%p ", addresses[i][depth]);
        putchar('\n');
    }
}

FRAME int main(int argc, char **argv)
{
    stack_top = (uint64_t)(argv + argc);
    backtrace(addresses[0], 1); /* its first call loads a library */
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = dump, .sa_flags = SA_SIGINFO}, NULL);
    struct sigaction sorting = {
        .sa_handler = sort_in_handler, .sa_flags = SA_RESTORER, .sa_restorer = return_from_signal};
    sigaction(SIGUSR1, &sorting, NULL);
    arm_timer();
    /* The deepest stack is too brief to be left to chance. */
    leaf_awaits_dump = 1;
    raise(SIGUSR1);
    while (dump_count < DUMP_COUNT) {
        sort();
        raise(SIGUSR1);
    }
    write_results();
    return 0;
}

#endif
