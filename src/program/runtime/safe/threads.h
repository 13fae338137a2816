/* The runtime's record of each thread. Records are reused and never freed. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "program/runtime/safe/link.h"

#define THREAD_NAME_SIZE 64

/* What keeps the reports of a thread's calls few; see the folder "waits". */
struct call_notes {
    int64_t until_pick;  /* the ticks in brief calls before the next is picked */
    uint64_t read_at;    /* when it last reported its totals */
    uint64_t sleeps;     /* then */
    uint64_t paid_until; /* for its touches */
    uint64_t random;
    _Atomic uint32_t *counted_in; /* while it waits on a word in memory: that word's waiter count */
    _Atomic bool is_in_call;
    uint64_t picked_until; /* up to then, picks stand for the running in its call, and no sample */
    struct {
        uint64_t key, ticks;
    } touches[8];
    struct call_site {
        uint8_t credit;                     /* so many more of its calls are measured */
        uint8_t measured, blocked, starved; /* how many, and their shares in 255ths */
        uint8_t lot;                        /* that its last pick drew */
        uint32_t whole_time, blocked_time, starved_time; /* sums that fade, in 64 ns */
    } sites[64];
};

struct thread {
    /* For markers, which only the thread itself writes. The ring passes to its successor. */
    _Alignas(64) struct ring_writer writer;
    struct link *writer_link;
    volatile bool is_writing; /* so that a signal handler's marker cannot cut in */

    _Atomic int32_t tid;    /* 0 while the record is free or being prepared */
    _Atomic unsigned index; /* in the pool */
    atomic_bool is_taken;
    atomic_bool is_unclaimed; /* made by another thread, and not yet found by its own */
    _Atomic int timer;        /* the kernel's id plus one, or 0 */
    atomic_bool refuses_timer;
    _Atomic uint64_t hidden_signals; /* the program has blocked them, but they are not */
    _Atomic uint64_t masked_signals; /* what the program has blocked, as far as the hooks saw */
    unsigned end_rounds;

    uintptr_t stack_low, stack_high; /* all between can be read; 0 if unknown */
    void *signal_stack;              /* passes to its successor too */
    struct known_files *files;       /* and so does this; NULL until it is needed */

    /* From pthread_create() to the new thread. */
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
    struct record_start start;

    atomic_bool has_chosen_name;
    char name[THREAD_NAME_SIZE]; /* the chosen one, or else the kernel's as of name_ticks */
    uint64_t name_ticks;

    struct call_notes calls;
};

/* Kept small, because it comes out of every thread's stack, or the little that dlopen() has. */
struct thread_locals {
    struct thread *thread;
    void *signal_stack;           /* ours, if it is installed */
    stack_t program_signal_stack; /* in whose place it is */
    int32_t exposed_pid;          /* a vfork child in which no signal is hidden any more */
    bool has_ended;
    struct scratch {
        void *start;
        size_t size;
    } scratch;
};

extern __thread struct thread_locals thread_locals __attribute__((tls_model("initial-exec")));

/* `on_end` is called for each claimed thread as it ends. */
void threads_init(void (*on_end)(void *thread));

/*
 * Makes another libc, given its functions for keys, call `on_end` for its threads. All libcs keep a
 * thread's values in one place, so this fails if our key's number is taken there.
 */
bool threads_share_end(__typeof__(&pthread_key_create) create,
                       __typeof__(&pthread_key_delete) delete);

/* Forgets every thread. */
void threads_reset_after_fork(void);

/* A free record, or NULL. It is to be bound or released. */
struct thread *thread_take(void);
void thread_release(struct thread *thread);

/* Makes the record the calling thread's. */
void thread_bind(struct thread *thread);

/* Asks for one more call of `on_end`, after the other destructors that are due. */
void thread_postpone_end(struct thread *thread);

/* The caller's record, made if need be. NULL if it cannot have one. */
struct thread *thread_claim(void);

/* The record of any thread, or NULL. The second makes one if need be. */
struct thread *thread_find(int32_t tid);
struct thread *thread_find_or_add(int32_t tid);

/* The next record in use, or NULL. Start with NULL. */
struct thread *thread_next(struct thread *previous);

/*
 * Memory that the calling thread may use until it asks again or ends, so that a hook need not come
 * back to free it. NULL on failure, or for a size of 0.
 */
void *thread_scratch(size_t size);

/* A wait that was left by a jump or a cancellation is ended by the thread's next, or its end. */
static inline void thread_stop_waiting(struct thread *thread)
{
    _Atomic uint32_t *count = thread->calls.counted_in;
    thread->calls.counted_in = NULL;
    if (count)
        atomic_fetch_sub_explicit(count, 1, memory_order_relaxed);
}

bool is_thread_record(const void *address);
