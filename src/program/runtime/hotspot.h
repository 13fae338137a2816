/*
 * HotSpot's compilers note which inlined method code belongs to only where a thread may be stopped,
 * unless DebugNonSafepoints is set. That flag changes no code, and the command line still wins.
 */
#pragma once

#include <link.h>

/* Before the machine reads its options. Does nothing for any other object. */
void hotspot_ask_for_positions(const struct link_map *object);
