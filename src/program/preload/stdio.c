/* glibc's streams reach the kernel through tables of functions, which lie in its read-only data. */
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "program/preload/musl_stdio.h"
#include "program/preload/waits.h"
#include "program/runtime/files/files.h"
#include "program/runtime/safe/symbols.h"
#include "program/runtime/waits/descriptors.h"

typedef ssize_t stream_call(FILE *stream, void *bytes, ssize_t size);

static stream_call *read_stream, *write_stream;
static int (*close_stream)(FILE *stream);

static WAITS_FOR_HOOK ssize_t transfer(stream_call *original, FILE *stream, void *bytes,
                                       ssize_t size)
{
    bool reads = original == read_stream;
    struct waiting_call call = {reads ? CALL_READ : CALL_WRITE, reads ? SYS_read : SYS_write,
                                fileno_unlocked(stream), .function = original};
    waiting_begin(&call);
    uint64_t start = files_begin();
    ssize_t result = original(stream, bytes, size);
    waiting_end(&call, BY_ERRNO(result));
    if (start)
        files_end(
            &(struct file_call){reads ? FILE_READ : FILE_WRITE, start, result, (int)call.object});
    return result;
}

static WAITS_FOR_HOOK ssize_t hook_read_stream(FILE *stream, void *bytes, ssize_t size)
{
    return transfer(read_stream, stream, bytes, size);
}

static WAITS_FOR_HOOK ssize_t hook_write_stream(FILE *stream, void *bytes, ssize_t size)
{
    return transfer(write_stream, stream, bytes, size);
}

static WAITS_FOR_HOOK int hook_close_stream(FILE *stream)
{
    int descriptor = fileno_unlocked(stream);
    if (link_current())
        descriptors_report_closing(descriptor, descriptor);
    return close_stream(stream);
}

/* A table is known by the three functions standing in their order, with one for seeking between. */
static void patch_tables(void **slot, void **end)
{
    uintptr_t page_size = getauxval(AT_PAGESZ), first_page = 0;
    uintptr_t end_page = (uintptr_t)end & -page_size; /* the loader protects whole pages only */
    for (; slot + 3 < end; slot++) {
        if (slot[0] != (void *)read_stream || slot[1] != (void *)write_stream)
            continue;
        if (!first_page) {
            first_page = (uintptr_t)slot & -page_size;
            if (SYSTEM_CALL(mprotect, first_page, end_page - first_page, PROT_READ | PROT_WRITE) <
                0)
                return;
        }
        slot[0] = hook_read_stream;
        slot[1] = hook_write_stream;
        if (slot[3] == (void *)close_stream)
            slot[3] = hook_close_stream;
    }
    if (first_page)
        SYSTEM_CALL(mprotect, first_page, end_page - first_page, PROT_READ);
}

static int patch_if_libc(struct dl_phdr_info *object, size_t size, void *table)
{
    (void)size;
    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO && (uintptr_t)table - start < segment->p_memsz) {
            patch_tables((void **)start, (void **)(start + segment->p_memsz));
            return true;
        }
    }
    return false;
}

void stdio_install_hooks(void)
{
    if (read_stream)
        return;
    read_stream = symbol_find("_IO_file_read");
    if (!read_stream) {
        musl_stdio_install_hooks();
        return;
    }
    write_stream = symbol_find("_IO_file_write");
    close_stream = symbol_find("_IO_file_close");
    if (write_stream && close_stream)
        dl_iterate_phdr(patch_if_libc, symbol_find("_IO_file_jumps"));
}
