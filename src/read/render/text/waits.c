#include <math.h>

#include "read/render/text/sections.h"

#define NARROWEST_THREAD 20

static void put_site(struct terminal *terminal, const struct profile *profile, struct site site)
{
    g_autofree char *tail = site_tail(profile, site);
    if (!*tail) {
        put_function(terminal, profile, site.caller);
        return;
    }
    /* A long name must leave room for what follows, up to half of the line. */
    int room = terminal->width - terminal->column - 3;
    put_cut(terminal, STYLE_PLAIN, MAX(room - terminal_text_width(tail), room / 2),
            function_name(profile, site_head(site)));
    terminal_put(terminal, STYLE_DIM, "%s", tail);
}

static void print_apart(struct terminal *terminal, const Answer *answer)
{
    const struct waiting *waiting = &answer->waiting;
    terminal_put(terminal, STYLE_DIM, "  Apart: ");
    if (waiting->totals[ROLE_PARENT] > 0)
        terminal_put(terminal, STYLE_DIM, "%s waiting for children or threads to end%s",
                     TIME(waiting->totals[ROLE_PARENT]), waiting->idle_threads ? "; " : "");
    FOR_EACH(const struct site_time, row, waiting->sites) {
        if (row->role != ROLE_IDLE)
            continue;
        terminal_put(terminal, STYLE_DIM, "%s in %u idle thread%s, led by %s",
                     TIME(waiting->totals[ROLE_IDLE]), waiting->idle_threads,
                     waiting->idle_threads == 1 ? "" : "s",
                     function_name(answer->profile, site_head(row->site)));
        break;
    }
    terminal_end_line(terminal);
}

/* Waits that are nothing beside the run do not get a row. */
static double least_time(const Answer *answer, struct rows rows)
{
    return rows.least_share * fmax(answer->waiting.totals[ROLE_HELD_UP], answer->tasks.wall);
}

void print_waits(struct terminal *terminal, const Answer *answer, struct rows rows,
                 bool shows_apart)
{
    static const char title[] = "Waiting, by caller";
    const struct profile *profile = answer->profile;
    const struct waiting *waiting = &answer->waiting;
    bool shows_all = rows.limit == SIZE_MAX;
    size_t shown = 0;
    FOR_EACH(const struct site_time, row, waiting->sites) {
        if (shown == rows.limit || row->time.ms < least_time(answer, rows))
            break;
        if (row->role != ROLE_HELD_UP && !shows_all)
            continue;
        if (!shown++)
            print_heading(terminal, title, NULL);
        put_amount(terminal, profile, &row->time);
        put_state(terminal, row->site.state,
                  role_name(row->role) ?: profile_state_name(profile, row->site.state));
        put_site(terminal, profile, row->site);
        end_with_doubt(terminal, doubt_words(&row->time, profile).text);
    }
    if (!shows_apart || shows_all || waiting_time_apart(waiting) <= least_time(answer, rows))
        return;
    if (!shown)
        print_heading(terminal, title, NULL);
    print_apart(terminal, answer);
}

static void put_thread(struct terminal *terminal, const Answer *answer, const char *before,
                       const struct profile_thread *thread)
{
    g_autofree char *label = thread_label(answer->profile, answer->labels, thread);
    terminal_put(terminal, STYLE_DIM, "%s", before);
    put_cut(terminal, STYLE_DIM, MAX(terminal->width / 4, NARROWEST_THREAD), label);
    terminal_put(terminal, STYLE_DIM, " (%d)", thread->tid);
}

void print_wait_objects(struct terminal *terminal, const Answer *answer, struct rows rows)
{
    size_t shown = 0;
    FOR_EACH(const struct waited_object, object, answer->waiting.objects) {
        if (shown == rows.limit || object->held_up <= least_time(answer, rows))
            break;
        if (!shown++)
            print_heading(terminal, "Waiting, by object", NULL);
        PUT_TIMES(terminal, object->held_up);
        terminal_put(terminal, STYLE_BLUE, "  %-9s", wake_kind_name(object->kind));
        if (object->name)
            terminal_put(terminal, STYLE_PLAIN, "  %s", object->name);
        put_thread(terminal, answer, "  ", object->waiter);
        if (object->longest->waker != PROFILE_NONE)
            put_thread(terminal, answer,
                       object->longest->evidence == EVIDENCE_INFERRED ? " probably waited for "
                                                                      : " waited for ",
                       profile_thread_at(answer->profile, object->longest->waker));
        terminal_end_line(terminal);
    }
}
