#include "program/runtime/safe/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

#define FREE_SPACE (1u << 20)

static _Atomic size_t taken;
static atomic_bool is_locked;

void *memory_map(void *address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    long result = SYSTEM_CALL(mmap, address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (result < 0)
        return NULL;
    memory_unlock((void *)result, size);
    return (void *)result;
}

static uint64_t limit_on(int resource)
{
    struct rlimit limit = {RLIM_INFINITY};
    SYSTEM_CALL(prlimit64, 0, resource, 0, &limit);
    return limit.rlim_cur;
}

bool memory_may_take(size_t size, unsigned share)
{
    size_t total = atomic_fetch_add(&taken, size) + size;
    if (total <= FREE_SPACE || total <= smaller(limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA)) / share)
        return true;
    taken -= size;
    return false;
}

void memory_reset_after_fork(void)
{
    taken = 0;
    is_locked = false;
}

void memory_note_locking(void)
{
    is_locked = true;
}

bool memory_is_locked(void)
{
    return is_locked;
}

void memory_unlock(const void *address, size_t size)
{
    if (is_locked)
        SYSTEM_CALL(munlock, address, size);
}

void *memory_map_uninherited(size_t size)
{
    void *memory = memory_map(NULL, size);
    if (memory)
        SYSTEM_CALL(madvise, memory, size, MADV_WIPEONFORK);
    return memory;
}

size_t memory_read(void *to, uintptr_t address, size_t size)
{
    /* By thread id: the process's own id stops working when its first thread has ended. */
    struct iovec local = {to, size}, remote = {(void *)address, size};
    long count = SYSTEM_CALL(process_vm_readv, SYSTEM_CALL(gettid), &local, 1, &remote, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

/* `known` is the start of the page that was last found readable. */
static bool page_is_readable(uintptr_t address, uintptr_t *known)
{
    uintptr_t page = address & -(uintptr_t)SMALL_PAGE;
    /* The kernel reads the set before it refuses the operation. No sandbox denies this call. */
    bool is_readable = page && (page == *known || !may_call_kernel() ||
                                SYSTEM_CALL(rt_sigprocmask, -1, page, 0, 8) != -EFAULT);
    *known = is_readable ? page : 0;
    return is_readable;
}

bool memory_is_readable(const void *address, size_t size)
{
    uintptr_t known = 0;
    for (size_t done = 0; done < size; done += SMALL_PAGE) {
        if (!page_is_readable((uintptr_t)address + done, &known))
            return false;
    }
    return !size || page_is_readable((uintptr_t)address + size - 1, &known);
}

static bool check_text(const char *text, uintptr_t *known)
{
    while (page_is_readable((uintptr_t)text, known)) {
        do {
            if (!*text++)
                return true;
        } while ((uintptr_t)text % SMALL_PAGE);
    }
    return false;
}

bool text_is_readable(const char *text)
{
    return check_text(text, &(uintptr_t){0});
}

bool texts_are_readable(char *const *list)
{
    for (uintptr_t list_page = 0, text_page = 0; list; list++) {
        if (!page_is_readable((uintptr_t)list, &list_page) ||
            !page_is_readable((uintptr_t)(list + 1) - 1, &list_page))
            return false;
        if (!*list || !check_text(*list, &text_page))
            return !*list;
    }
    return true;
}

size_t memory_readable_size(uintptr_t address, size_t size)
{
    uintptr_t at = address;
    while (at - address < size && may_call_kernel() && page_is_readable(at, &(uintptr_t){0}))
        at += SMALL_PAGE - at % SMALL_PAGE;
    return smaller(at - address, size);
}
