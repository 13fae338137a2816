#include "program/runtime/status.h"

#include <fcntl.h>

#include "common/wire/digits.h"
#include "program/runtime/safe/system.h"

#define LONGEST_LINE 64 /* of those that matter */

static bool take_key(const char **line, const char *key)
{
    const char *at = *line;
    for (; *key && *key == *at; key++)
        at++;
    if (!*key)
        *line = at;
    return !*key;
}

static void read_line(const char *line, struct status *status)
{
    if (take_key(&line, "NSpid:\t")) {
        take_number(&line, 10);
        status->is_nested = *line;
    } else if (take_key(&line, "Threads:\t")) {
        status->threads = take_number(&line, 10);
    } else if (take_key(&line, "SigQ:\t")) {
        status->queued_signals = take_number(&line, 10);
        status->signal_limit = take_number(&line, 10);
    } else if (take_key(&line, "SigBlk:\t")) {
        status->blocked_signals = take_number(&line, 16);
    } else if (take_key(&line, "SigCgt:\t")) {
        status->caught_signals = take_number(&line, 16);
    } else if (take_key(&line, "Seccomp:\t")) {
        status->filters = *line != '0';
    } else if (take_key(&line, "Seccomp_filters:\t")) {
        status->filters = take_number(&line, 10);
    }
}

bool status_read(int32_t tid, struct status *status)
{
    char text[2048] = "", line[LONGEST_LINE + 1] = "";
    char *end = put_text(text, "/proc/self");
    put_text(tid ? put_number(put_text(end, "/task/"), tid, 10) : end, "/status");
    /* An emulated kernel may leave lines out. */
    *status = (struct status){.signal_limit = UINT64_MAX, .caught_signals = UINT64_MAX};
    long file = SYSTEM_CALL(openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    size_t length = 0;
    for (long count = sizeof text; count == sizeof text;) {
        count = SYSTEM_CALL(read, file, text, sizeof text);
        for (long i = 0; i < count; i++, status->size++) {
            if (text[i] == '\n') {
                line[length] = '\0';
                read_line(line, status);
                length = 0;
            } else if (length < LONGEST_LINE) {
                line[length++] = text[i];
            }
        }
    }
    SYSTEM_CALL(close, file);
    return status->size;
}
