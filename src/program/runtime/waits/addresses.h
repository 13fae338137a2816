/* Names for sockets that both ends arrive at on their own. */
#pragma once

#include <stddef.h>

#include "common/wire/touch.h"

#define CHANNEL_ID_BITS 36

/* What a descriptor leads to. Only the lowest CHANNEL_ID_BITS of the id count. */
struct channel {
    enum medium medium;
    uint64_t id;
};

/* MEDIUM_NONE for a connection to another host. */
struct channel socket_channel(int descriptor, uint64_t inode);

/* The listener that connect() would reach with this address, if it is on this host. */
struct channel listener_named(const void *address, size_t size);
