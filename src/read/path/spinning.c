#include "read/path/spinning.h"

#include "read/path/lives.h"

#define LARGEST_TEAM 256
/* So many samples in a row are one wait, and no chance. */
#define LONG_SPIN_MS 20

enum use {
    USE_NONE,
    USE_BELOW, /* the stack passes through such a library */
    USE_SPINS, /* and has nothing of the program's above it */
};

static bool is_spinning_library(const char *name)
{
    static const char *const prefixes[] = {"libgomp", "libomp", "libiomp", "libmpi", "libopen-pal"};
    for (size_t i = 0; name && i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    }
    return false;
}

/* enum use, by stack. NULL if there is no such library. */
static uint8_t *find_uses(const struct profile *profile)
{
    g_autofree bool *spins = g_new0(bool, profile->libraries->len + 1);
    bool has_any = false;
    for (uint32_t i = 0; i < profile->libraries->len; i++)
        has_any |= spins[i] = is_spinning_library(profile_library_at(profile, i)->name);
    uint8_t *uses = has_any ? g_new0(uint8_t, profile->stacks->len + 1) : NULL;
    for (uint32_t i = 0; uses && i < profile->stacks->len; i++) {
        uint32_t parent = profile_stack_at(profile, i)->parent;
        uint32_t library = profile_leaf_function(profile, i)->library;
        enum use before = parent == PROFILE_NONE ? USE_NONE : uses[parent];
        const char *name =
            library == PROFILE_NONE ? NULL : profile_library_at(profile, library)->name;
        /* They yield and read the clock through libc and the kernel. */
        bool is_service = !name || g_str_has_prefix(name, "libc.") ||
                          profile_leaf_frame(profile, i)->category == CATEGORY_KERNEL;
        uses[i] = name && spins[library] ? USE_SPINS : is_service ? before : MIN(before, USE_BELOW);
    }
    return uses;
}

/* One that is still at work; or else, for a spinner that runs, one that has no CPU to go on with.
 */
static uint32_t find_worker(const struct profile *profile, const uint8_t *uses, const GArray *team,
                            const struct profile_sample *spin)
{
    double time = spin->time + spin->weight / 2;
    uint32_t starving = PROFILE_NONE;
    FOR_EACH(const uint32_t, member, team) {
        const struct profile_sample *sample =
            thread_sample_at(profile_thread_at(profile, *member), time);
        if (!sample || sample->time + sample->weight < time)
            continue;
        if (uses[sample->stack] != USE_SPINS)
            return *member;
        if (profile_stack_state(profile, sample->stack) == STATE_STARVED)
            starving = *member;
    }
    return profile_stack_state(profile, spin->stack) == STATE_RUNNING ? starving : PROFILE_NONE;
}

static void add_spin(Column *edges, struct edge spin)
{
    struct edge *last = column_last(edges);
    if (last && !last->wake && edge_has_blocked(last) && last->thread == spin.thread &&
        last->from == spin.from && last->end >= spin.start - ROUNDING_MS) {
        spin.start = last->start;
        edges->len--;
    }
    spin.relation = spin.end - spin.start < LONG_SPIN_MS ? RELATION_BRIEF : RELATION_DEPENDENCY;
    column_append(edges, &spin);
}

void add_spinning_edges(const struct profile *profile, Column *edges)
{
    g_autofree uint8_t *uses = find_uses(profile);
    g_autoptr(GArray) team = array_of(uint32_t);
    for (uint32_t i = 0; uses && i < profile->threads->len && team->len < LARGEST_TEAM; i++) {
        double used = 0, whole = 0;
        FOR_EACH(const struct profile_sample, sample,
                 thread_timed_samples(profile_thread_at(profile, i))) {
            bool runs = profile_stack_state(profile, sample->stack) == STATE_RUNNING;
            used += runs && uses[sample->stack] ? sample->weight : 0;
            whole += sample->weight;
        }
        /* These libraries have helper threads too, which sleep. */
        if (used > whole / 100)
            g_array_append_val(team, i);
    }
    size_t first = edges->len;
    FOR_EACH(const uint32_t, member, team) {
        FOR_EACH(const struct profile_sample, sample,
                 thread_timed_samples(profile_thread_at(profile, *member))) {
            if (uses[sample->stack] != USE_SPINS ||
                profile_stack_state(profile, sample->stack) == STATE_BLOCKED)
                continue;
            double end = sample->time + sample->weight;
            uint32_t worker = find_worker(profile, uses, team, sample);
            if (worker != PROFILE_NONE)
                add_spin(edges, (struct edge){sample->time, end, end, .thread = *member, worker});
        }
    }
    /* The last to come to a barrier needs the others. */
    for (size_t i = edges->len; i-- > first;) {
        struct edge spin = g_array_index(edges, struct edge, i);
        column_append(edges, &(struct edge){spin.end, spin.end, spin.start, .thread = spin.from,
                                            spin.thread, RELATION_DEPENDENCY});
    }
}
