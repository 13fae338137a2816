#include <math.h>

#include "read/render/text/sections.h"

#define WIDEST_NAME 36
#define WIDEST_FUNCTION 40

static void put_details(struct terminal *terminal, const struct profile *profile,
                        const struct party *party)
{
    size_t shown = 0;
    FOR_EACH(const struct named_time, detail, party->details) {
        struct words time = marked_time(&detail->time, profile);
        int width = MIN(terminal_text_width(detail->name), WIDEST_FUNCTION);
        if (shown + !!party->waiter == PARTY_DETAILS ||
            (shown &&
             terminal->column + width + terminal_text_width(time.text) + 3 > terminal->width))
            break;
        terminal_put(terminal, STYLE_DIM,
                     shown++               ? ", "
                     : party->has_commands ? "  longest: "
                                           : "  in ");
        terminal_put_cell(terminal, STYLE_PLAIN, width, detail->name);
        terminal_put(terminal, STYLE_DIM, " %s", time.text);
    }
    if (party->waiter)
        terminal_put(terminal, STYLE_DIM, "%s %s waited for it", shown ? ";" : " ", party->waiter);
}

static void print_parties(struct terminal *terminal, const Answer *answer, struct rows rows)
{
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    int width = 0;
    FOR_EACH(const struct party, party, answer->path.parties) {
        if (!rows_admit(rows, titles->len, party->time / answer->path.length))
            break;
        g_ptr_array_add(titles, party_title(party));
        width = MAX(width, terminal_text_width(titles->pdata[titles->len - 1]));
    }
    for (size_t i = 0; i < titles->len; i++) {
        const struct party *party = &g_array_index(answer->path.parties, struct party, i);
        PUT_TIMES(terminal, party->time);
        terminal_put(terminal, STYLE_PLAIN, "  ");
        terminal_put_cell(terminal, STYLE_BOLD, MIN(width, WIDEST_NAME), titles->pdata[i]);
        put_details(terminal, answer->profile, party);
        terminal_end_line(terminal);
    }
}

static char *cause_text(const struct path_cause *cause)
{
    static const char *const texts[] = {
        [CAUSE_UNKNOWN] = "waiting (waker unknown)",
        [CAUSE_TIMEOUT] = "asleep until a timeout",
        [CAUSE_DISK] = "waiting for the disk",
        [CAUSE_WAKING] = "waking up",
    };
    if (cause->object)
        return g_strdup_printf("waiting on %s (waker unknown)", cause->object);
    return g_strdup(cause->state == STATE_BLOCKED   ? texts[cause->kind]
                    : cause->state == STATE_UNKNOWN ? "in an unknown state"
                                                    : thread_state_name(cause->state));
}

static void print_causes(struct terminal *terminal, const struct path_parties *path)
{
    size_t shown = 0;
    FOR_EACH(const struct path_cause, cause, path->causes) {
        if (cause->time < LEAST_DETAIL_SHARE * path->length || shown == PARTY_DETAILS)
            break;
        g_autofree char *text = cause_text(cause);
        if (shown++) {
            terminal_put(terminal, STYLE_YELLOW, ", %s %s", TIME(cause->time), text);
        } else {
            put_time(terminal, STYLE_YELLOW, cause->time);
            terminal_put(terminal, STYLE_YELLOW, "  of it was %s", text);
        }
    }
    if (shown)
        terminal_end_line(terminal);
}

void print_path(struct terminal *terminal, const Answer *answer, struct rows rows)
{
    const struct path_parties *path = &answer->path;
    if (path->length <= 0)
        return;
    terminal_end_line(terminal);
    terminal_put_line(terminal, STYLE_BOLD, "Critical path: %s%s, %.0f%% explained",
                      TIME(path->length),
                      answer->profile->meta.is_path_fixed ? " in this selection" : "",
                      path_explained_percent(path));
    print_parties(terminal, answer, rows);
    print_causes(terminal, path);
    if (path->inferred >= LEAST_DETAIL_SHARE * path->length) {
        put_time(terminal, STYLE_YELLOW, fmin(path->inferred, path->length));
        terminal_put_line(terminal, STYLE_YELLOW,
                          "  of it rests on wakers that were inferred, not seen");
    }
}
