/* Source maps (ECMA-426), which say where each part of a generated script came from. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LARGEST_SOURCE (64 << 20)

/* Both count from 0. */
struct source_place {
    uint32_t line, column;
};

struct source_origin {
    const char *file;
    uint32_t line;    /* from 0 */
    const char *name; /* of the word that starts at that very place; or NULL */
};

/* A regular file by its absolute path, as the thread sees it. NULL if there is none to be read. */
char *source_file_read(int32_t tid, const char *path);

/* The map that the script at `path` names at its end, in a file or inline; or NULL. */
struct source_map *source_map_find(int32_t tid, const char *path, const char *source);
void source_map_destroy(struct source_map *map);

/* The strings of both are the map's. */
bool source_map_origin(const struct source_map *map, struct source_place place,
                       struct source_origin *origin);
/* NULL if `map` is, or if it has several. */
const char *source_map_only_file(const struct source_map *map);
