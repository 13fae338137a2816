#include "program/runtime/errands.h"

#include <linux/futex.h>
#include <string.h>

/* For a recorder that is stopped or starved. */
#define PATIENCE 200000 /* microseconds */

static bool await_answer(struct errand *errand, uint32_t ticket)
{
    for (uint64_t end = link_ticks() + ticks_in(PATIENCE); link_ticks() < end;) {
        uint32_t answered = errand->answered;
        if (answered == ticket || errand->asked != ticket)
            return answered == ticket;
        SYSTEM_CALL(futex, &errand->answered, FUTEX_WAIT, answered,
                    &(struct timespec){.tv_nsec = PATIENCE * 1000 / 4});
    }
    membership.header->errands.is_deaf = true;
    link_check_recorder();
    return false;
}

void errand_run(enum errand_kind kind, const char *path, uint64_t answers[2])
{
    answers[0] = answers[1] = WIRE_UNKNOWN;
    if (!membership.is_common || link_state() == WIRE_ENDED || is_filtered ||
        (path && strlen(path) >= ERRAND_PATH_SIZE))
        return;
    struct errands *errands = &membership.header->errands;
    uint32_t ticket = ++errands->last_ticket;
    struct errand *errand = &errands->desks[ticket % ERRAND_DESKS];
    errand->kind = kind;
    errand->pid = SYSTEM_CALL(getpid);
    copy_text(errand->path, path, ERRAND_PATH_SIZE - 1);
    errand->asked = ticket;
    errands->bell++;
    SYSTEM_CALL(futex, &errands->bell, FUTEX_WAKE, 1);
    if (!errands->is_deaf && await_answer(errand, ticket))
        cpu_copy(answers, errand->answers, sizeof errand->answers);
}
