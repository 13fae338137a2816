/* Looks at a program's file, to see what keeps the runtime out of it. */
#pragma once

#include "common/wire/obstacle.h"

/* For a script, this judges its interpreter. OBSTACLE_NONE also if there is no such program. */
enum obstacle image_obstacle(const char *path);

/* For people; NULL for OBSTACLE_NONE. */
const char *obstacle_text(enum obstacle obstacle);
