#include "read/render/text/waits.h"

#include <math.h>

#include "common/base/text.h"
#include "read/answer/hotspots.h"
#include "read/answer/stalls.h"

#define STALL_FRAMES 4
#define WIDEST_FRAME 40

static const char *name_of(const struct profile *profile, uint32_t function)
{
    return profile_function_at(profile, function)->name;
}

/* A long name must leave room for what follows, up to half of the line. */
static void put_before(struct terminal *terminal, const char *name, const char *next)
{
    int room = terminal->width - terminal->column - 3;
    int width = MIN(terminal_text_width(name), MAX(room - terminal_text_width(next), room / 2));
    terminal_put_cell(terminal, STYLE_PLAIN, width, name);
}

static void put_site(struct terminal *terminal, const struct profile *profile,
                     const struct wait_site *site)
{
    if (site->call == PROFILE_NONE && site->origin == PROFILE_NONE) {
        put_function(terminal, profile, site->caller);
        return;
    }
    g_autoptr(GString) rest = g_string_new(NULL);
    if (site->origin != PROFILE_NONE)
        g_string_append_printf(rest, " ⋯ %s", name_of(profile, site->caller));
    if (site->call != PROFILE_NONE)
        g_string_append_printf(rest, " → %s", name_of(profile, site->call));
    put_before(terminal,
               name_of(profile, site->origin == PROFILE_NONE ? site->caller : site->origin),
               rest->str);
    terminal_put(terminal, STYLE_DIM, "%s", rest->str);
}

static void print_apart(struct terminal *terminal, const struct study *study)
{
    const struct waiting *waiting = &study->waiting;
    g_autofree char *parents = text_from_milliseconds(waiting->totals[ROLE_PARENT]);
    g_autofree char *idle = text_from_milliseconds(waiting->totals[ROLE_IDLE]);
    terminal_put(terminal, STYLE_DIM, "  Apart: ");
    if (waiting->totals[ROLE_PARENT] > 0)
        terminal_put(terminal, STYLE_DIM, "%s waiting for children or threads to end%s", parents,
                     waiting->idle_threads ? "; " : "");
    if (waiting->idle_threads) {
        g_autoptr(GArray) sites =
            hotspots_by_origin(study->profile, waiting->weights[ROLE_IDLE], study->wait_callers);
        const struct wait_site *site = (void *)sites->data;
        terminal_put(
            terminal, STYLE_DIM, "%s in %u idle thread%s, led by %s", idle, waiting->idle_threads,
            waiting->idle_threads == 1 ? "" : "s",
            name_of(study->profile, site->origin == PROFILE_NONE ? site->caller : site->origin));
    }
    terminal_end_line(terminal);
}

/* What a row must be a share of: waits that are nothing beside the run do not get one. */
static double whole_of(const struct study *study)
{
    return fmax(study->waiting.totals[ROLE_HELD_UP], profile_lifetime(study->profile, NAN, NAN));
}

void print_waits(struct terminal *terminal, const struct study *study, struct rows rows,
                 bool shows_apart)
{
    const struct profile *profile = study->profile;
    const struct waiting *waiting = &study->waiting;
    bool shows_all = rows.limit == SIZE_MAX;
    g_autoptr(GArray) sites = hotspots_by_origin(
        profile, shows_all ? study->weights : waiting->weights[ROLE_HELD_UP], study->wait_callers);
    double least = rows.least_share * whole_of(study);
    size_t count = 0;
    while (count < MIN(sites->len, rows.limit) &&
           g_array_index(sites, struct wait_site, count).time >= least)
        count++;
    bool has_apart = shows_apart && !shows_all &&
                     waiting->totals[ROLE_PARENT] + waiting->totals[ROLE_IDLE] > least;
    if (count || has_apart)
        print_heading(terminal, "Waiting, by caller");
    for (size_t i = 0; i < count; i++) {
        const struct wait_site *site = &g_array_index(sites, struct wait_site, i);
        terminal_put_time(terminal, STYLE_PLAIN, site->time);
        terminal_put(terminal, state_style(site->state), "  %-9s  ",
                     profile_state_name(profile, site->state));
        put_site(terminal, profile, site);
        terminal_end_line(terminal);
    }
    if (has_apart)
        print_apart(terminal, study);
}

static void put_thread(struct terminal *terminal, const struct study *study,
                       const struct profile_thread *thread)
{
    g_autofree char *label = thread_label(study->profile, study->labels, thread);
    int widest = MAX(terminal->width / 4, WIDEST_FRAME / 2);
    terminal_put_cell(terminal, STYLE_DIM, MIN(terminal_text_width(label), widest), label);
    terminal_put(terminal, STYLE_DIM, " (%d)", thread->tid);
}

static void put_parties(struct terminal *terminal, const struct study *study,
                        const struct waited_object *object)
{
    terminal_put(terminal, STYLE_DIM, "  ");
    put_thread(terminal, study, object->waiter);
    if (object->longest->waker == PROFILE_NONE)
        return;
    terminal_put(terminal, STYLE_DIM, " waited for ");
    put_thread(terminal, study, profile_thread_at(study->profile, object->longest->waker));
}

void print_wait_objects(struct terminal *terminal, const struct study *study, struct rows rows)
{
    g_autoptr(GArray) objects = g_array_copy(study->waiting.objects);
    hotspots_sort(objects, offsetof(struct waited_object, held_up));
    for (size_t i = 0; i < MIN(objects->len, rows.limit); i++) {
        const struct waited_object *object = &g_array_index(objects, struct waited_object, i);
        if (object->held_up <= rows.least_share * whole_of(study))
            break;
        if (i == 0)
            print_heading(terminal, "Waiting, by object");
        terminal_put_time(terminal, STYLE_PLAIN, object->held_up);
        terminal_put(terminal, STYLE_BLUE, "  %-9s", wake_kind_name(object->kind));
        if (object->name)
            terminal_put(terminal, STYLE_PLAIN, "  %s", object->name);
        put_parties(terminal, study, object);
        terminal_end_line(terminal);
    }
}

/* As many of the innermost frames as fit, the outermost of them first. */
static void put_stack(struct terminal *terminal, const struct profile *profile, uint32_t stack)
{
    const char *names[STALL_FRAMES];
    int count = 0, room = terminal->width - terminal->column;
    for (; stack != PROFILE_NONE && count < STALL_FRAMES;
         stack = profile_stack_at(profile, stack)->parent) {
        names[count] = profile_leaf_function(profile, stack)->name;
        room -= MIN(terminal_text_width(names[count]), WIDEST_FRAME) + 3;
        if (count && room < 0)
            break;
        if (g_str_equal(names[count++], "main"))
            break;
    }
    while (count--) {
        terminal_put_cell(terminal, STYLE_PLAIN,
                          MIN(terminal_text_width(names[count]), WIDEST_FRAME), names[count]);
        terminal_put(terminal, STYLE_DIM, "%s", count ? " → " : "");
    }
}

void print_stalls(struct terminal *terminal, const struct study *study, struct rows rows)
{
    const struct profile *profile = study->profile;
    g_autoptr(GArray) stalls = find_stalls(&study->waiting);
    for (size_t i = 0; i < MIN(stalls->len, rows.limit); i++) {
        const struct stall *stall = &g_array_index(stalls, struct stall, i);
        if (stall->length < rows.least_share * profile_lifetime(profile, NAN, NAN))
            break;
        if (i == 0)
            print_heading(terminal, "Stalls");
        g_autofree char *label = thread_label(study->profile, study->labels, stall->thread);
        g_autofree char *usual = text_from_milliseconds(stall->usual);
        double start = stall->start - profile->meta.start + profile->meta.skipped;
        terminal_put_time(terminal, STYLE_PLAIN, stall->length);
        terminal_put(terminal, state_style(stall->state), "  %-9s  ",
                     thread_state_name(stall->state));
        put_stack(terminal, profile, stall->stack);
        terminal_end_line(terminal);
        terminal_put(terminal, STYLE_PLAIN, "%*s-t %d --from %.3fs --to %.3fs", TIME_WIDTH + 2, "",
                     stall->thread->tid, fmax(floor(start), 0) / 1e3,
                     ceil(start + stall->length) / 1e3);
        terminal_put(terminal, STYLE_DIM, "  usually %s in %s", usual, label);
        terminal_end_line(terminal);
    }
}
