#include "program/runtime/safe/threads.h"

#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/shield.h"

/* Mapped as they are needed, since mlockall() counts all address space against a small limit. */
#define BLOCK_THREADS 256
#define BLOCK_SIZE (BLOCK_THREADS * sizeof(struct thread))
#define MAX_BLOCKS 128
/* glibc allocates to store the value of any later key. */
#define PREALLOCATED_KEYS 32

struct pool {
    atomic_bool is_valid; /* cleared by a fork */
    _Atomic unsigned count, unclaimed;
    _Atomic unsigned first_free;               /* a hint */
    struct thread *_Atomic blocks[MAX_BLOCKS]; /* but for the first */
    struct thread first_block[BLOCK_THREADS];
};

__thread struct thread_locals thread_locals __attribute__((tls_model("initial-exec")));

static struct pool *_Atomic shared_pool;
static pthread_key_t end_key;
static atomic_bool has_end_key;
static void (*end_handler)(void *thread);

void threads_init(void (*on_end)(void *thread))
{
    end_handler = on_end;
    if (!has_end_key)
        has_end_key = pthread_key_create(&end_key, on_end) == 0;
}

bool threads_share_end(__typeof__(&pthread_key_create) create,
                       __typeof__(&pthread_key_delete) delete)
{
    if (!has_end_key || end_key >= PREALLOCATED_KEYS || !create || !delete)
        return false;
    /* It gives out the lowest that is free. */
    pthread_key_t keys[PREALLOCATED_KEYS], key = 0;
    size_t count = 0;
    while (create(&key, end_handler) == 0 && (keys[count++] = key) < end_key)
        continue;
    while (count--) {
        if (keys[count] != end_key)
            delete (keys[count]);
    }
    return key == end_key;
}

static struct pool *get_pool(void)
{
    struct pool *pool = shared_pool;
    if (!pool && may_call_kernel()) {
        struct pool *fresh = memory_map_uninherited(sizeof *fresh);
        if (!fresh)
            return NULL;
        fresh->is_valid = true;
        if (atomic_compare_exchange_strong(&shared_pool, &pool, fresh))
            return fresh;
        SYSTEM_CALL(munmap, fresh, sizeof *fresh);
    }
    return pool && pool->is_valid ? pool : NULL;
}

/* NULL if it has not been mapped. */
static struct thread *block_at(struct pool *pool, unsigned number)
{
    return number ? pool->blocks[number] : pool->first_block;
}

static struct thread *thread_at(struct pool *pool, unsigned index)
{
    return &block_at(pool, index / BLOCK_THREADS)[index % BLOCK_THREADS];
}

static bool provide_block(struct pool *pool, unsigned number)
{
    if (number >= MAX_BLOCKS)
        return false;
    if (block_at(pool, number))
        return true;
    struct thread *none = NULL;
    struct thread *fresh = may_call_kernel() ? memory_map_uninherited(BLOCK_SIZE) : NULL;
    if (fresh && !atomic_compare_exchange_strong(&pool->blocks[number], &none, fresh))
        SYSTEM_CALL(munmap, fresh, BLOCK_SIZE);
    return fresh;
}

void threads_reset_after_fork(void)
{
    struct pool *pool = shared_pool;
    if (pool)
        pool->is_valid = true;
    /* The kernel has wiped it, unless it is too old to, or an emulator. */
    for (unsigned i = 0; pool && i < pool->count; i++)
        *thread_at(pool, i) = (struct thread){0};
    if (pool)
        pool->count = pool->unclaimed = pool->first_free = 0;
    thread_locals.thread = NULL;
    thread_locals.exposed_pid = 0;
}

struct thread *thread_take(void)
{
    struct pool *pool = get_pool();
    if (!pool)
        return NULL;
    for (unsigned i = pool->first_free; provide_block(pool, i / BLOCK_THREADS); i++) {
        struct thread *thread = thread_at(pool, i);
        if (thread->is_taken || atomic_exchange(&thread->is_taken, true))
            continue;
        thread->index = i;
        unsigned count = pool->count;
        while (count <= i && !atomic_compare_exchange_weak(&pool->count, &count, i + 1))
            continue;
        pool->first_free = i + 1;
        thread->refuses_timer = thread->has_chosen_name = thread->is_writing = false;
        thread->hidden_signals = thread->masked_signals = 0;
        thread->stack_low = thread->stack_high = thread->end_rounds = 0;
        thread->name[0] = '\0';
        thread->name_ticks = 0;
        thread->calls = (struct call_notes){0};
        return thread;
    }
    return NULL;
}

void thread_release(struct thread *thread)
{
    struct pool *pool = shared_pool;
    unsigned index = thread->index;
    thread->tid = 0;
    thread->is_taken = false;
    unsigned first = pool->first_free;
    while (index < first && !atomic_compare_exchange_weak(&pool->first_free, &first, index))
        continue;
}

void thread_postpone_end(struct thread *thread)
{
    pthread_setspecific(end_key, thread);
}

void thread_bind(struct thread *thread)
{
    thread->tid = SYSTEM_CALL(gettid);
    thread_locals.thread = thread;
    if (has_end_key)
        thread_postpone_end(thread);
}

struct thread *thread_find(int32_t tid)
{
    struct thread *thread = NULL;
    while ((thread = thread_next(thread)) && thread->tid != tid)
        continue;
    return thread;
}

struct thread *thread_claim(void)
{
    struct thread *thread = thread_locals.thread;
    if (thread)
        return thread->tid ? thread : NULL;
    struct pool *pool = thread_locals.has_ended || !may_call_kernel() ? NULL : get_pool();
    if (!pool)
        return NULL;
    int32_t tid = SYSTEM_CALL(gettid);
    thread = pool->unclaimed ? thread_find(tid) : NULL;
    if (thread && atomic_exchange(&thread->is_unclaimed, false))
        pool->unclaimed--;
    if (!thread && !(thread = thread_take()))
        return NULL;
    thread->tid = tid;
    thread_locals.thread = thread;
    /* This may be a signal handler, so the thread's end goes unnoticed rather than allocate. */
    if (has_end_key && end_key < PREALLOCATED_KEYS)
        thread_postpone_end(thread);
    return thread;
}

struct thread *thread_find_or_add(int32_t tid)
{
    struct thread *thread = thread_find(tid);
    if (!thread && (thread = thread_take())) {
        shared_pool->unclaimed++;
        thread->is_unclaimed = true;
        thread->tid = tid;
    }
    return thread;
}

struct thread *thread_next(struct thread *previous)
{
    struct pool *pool = shared_pool;
    if (!pool)
        return NULL;
    for (unsigned i = previous ? previous->index + 1 : 0, end = pool->count; i < end; i++) {
        struct thread *thread = thread_at(pool, i);
        if (thread->tid)
            return thread;
    }
    return NULL;
}

bool is_thread_record(const void *address)
{
    struct pool *pool = shared_pool;
    for (unsigned i = 0; pool && i < MAX_BLOCKS && block_at(pool, i); i++) {
        if ((uintptr_t)address - (uintptr_t)block_at(pool, i) < BLOCK_SIZE)
            return true;
    }
    return false;
}

void *thread_scratch(size_t size)
{
    SHIELDED;
    struct scratch *scratch = &thread_locals.scratch;
    if (scratch->start)
        SYSTEM_CALL(munmap, scratch->start, scratch->size);
    *scratch = (struct scratch){size ? memory_map(NULL, size) : NULL, size};
    return scratch->start;
}
