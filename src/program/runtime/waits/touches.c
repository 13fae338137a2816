#include "program/runtime/waits/touches.h"

#include "program/runtime/safe/draft.h"

/* A thread sends one for so many microseconds, and may save up a burst. */
#define PRICE 25
#define BURST 1024

/* Pairs and ends are few, and nothing would make up for them. Locks go ahead of descriptors. */
static bool is_affordable(struct touch touch, uint64_t owed)
{
    return touch.role >= ROLE_PAIRED || touch.medium == MEDIUM_PROCESS_END ||
           touch.medium == MEDIUM_THREAD_END ||
           owed <= ticks_in(PRICE * BURST) << medium_is_in_memory(touch.medium);
}

void touch_send(struct touch touch)
{
    struct thread *thread = link_state() == WIRE_ENDED ? NULL : thread_locals.thread;
    if (!thread || touch.medium == MEDIUM_NONE)
        return;
    uint64_t now = link_ticks(), paid_until = thread->calls.paid_until;
    uint64_t owed = paid_until > now ? paid_until - now : 0;
    if (!is_affordable(touch, owed)) {
        link_count_drop(DROP_TOUCH);
        return;
    }
    thread->calls.paid_until = now + owed + ticks_in(PRICE);
    struct draft draft;
    struct record_touch *record = draft_begin(&draft, sizeof *record, DROP_CALL);
    if (record) {
        record->touch = touch;
        draft_commit(&draft, RECORD_TOUCH, sizeof *record, thread->tid, now);
    }
}

static void report_if_due(struct touch touch)
{
    struct thread *thread = calls_reporter();
    if (thread && touch_is_due(&thread->calls, touch.id << 8 | touch.medium, link_ticks()))
        touch_send(touch);
}

void touch_report(enum medium medium, uint64_t id)
{
    report_if_due((struct touch){id, 0, medium, ROLE_GIVE});
}

void touch_report_lock(enum medium medium, const void *lock, bool is_shared)
{
    report_if_due((struct touch){(uintptr_t)lock, is_shared, medium, ROLE_GIVE});
}

void touch_report_end(enum medium medium, uint64_t id, enum touch_role role)
{
    struct thread *thread = calls_reporter();
    if (thread && (role != ROLE_REFUSED || touch_is_due(&thread->calls, medium, link_ticks())))
        touch_send((struct touch){id, 0, medium, role});
}
