#include "common/wire/environment.h"

#include <string.h>

#include "common/wire/session.h"

#define ADDED_ENTRIES 3 /* the session, LD_PRELOAD and the closing NULL */

static const char *value_if_named(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char *environment_get(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++) {
        const char *value = value_if_named(*environment, name);
        if (value)
            return value;
    }
    return NULL;
}

static const char *get_or_empty(char *const *environment, const char *name)
{
    const char *value = environment_get(environment, name);
    return value ? value : "";
}

bool environment_has_preload(char *const *environment)
{
    return strstr(get_or_empty(environment, "LD_PRELOAD"), PRELOAD_NAME);
}

size_t environment_count(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

size_t environment_room(char *const *environment, const struct environment_change *change)
{
    size_t text = sizeof "LD_PRELOAD=:" + strlen(get_or_empty(environment, "LD_PRELOAD")) +
                  (change->preload ? strlen(change->preload) : 0);
    return environment_count(environment) + ADDED_ENTRIES + text / sizeof(char *) + 1;
}

/* Writes the list with the runtime, from wherever it was, replaced by `ours` at the end. */
static char *write_preload_list(char *at, const char *list, const char *ours)
{
    char *start = at;
    while (*(list += strspn(list, ": "))) {
        size_t length = strcspn(list, ": ");
        if (!memmem(list, length, PRELOAD_NAME, strlen(PRELOAD_NAME)))
            at = mempcpy(stpcpy(at, at == start ? "" : ":"), list, length);
        list += length;
    }
    *at = '\0';
    return ours ? stpcpy(stpcpy(at, at == start ? "" : ":"), ours) : at;
}

static bool is_session(const char *entry)
{
    return value_if_named(entry, SESSION_VARIABLE) ||
           value_if_named(entry, HIDDEN_SESSION_VARIABLE);
}

char **environment_apply(char *const *environment, const struct environment_change *change,
                         char **room)
{
    bool edits_preload =
        change->preload || (change->removes_preload && environment_has_preload(environment));
    bool edits_session = change->session_entry || change->removes_session;

    size_t count = environment_count(environment);
    char **next = room;
    for (size_t i = 0; i < count; i++) {
        char *entry = environment[i];
        if (!(edits_preload && value_if_named(entry, "LD_PRELOAD")) &&
            !(edits_session && is_session(entry)))
            *next++ = entry;
    }

    char *text = (char *)(room + count + ADDED_ENTRIES);
    if (change->session_entry)
        *next++ = (char *)change->session_entry;
    if (edits_preload) {
        char *list = stpcpy(text, "LD_PRELOAD=");
        char *end =
            write_preload_list(list, get_or_empty(environment, "LD_PRELOAD"), change->preload);
        if (end > list)
            *next++ = text;
    }
    *next = NULL;
    return room;
}
