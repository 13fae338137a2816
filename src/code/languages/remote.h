/* Reads another process's memory through a small cache, which lasts for one job. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REMOTE_BLOCK_SIZE 1024
#define REMOTE_BLOCK_COUNT 32

struct remote {
    int32_t tid;
    uint64_t addresses[REMOTE_BLOCK_COUNT];
    uint8_t blocks[REMOTE_BLOCK_COUNT][REMOTE_BLOCK_SIZE];
};

/* Forgets what it has read. Any living thread of the process will do. */
void remote_begin(struct remote *remote, int32_t tid);

/* Reads all the bytes, or returns false. */
bool remote_read(struct remote *remote, void *to, uint64_t address, size_t size);
