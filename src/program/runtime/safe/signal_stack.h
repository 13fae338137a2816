/*
 * A signal frame takes kilobytes that a small thread or a coroutine may not have, and the program's
 * own signal stack is the program's memory. So the kernel knows only a stack of ours, and the one
 * that the program has set is kept here. A handler of the program's that asks for a signal stack is
 * relayed: its frame is moved to where the kernel would have put it, and it runs there.
 */
#pragma once

#include <signal.h>

#include "program/runtime/safe/threads.h"

typedef int action_exchanger(int signal, const struct sigaction *action, struct sigaction *old);

/* sigaction() by a name that neither our hooks nor the sanitizers' take over. */
action_exchanger __sigaction;

/* Puts ours in place for the calling thread. False if that cannot be done now. */
bool signal_stack_provide(struct thread *thread);
/* The same from a handler, which may be running on the stack that is to be replaced. */
void signal_stack_provide_on_return(struct thread *thread, ucontext_t *context);
/* Gives the kernel the program's own again. */
void signal_stack_withdraw(void);

/* sigaltstack() as the program should see it, but only if the thread is running on its stack. */
bool signal_stack_answer_while_on_it(const stack_t *stack, stack_t *old, int *error);

/* From now on, and for the handlers that are installed already. A forked child calls the second. */
void relay_begin(uint64_t caught_signals);
void relay_continue_in_child(void);

/* sigaction(), with the relay put in and hidden. */
int relay_exchange_action(int signal, const struct sigaction *action, struct sigaction *old,
                          action_exchanger *exchange);
/* What the program takes the handler for that the kernel has. */
sighandler_t relay_unwrap(int signal, sighandler_t handler);

/* From a handler that the kernel has called. It returns only if the frame is where it belongs. */
void relay_move(void *handler, int signal, siginfo_t *info, ucontext_t *context, void *restorer);
