#include "program/runtime/waits/addresses.h"

#include <netinet/in.h>
#include <sys/un.h>

#include "program/runtime/safe/memory.h"

struct address {
    socklen_t size;
    union {
        sa_family_t family;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
};

struct endpoint {
    uint64_t host, port;
    bool is_loopback;
};

static bool read_address(long call, int descriptor, struct address *address)
{
    *address = (struct address){.size = sizeof address->local};
    return filter_system_call(call, descriptor, (long)&address->local, (long)&address->size, 0, 0,
                              0) == 0;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = scatter(hash ^ value);
    return hash ^ hash >> 32;
}

static bool is_ip(const struct address *address)
{
    return address->family == AF_INET || address->family == AF_INET6;
}

/* A listener for IPv6 sees a client of IPv4 under a mapped address. */
static struct endpoint endpoint_of(const struct address *address)
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    struct endpoint endpoint = {.port = address->v4.sin_port};
    if (address->family == AF_INET || IN6_IS_ADDR_V4MAPPED(v6)) {
        endpoint.host = address->family == AF_INET ? address->v4.sin_addr.s_addr : v6->s6_addr32[3];
        endpoint.is_loopback = ntohl(endpoint.host) >> 24 == IN_LOOPBACKNET;
    } else {
        endpoint.is_loopback = IN6_IS_ADDR_LOOPBACK(v6);
        for (size_t i = 0; i < COUNT_OF(v6->s6_addr32); i++)
            endpoint.host = mix(endpoint.host, v6->s6_addr32[i]);
    }
    return endpoint;
}

/* A connection to one of the host's own addresses comes from that address. */
static bool is_within_host(struct endpoint own, struct endpoint peer)
{
    return peer.is_loopback || own.host == peer.host;
}

static struct channel listener_at(const struct address *address)
{
    uint64_t id = is_ip(address) ? endpoint_of(address).port : 0;
    const char *path = address->local.sun_path;
    size_t size = smaller(address->size, sizeof address->local) - sizeof address->family;
    /* A path ends at its NUL, and an abstract name at its size. */
    for (size_t i = 0; address->family == AF_UNIX && i < size && (path[i] || !path[0]); i++)
        id = mix(id, path[i] + 1);
    return (struct channel){MEDIUM_LISTENER, id & ((UINT64_C(1) << CHANNEL_ID_BITS) - 1)};
}

static bool is_listening(int descriptor)
{
    int value = 0;
    socklen_t size = sizeof value;
    SYSTEM_CALL(getsockopt, descriptor, SOL_SOCKET, SO_ACCEPTCONN, &value, &size);
    return value;
}

static struct channel connection_between(struct endpoint own, struct endpoint peer)
{
    uint64_t here = mix(mix(0, own.host), own.port), there = mix(mix(0, peer.host), peer.port);
    return (struct channel){is_within_host(own, peer) ? MEDIUM_IP_SOCKET : MEDIUM_NONE,
                            (here + there) << 1 | (here < there)};
}

struct channel socket_channel(int descriptor, uint64_t inode)
{
    struct address own, peer;
    if (!read_address(SYS_getsockname, descriptor, &own) || !(is_ip(&own) || own.family == AF_UNIX))
        return (struct channel){MEDIUM_NONE};
    if (is_ip(&own) && read_address(SYS_getpeername, descriptor, &peer))
        return connection_between(endpoint_of(&own), endpoint_of(&peer));
    if (own.size > sizeof own.family && is_listening(descriptor))
        return listener_at(&own);
    return (struct channel){is_ip(&own) ? MEDIUM_NONE : MEDIUM_UNIX_SOCKET, inode};
}

struct channel listener_named(const void *given, size_t size)
{
    struct address address = {.size = smaller(size, sizeof address.local)};
    if (size <= sizeof address.family || !memory_is_readable(given, address.size))
        return (struct channel){MEDIUM_NONE};
    cpu_copy(&address.local, given, address.size);
    bool is_here =
        address.family == AF_UNIX || (is_ip(&address) && endpoint_of(&address).is_loopback);
    return is_here ? listener_at(&address) : (struct channel){MEDIUM_NONE};
}
