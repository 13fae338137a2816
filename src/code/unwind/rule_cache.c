#include "code/unwind/rule_cache.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define RULE_LIMIT UINT16_MAX
#define TRIES_BEFORE_SLEEP 2000
#define SLOT_BITS 17
#define SLOT_COUNT (1 << SLOT_BITS)

/* Module numbers are never reused, so nothing needs removing when a module goes. */
struct cached_rule {
    uint64_t key;
    uint32_t module;
    struct rule rule;
};

/* The rules lie apart from the slots, in order of arrival, so that few of them touch few pages. */
struct rule_cache {
    GMutex adding; /* also guards the binaries' tables, which are filled as they are read */
    uint32_t count;
    _Atomic uint16_t slots[SLOT_COUNT]; /* 1 more than an index into `rules`; 0 if free */
    struct cached_rule rules[RULE_LIMIT];
};

struct rule_cache *rule_cache_create(void)
{
    return g_new0(struct rule_cache, 1);
}

static void free_rules(struct rule_cache *cache)
{
    while (cache->count)
        free(cache->rules[--cache->count].rule.general);
}

void rule_cache_destroy(struct rule_cache *cache)
{
    free_rules(cache);
    g_mutex_clear(&cache->adding);
    g_free(cache);
}

/* Leaves *slot at the rule's, or else at the first free one. */
static struct rule *search(struct rule_cache *cache, uint64_t key, uint32_t module, size_t *slot)
{
    /* Pairs with the store in add(). */
    for (unsigned number;
         (number = atomic_load_explicit(&cache->slots[*slot], memory_order_acquire));
         *slot = (*slot + 1) % SLOT_COUNT) {
        struct cached_rule *cached = &cache->rules[number - 1];
        if (cached->key == key && cached->module == module)
            return &cached->rule;
    }
    return NULL;
}

static struct rule *add(struct rule_cache *cache, const struct cached_rule *rule, size_t slot)
{
    struct cached_rule *added = &cache->rules[cache->count++];
    *added = *rule;
    atomic_store_explicit(&cache->slots[slot], cache->count, memory_order_release);
    return &added->rule;
}

/* A rule takes less time to describe than a sleeper takes to wake. */
static void lock_eagerly(GMutex *mutex)
{
    for (unsigned tries = 0; tries < TRIES_BEFORE_SLEEP; tries++) {
        if (g_mutex_trylock(mutex))
            return;
    }
    g_mutex_lock(mutex);
}

struct rule *rule_cache_find_shared(struct rule_cache *cache, const struct cpu *cpu,
                                    struct binary *binary, uint64_t address, bool is_return_address)
{
    uint64_t key = address << 2 | is_return_address << 1 | (binary->machine == cpu->elf_machine);
    uint64_t hash = (key + ((uint64_t)binary->module << 40)) * UINT64_C(0x9e3779b97f4a7c15);
    size_t slot = hash >> (64 - SLOT_BITS);
    struct rule *rule = search(cache, key, binary->module, &slot);
    if (G_LIKELY(rule))
        return rule;

    lock_eagerly(&cache->adding);
    rule = search(cache, key, binary->module, &slot);
    if (!rule && cache->count < RULE_LIMIT) {
        struct cached_rule found = {key, binary->module};
        rule_describe(&found.rule, cpu, binary, address, is_return_address);
        rule = add(cache, &found, slot);
    }
    g_mutex_unlock(&cache->adding);
    return rule;
}

void rule_cache_clear(struct rule_cache *cache)
{
    free_rules(cache);
    memset(cache->slots, 0, sizeof cache->slots);
}

struct rule *rule_cache_find(struct rule_cache *cache, const struct cpu *cpu, struct binary *binary,
                             uint64_t address, bool is_return_address)
{
    if (cache->count == RULE_LIMIT)
        rule_cache_clear(cache);
    return rule_cache_find_shared(cache, cpu, binary, address, is_return_address);
}
