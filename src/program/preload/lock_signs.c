#include "program/preload/lock_signs.h"

#include "program/preload/hooks.h"
#include "program/runtime/safe/symbols.h"

/* Room for any lock and for any attributes. */
union specimen {
    uint32_t words[16];
    uint64_t alignment;
};

struct sign_place sign_places[LOCK_SIGN_COUNT];

/* An old glibc has these only with libpthread. */
static void call(const char *name, void *first, uintptr_t second)
{
    int (*function)(void *, uintptr_t, uintptr_t) = symbol_find_next(name) ?: symbol_find(name);
    if (function)
        function(first, second, 0);
}

static void make_lock(union specimen *lock, enum lock_sign sign, bool shows)
{
    static const char names[][3][32] = {
        [MUTEX_IS_SHARED] = {"pthread_mutexattr_init", "pthread_mutexattr_setpshared",
                             "pthread_mutex_init"},
        [CONDITION_IS_SHARED] = {"pthread_condattr_init", "pthread_condattr_setpshared",
                                 "pthread_cond_init"},
        [RWLOCK_IS_SHARED] = {"pthread_rwlockattr_init", "pthread_rwlockattr_setpshared",
                              "pthread_rwlock_init"},
    };
    union specimen attributes = {0};
    if (sign == SEMAPHORE_IS_SHARED) {
        call("sem_init", lock, shows);
    } else if (sign != MUTEX_IS_HELD) {
        call(names[sign][0], &attributes, 0);
        call(names[sign][1], &attributes, shows ? PTHREAD_PROCESS_SHARED : PTHREAD_PROCESS_PRIVATE);
        call(names[sign][2], lock, (uintptr_t)&attributes);
    } else if (shows) {
        union specimen held = {0};
        ORIGINAL(pthread_mutex_lock)((pthread_mutex_t *)&held);
        *lock = held;
        ORIGINAL(pthread_mutex_unlock)((pthread_mutex_t *)&held);
    }
}

void lock_sign_learn(enum lock_sign sign)
{
    /* An interposer behind us may take locks of its own. */
    static __thread bool is_learning __attribute__((tls_model("initial-exec")));
    struct sign_place *place = &sign_places[sign];
    if (place->word_plus_one || is_learning)
        return;
    is_learning = true;
    union specimen plain = {0}, other = {0};
    make_lock(&plain, sign, false);
    make_lock(&other, sign, true);
    is_learning = false;
    uint32_t word = 0;
    while (word < COUNT_OF(plain.words) && plain.words[word] == other.words[word])
        word++;
    if (word == COUNT_OF(plain.words)) {
        place->word_plus_one = 1;
        return;
    }
    /* A mutex that others wait for is held in yet another way. */
    place->bits = sign == MUTEX_IS_HELD ? UINT32_MAX : plain.words[word] ^ other.words[word];
    place->plain = plain.words[word];
    place->word_plus_one = word + 1;
}
