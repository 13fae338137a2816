/* Stops itself, and then goes through much of libc: switches, callbacks, recursion and alloca(). */
#include <math.h>
#include <regex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

static int compare(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

int main(void)
{
    raise(SIGSTOP);
    char *texts[4], date[32];
    for (int i = 0; i < 4; i++) {
        if (asprintf(&texts[i], "%f %-5s %lx", 6.5 - i, "ab", random()) < 0)
            return 1;
    }
    qsort(texts, 4, sizeof *texts, compare);
    regex_t pattern;
    regcomp(&pattern, "b|c", REG_EXTENDED);
    strftime(date, sizeof date, "%F %a", gmtime(&(time_t){0}));
    printf("%s %d %Lg\n", date, regexec(&pattern, texts[0], 0, NULL, 0),
           lgammal(strtod(texts[0], NULL)));
    for (int i = 0; i < 4; i++)
        free(texts[i]);
    return 0;
}
