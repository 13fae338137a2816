#include "program/runtime/safe/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

void *memory_map(void *address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    long result = SYSTEM_CALL(mmap, address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return result < 0 ? NULL : (void *)result;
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

bool file_read_text(const char *path, char *text, size_t size)
{
    long file = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    long count = SYSTEM_CALL(read, file, text, size - 1);
    SYSTEM_CALL(close, file);
    text[count < 0 ? 0 : count] = '\0';
    return count > 0;
}
