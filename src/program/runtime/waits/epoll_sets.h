/* epoll tells which descriptor is ready by a value of the program's choosing. This leads back. */
#pragma once

#include <stdint.h>

void epoll_sets_note(int set, int descriptor, uint64_t value);

/* The descriptor that was last given this value, or -1 if that has been forgotten. */
int epoll_sets_find(int set, uint64_t value);
