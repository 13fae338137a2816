#include "read/profile/targets.h"

#include <math.h>
#include <string.h>

/* A pipeline starts its commands together, and a script in turn. A dispatcher refills slots. */
#define FEWEST_REFILLS 3
/* What a command spends less of its life on is an errand, and does not name it. */
#define LEAST_WRAPPED_SHARE 0.1

/* A process with all that it started. The indexes are of processes. */
struct family {
    uint32_t first_child, next_sibling;
    uint32_t made;  /* the first in it that compiles or links */
    uint32_t namer; /* if the family were a target */
    uint32_t shell; /* itself, or what it is a subshell of */
    bool dispatches;
};

struct finder {
    const struct profile *profile;
    const GArray *labels;
    struct family *families;
};

#define FOR_EACH_CHILD(child, finder, parent)                                              \
    for (uint32_t child = (finder)->families[parent].first_child; (child) != PROFILE_NONE; \
         (child) = (finder)->families[child].next_sibling)

/* A parent is the latest earlier process with that pid and origin, so there can be no cycle. */
uint32_t *process_parents(const struct profile *profile)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    uint32_t *parents = g_new(uint32_t, profile->processes->len + 1);
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile_process_at(profile, i);
        const struct profile_process *parent =
            g_hash_table_lookup(latest, GINT_TO_POINTER(process->parent_pid));
        parents[i] = parent && process->parent_pid && parent->host == process->host
                         ? (uint32_t)(parent - profile_process_at(profile, 0))
                         : PROFILE_NONE;
        g_hash_table_insert(latest, GINT_TO_POINTER(process->pid), (void *)process);
    }
    return parents;
}

static const struct subject *subject_at(const struct finder *finder, uint32_t process)
{
    return &label_at(finder->labels, process)->subject;
}

static double life_of(const struct finder *finder, uint32_t index)
{
    const struct profile_process *process = profile_process_at(finder->profile, index);
    return profile_lifetime(finder->profile, process->start, process->end);
}

static bool is_fork(const struct profile *profile, uint32_t parent, uint32_t child)
{
    const struct profile_process *a = profile_process_at(profile, parent);
    const struct profile_process *b = profile_process_at(profile, child);
    return a->name == b->name && a->command == b->command;
}

/* A subshell may end by running a command in its own place. Its forks show what it was. */
static bool is_subshell(const struct finder *finder, uint32_t parent, uint32_t process)
{
    bool was_fork = is_fork(finder->profile, parent, process);
    FOR_EACH_CHILD(child, finder, process)
        was_fork |= is_fork(finder->profile, parent, child);
    return was_fork;
}

/* Whether it often started a command when one had ended and another still ran. */
static bool refills_slots(const struct finder *finder, uint32_t parent)
{
    double first_end = INFINITY, last_end = -INFINITY, last_start = -INFINITY;
    unsigned refills = 0;
    FOR_EACH_CHILD(child, finder, parent) {
        const struct profile_process *process = profile_process_at(finder->profile, child);
        if (is_fork(finder->profile, parent, child))
            continue;
        bool is_refill = process->start < last_end && first_end <= process->start;
        refills += is_refill && process->start > last_start;
        last_start = process->start;
        first_end = is_refill ? fmin(last_end, process->end) : fmin(first_end, process->end);
        last_end = fmax(last_end, process->end);
    }
    return refills >= FEWEST_REFILLS;
}

/* A wrapper has in its arguments the program that it is to run. */
static bool wraps(const struct finder *finder, uint32_t parent, uint32_t inner)
{
    const char *command = profile_process_at(finder->profile, parent)->command;
    const char *program = subject_at(finder, inner)->program;
    if (subject_at(finder, parent)->role == COMMAND_WRAPS)
        return true;
    if (!command || !program || !*program || is_fork(finder->profile, parent, inner))
        return false;
    for (const char *at = strchr(command, ' '); at && (at = strstr(at + 1, program));) {
        if (strchr(" /'\"(;&|`\t\n", at[-1]) && strchr(" '\");&|`\t\n", at[strlen(program)]))
            return true;
    }
    return false;
}

/* What it makes, unless that is an errand; or else the longest command that it wraps; or itself. */
static uint32_t find_namer(const struct finder *finder, uint32_t parent)
{
    uint32_t made = finder->families[parent].made, longest = PROFILE_NONE;
    double life = life_of(finder, parent), making = 0, wrapping = 0, most = 0;
    FOR_EACH_CHILD(child, finder, parent) {
        uint32_t namer = finder->families[child].namer;
        double time = life_of(finder, child);
        if (subject_at(finder, namer)->role == COMMAND_MAKES) {
            making += time;
        } else if (wraps(finder, parent, namer) || wraps(finder, parent, child)) {
            wrapping += time;
            longest = time >= most ? namer : longest;
            most = fmax(most, time);
        }
    }
    if (making > life / 2 || (making > 0 && wrapping <= life / 2 && wraps(finder, parent, made)))
        return made;
    return longest != PROFILE_NONE && wrapping >= LEAST_WRAPPED_SHARE * life ? longest : parent;
}

/* After its children. A family that makes several things is no one target. */
static void study_family(const struct finder *finder, uint32_t process)
{
    struct family *family = &finder->families[process];
    enum command_role role = subject_at(finder, process)->role;
    family->made = family->namer = process;
    if (role == COMMAND_MAKES)
        return;
    family->made = PROFILE_NONE;
    family->dispatches = role == COMMAND_DISPATCHES || refills_slots(finder, process);
    FOR_EACH_CHILD(child, finder, process) {
        uint32_t made = finder->families[child].made;
        family->made = MIN(family->made, made);
        family->dispatches |=
            finder->families[child].dispatches ||
            (made != PROFILE_NONE &&
             !g_str_equal(subject_at(finder, made)->word, subject_at(finder, family->made)->word));
    }
    if (!family->dispatches)
        family->namer = find_namer(finder, process);
}

/* The first process, and what it only wraps, stand for the whole run. */
static void open_whole_run(const struct finder *finder, uint32_t process)
{
    for (struct family *family = &finder->families[process];
         family->first_child != PROFILE_NONE &&
         subject_at(finder, family->namer)->role != COMMAND_MAKES;
         family = &finder->families[process]) {
        family->dispatches = true;
        if (finder->families[family->first_child].next_sibling != PROFILE_NONE ||
            subject_at(finder, process)->role == COMMAND_DISPATCHES)
            return;
        process = family->first_child;
    }
}

struct targets targets_find(const struct profile *profile, const GArray *labels)
{
    uint32_t count = profile->processes->len, made = 0;
    struct targets targets = {array_of(struct target), g_new(uint32_t, count + 1),
                              process_parents(profile)};
    g_autofree struct family *families = g_new(struct family, count + 1);
    struct finder finder = {profile, labels, families};
    for (uint32_t i = 0; i < count; i++)
        families[i] = (struct family){PROFILE_NONE, PROFILE_NONE, .shell = i};
    for (uint32_t i = count; i-- > 0;) {
        study_family(&finder, i);
        if (targets.parents[i] == PROFILE_NONE) {
            open_whole_run(&finder, i);
        } else {
            families[i].next_sibling = families[targets.parents[i]].first_child;
            families[targets.parents[i]].first_child = i;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t parent = targets.parents[i], namer = families[i].namer;
        targets.by_process[i] = parent == PROFILE_NONE ? PROFILE_NONE : targets.by_process[parent];
        if (parent != PROFILE_NONE && is_subshell(&finder, families[parent].shell, i))
            families[i].shell = families[parent].shell;
        if (targets.by_process[i] != PROFILE_NONE || families[i].dispatches ||
            families[i].shell != i)
            continue;
        struct target target = {i, namer, label_at(labels, namer)->text,
                                subject_at(&finder, namer)->role == COMMAND_MAKES};
        targets.by_process[i] = g_array_append_val(targets.rows, target)->len - 1;
        made += target.is_made;
    }
    targets.is_build = made > 1;
    return targets;
}

void targets_clear(struct targets *targets)
{
    g_array_unref(targets->rows);
    g_free(targets->by_process);
    g_free(targets->parents);
}
