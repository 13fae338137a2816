/*
 * A journal is a header, a description of the recording, and from the next multiple of
 * JOURNAL_BLOCK_SIZE on, blocks in any order. Each block holds a piece of one chunk, and is used
 * again once that chunk has been dropped. The header says which part of each stream belongs there.
 * It never covers bytes that are being overwritten, nor missing ones unless the disk is far behind.
 */
#pragma once

#include <stddef.h>
#include <zlib.h>

#include "common/stored/entries.h"

#define JOURNAL_MAGIC "SETAEJNL"
#define JOURNAL_VERSION 3
#define JOURNAL_BLOCK_SIZE 4096
#define JOURNAL_STREAMS 16

/* The same in every version. */
struct journal_preamble {
    char magic[8];
    uint32_t version;
    uint32_t description_size;
};

struct journal_range {
    uint64_t start, end; /* offsets in a stream */
};

struct journal_header {
    struct journal_preamble preamble;
    uint64_t whole_from;
    struct journal_range streams[JOURNAL_STREAMS]; /* by enum history_share */
    uint32_t description_checksum;
    uint32_t checksum; /* of the fields above */
};

/* Its bytes follow it. */
struct journal_block {
    uint64_t offset; /* in its stream */
    uint16_t size;
    uint8_t share;
    uint8_t starts_chunk;
    uint32_t checksum; /* of the fields above, and then the bytes */
};

#define JOURNAL_BLOCK_ROOM (JOURNAL_BLOCK_SIZE - sizeof(struct journal_block))

/* After the description, version 1 has a ring that holds a single stream at its own offsets. */
struct journal_header_1 {
    struct journal_preamble preamble;
    uint64_t capacity; /* of the ring */
    struct journal_range stream;
    uint64_t whole_from;
};

static_assert(sizeof(struct journal_header) == 288 && sizeof(struct journal_block) == 16 &&
                  sizeof(struct journal_header_1) == 48 && SHARE_COUNT <= JOURNAL_STREAMS,
              "the layout is fixed");

static inline uint64_t journal_block_position(const struct journal_header *header, uint64_t index)
{
    uint64_t taken = sizeof *header + header->preamble.description_size;
    return ((taken + JOURNAL_BLOCK_SIZE - 1) / JOURNAL_BLOCK_SIZE + index) * JOURNAL_BLOCK_SIZE;
}

static inline uint32_t journal_checksum(const void *bytes, uint32_t size)
{
    return crc32(0, bytes, size);
}

static inline uint32_t journal_header_checksum(const struct journal_header *header)
{
    return journal_checksum(header, offsetof(struct journal_header, checksum));
}

static inline uint32_t journal_block_checksum(const struct journal_block *block, const void *bytes)
{
    return crc32(journal_checksum(block, offsetof(struct journal_block, checksum)), bytes,
                 block->size);
}
