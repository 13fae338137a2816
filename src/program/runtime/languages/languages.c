#include "program/runtime/languages/languages.h"

#include "program/runtime/languages/language.h"
#include "program/runtime/safe/link.h"
#include "program/runtime/safe/modules.h"

static const struct language *const languages[] = {&python_inside, &hotspot_inside, &node_inside};

static size_t language_count(void)
{
    return membership.session.flags & SESSION_NATIVE_ONLY ? 0 : COUNT_OF(languages);
}

void languages_join(void)
{
    for (size_t i = 0; i < language_count(); i++) {
        if (languages[i]->join)
            languages[i]->join();
    }
}

void languages_notice_caller(uintptr_t code)
{
    static _Atomic uintptr_t seen[31];
    if (!link_current() || !language_count() ||
        atomic_exchange(&seen[code % COUNT_OF(seen)], code) == code || !link_is_own())
        return;
    struct link_map object = modules_object_of(code);
    for (size_t i = 0; object.l_ld && i < language_count(); i++) {
        if (languages[i]->notice)
            languages[i]->notice(&object);
    }
}

void languages_prepare_thread(void)
{
    for (size_t i = 0; link_current() && may_call_kernel() && i < language_count(); i++) {
        if (languages[i]->before_thread)
            languages[i]->before_thread();
    }
}
