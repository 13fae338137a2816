/* What a language needs done inside the program. The recorder's side is in code/languages. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Any member may be NULL. */
struct language {
    /* For a process that has just joined. */
    void (*join)(void);
    /* This object may be the language's runtime, which has been loaded since and is starting. */
    void (*notice)(const struct link_map *object);
    /* The program is about to start a thread. */
    void (*before_thread)(void);
};

extern const struct language python_inside, hotspot_inside, node_inside;
