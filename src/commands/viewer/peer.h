/* Who is at the other end of a loopback connection. */
#pragma once

#include <stdint.h>

enum peer {
    PEER_UNKNOWN, /* the kernel does not say */
    PEER_OWNER,   /* this user, the one who called sudo, or root */
    PEER_STRANGER,
};

enum peer peer_on_port(uint16_t their_port, uint16_t our_port);
