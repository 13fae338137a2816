#include "program/runtime/languages/node/notes.h"

#include <sys/uio.h>

#include "common/wire/node/walk.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sample.h"

static struct v8_layout own_layout;
static struct v8_memo *memos;

/* The kernel does the reading, since the collector's threads may unmap any page meanwhile. */
static size_t read_own(int32_t tid, void *to, const uint64_t *addresses, size_t count, size_t size)
{
    struct iovec all = {to, count * size}, pieces[V8_BATCH];
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct iovec){(void *)addresses[i], size};
    long done = SYSTEM_CALL(process_vm_readv, tid, &all, 1, pieces, count, 0);
    return done < 0 ? 0 : (size_t)done;
}

static size_t take_notes(uintptr_t sp, size_t stack_size, uint8_t *notes, size_t room)
{
    struct v8_reader reader = {&own_layout, read_own, (int32_t)SYSTEM_CALL(gettid)};
    return v8_take_notes(&reader, memos, sp, (const void *)sp, stack_size, notes, room);
}

void node_adopt(const struct v8_layout *layout)
{
    static const struct note_taker taker = {NOTES_OF_NODE, take_notes};
    static atomic_bool is_claimed;
    if (atomic_exchange(&is_claimed, true))
        return;
    own_layout = *layout;
    if (memory_may_take(V8_MEMO_COUNT * sizeof *memos, SHARE_FOR_STACKS))
        memos = memory_map(NULL, V8_MEMO_COUNT * sizeof *memos);
    stack_take_notes_with(&taker);
}
