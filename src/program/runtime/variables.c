#include "program/runtime/variables.h"

#include <stdio.h>
#include <string.h>

#include "program/runtime/environ.h"
#include "program/runtime/sockets.h"

bool variable_is_on(const char *name)
{
    static const char *const answers[] = {"0", "1", "no", "yes", "false", "true", "off", "on"};
    const char *value = environ_get(name);
    if (!value)
        return false;
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        if (strcasecmp(value, answers[i]) == 0)
            return i % 2;
    }
    char message[64];
    snprintf(message, sizeof message, "%s must be 1 or 0; taking it as 0", name);
    complain(message);
    return false;
}

void variables_print_help(void)
{
    complain("variables for a program that links or preloads the library:\n"
             "  SETAE_STARTUP=1      record from the moment the library is loaded\n"
             "  SETAE_SHUTDOWN=FILE  write the profile at the end; with %p, one for each process\n"
             "  SETAE_INTERVAL=TIME  between samples (1ms; a bare number is milliseconds)\n"
             "  SETAE_BUFFER=SIZE    memory for the history; the oldest goes first (128MiB)\n"
             "  SETAE_DURATION=TIME  keep only the last so much time (a bare number is seconds)\n"
             "  SETAE_THREADS=LIST   keep only these threads, as in worker,io*,pid:123\n"
             "  SETAE_FEATURES=LIST  any of paused, split, embed-source, wait-all, keep-secrets,\n"
             "                       native-only, memory, io\n"
             "  SETAE_ENGINE=NAME    auto, perf or timer (auto)\n"
             "  SETAE_FORMAT=NAME    firefox, gecko or pprof (firefox)\n"
             "  SETAE_SIGNAL=NAME    the timer engine's first choice, SIGURG or SIGWINCH\n"
             "  SETAE_RECORDER=PATH  the setae program (beside the library, or on PATH)\n"
             "  SETAE_HELP=1         print this list");
}
