/*
 * Which function a stack's time counts for. Every table goes by these rules, and the page gets
 * their results, so that all agree. A user cannot change an interpreter or a standard library, so
 * their time goes to the code that called them.
 */
#pragma once

#include "code/languages/traits.h"
#include "read/profile/profile.h"

struct attribution {
    const struct profile *profile;
    struct known_function *functions; /* filled in as they are asked for */
    uint32_t *wait_callers;           /* by function */
};

/* `weights` are by stack. */
struct attribution attribution_create(const struct profile *profile, const double *weights);
void attribution_clear(struct attribution *attribution);

struct function_traits frame_traits(const struct attribution *attribution, uint32_t frame);
/* Whether it is a named function of the program or a script, and not of a standard library. */
bool frame_is_users(const struct attribution *attribution, uint32_t frame);

/* The stack without its state, and without the insides of a script's runtime. */
uint32_t innermost_code(const struct profile *profile, uint32_t stack);
/* The same, but Setae's own work is not its caller's. */
uint32_t running_code(const struct profile *profile, uint32_t stack);
#define is_setaes_work(profile, function) \
    (g_strcmp0(function_name(profile, function), FRAME_SETAE) == 0)
bool stack_is_setaes_work(const struct profile *profile, uint32_t stack);
/* The same without the kernel's frames: every wait ends in its scheduler. */
uint32_t innermost_user_code(const struct profile *profile, uint32_t stack);

/* The stack of its caller, past a script's runtime; PROFILE_NONE above the outermost script. */
uint32_t visible_caller(const struct profile *profile, uint32_t stack);

/* For code without a name, the nearest caller in its library that has one; otherwise `stack`. */
uint32_t nearest_named(const struct profile *profile, uint32_t stack);

/* Where a thread was, in functions. Any but the caller may be PROFILE_NONE. */
struct site {
    enum thread_state state;
    uint32_t origin; /* above a caller that has no name, or only wraps the wait: a better one */
    uint32_t caller; /* the running function; or the program's own that waited, if that is known */
    uint32_t call;   /* what it called in order to wait */
};

struct site stack_site(const struct attribution *attribution, uint32_t stack);

/* The function that a reader would know it by. */
static inline uint32_t site_head(struct site site)
{
    return site.origin == PROFILE_NONE ? site.caller : site.origin;
}

/* The stack that ends in the call of its wait, or in the caller if there is none. */
uint32_t stack_of_call(const struct attribution *attribution, uint32_t stack);

/* The one function of a stack: the caller of its wait, or its innermost code outside the kernel. */
uint32_t stack_function(const struct attribution *attribution, uint32_t stack);

/* Whether this is one of the FRAME_ names or a reason, and so no code. */
bool is_pseudo_function(const struct profile *profile, uint32_t function);
/* Whether it is of the form "libfoo.so+0x1a40". */
bool is_unnamed(const char *name);
/* Whether its time is known from samples of running code, and not from a clock. */
bool stack_is_sampled(const struct profile *profile, uint32_t stack);

static inline uint32_t parent_of(const struct profile *profile, uint32_t stack)
{
    return profile_stack_at(profile, stack)->parent;
}

static inline uint32_t function_of(const struct profile *profile, uint32_t stack)
{
    return stack == PROFILE_NONE ? stack : profile_leaf_frame(profile, stack)->function;
}

/* NULL for PROFILE_NONE. */
static inline const char *function_name(const struct profile *profile, uint32_t function)
{
    return function == PROFILE_NONE ? NULL : profile_function_at(profile, function)->name;
}
