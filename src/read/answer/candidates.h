/* What a user could make faster, in the user's own terms: functions, and commands or targets. */
#pragma once

#include "read/answer/attribution.h"

/* A part with this share of the whole is offered in its place. */
#define NEARLY_ALL 0.8

/*
 * By process: the name of the command that it counts for, or NULL for the first process and its
 * forks. In a build that is its target, and what only starts targets has none. The names are those
 * of `labels`.
 */
const char **command_names(const struct profile *profile, const GArray *labels, bool is_build);

/* By function: the weight of the stacks that hold it. `weights` are by stack. */
double *function_totals(const struct profile *profile, const double *weights);

/* Clears the modules that are a lesser part of their package's import, which a user avoids whole.
 */
void leave_out_submodules(const struct attribution *attribution, const double *totals,
                          bool *by_function);

/* By library: whether it runs scripts, as a JVM does. */
bool *runtime_libraries(const struct profile *profile);

/*
 * The innermost function of the stack that is the program's own and `is_large`, which is by
 * function. PROFILE_NONE if there is none.
 */
uint32_t stack_target(const struct attribution *attribution, uint32_t stack, const bool *is_large,
                      const bool *runtimes);

/* Multiply in the factor of each chosen function or process, for all that it calls or starts. */
double *stack_factors(const struct profile *profile, const double *by_function);
double *process_factors(const struct profile *profile, const double *by_process);
