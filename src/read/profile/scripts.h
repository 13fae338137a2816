/* The frames of Python, Java and JavaScript, which the model knows by their categories. */
#pragma once

#include "common/events/script.h"
#include "read/profile/profile.h"

enum frame_kinds {
    FRAMES_ALL,
    FRAMES_SCRIPT,
    FRAMES_NATIVE,
};

/* What stands for a stack of which a filter has left nothing. */
#define FRAME_ONLY_NATIVE "[native code]"
#define FRAME_ONLY_SCRIPT "[script code]"

uint32_t profile_add_script_frame(struct profile *profile, const struct script_function *function,
                                  uint32_t line);

/* Quick, and false for nearly all profiles without script frames. */
bool profile_may_have_scripts(const struct profile *profile);

/* LANGUAGE_NONE for native code. A remark of Setae's has the language of the frames around it. */
enum script_language frame_language(const struct profile *profile,
                                    const struct profile_frame *frame);
#define frame_is_script(profile, frame) (frame_language(profile, frame) != LANGUAGE_NONE)

/* The part of a stack that ends in its last script function, or PROFILE_NONE. */
uint32_t profile_innermost_script(const struct profile *profile, uint32_t stack);

/* The file of a function that is in no library, as a script's is. Otherwise NULL. */
const char *script_file(const struct profile *profile, uint32_t function);

/* For each function, whether it is a script's. Newly allocated. */
bool *profile_find_script_functions(const struct profile *profile);

/* The frames that say what state a thread was in, or what its stack lacks, are of every kind. */
bool frame_is_of_kinds(const struct profile *profile, const struct profile_frame *frame,
                       enum frame_kinds kinds);
