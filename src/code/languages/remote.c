#include "code/languages/remote.h"

#include <string.h>

#include "common/base/keys.h"
#include "common/proc/system_call.h"

void remote_begin(struct remote *remote, int32_t tid)
{
    remote->tid = tid;
    memset(remote->addresses, 0, sizeof remote->addresses);
}

static const uint8_t *block_at(struct remote *remote, uint64_t start)
{
    size_t slot = (key_hash((void *)start) >> 16) % REMOTE_BLOCK_COUNT;
    uint64_t *held = &remote->addresses[slot];
    if (*held != start) {
        size_t size = task_read_memory(remote->tid, start, remote->blocks[slot], REMOTE_BLOCK_SIZE);
        *held = size == REMOTE_BLOCK_SIZE ? start : 0;
    }
    return *held ? remote->blocks[slot] : NULL;
}

bool remote_read(struct remote *remote, void *to, uint64_t address, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t skipped = (address + done) % REMOTE_BLOCK_SIZE;
        const uint8_t *block = block_at(remote, address + done - skipped);
        if (!block)
            return false;
        size_t part = MIN(size - done, REMOTE_BLOCK_SIZE - skipped);
        memcpy((uint8_t *)to + done, block + skipped, part);
        done += part;
    }
    return true;
}
