/* Each address's rule is worked out once. When the cache is full, it starts again. */
#pragma once

#include "code/unwind/rule.h"

struct rule_cache *rule_cache_create(void);
void rule_cache_destroy(struct rule_cache *cache);
void rule_cache_clear(struct rule_cache *cache);

/* Valid until the next call. */
struct rule *rule_cache_find(struct rule_cache *cache, const struct cpu *cpu, struct binary *binary,
                             uint64_t address, bool is_return_address);

/* The same for several threads at once. It removes no rule, and so gives NULL if there is no room.
 */
struct rule *rule_cache_find_shared(struct rule_cache *cache, const struct cpu *cpu,
                                    struct binary *binary, uint64_t address,
                                    bool is_return_address);
