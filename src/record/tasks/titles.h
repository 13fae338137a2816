/* A server's forked workers never exec, and tell their roles by writing over their arguments. */
#pragma once

#include "record/tasks/tasks.h"

/*
 * Tells the tasks stage the first title that each such process is seen with. It looks at one each
 * time that its age has doubled between `before` and `now`.
 */
void titles_read(struct tasks *tasks, uint64_t before, uint64_t now);
