#include "program/preload/musl_stdio.h"

#include <link.h>

#include "program/preload/waits.h"
#include "program/runtime/files/files.h"
#include "program/runtime/safe/symbols.h"
#include "program/runtime/waits/descriptors.h"

/* A FILE is searched no further. It is about half as long again. */
#define SEARCHED_WORDS 20

typedef size_t stream_call(FILE *stream, void *bytes, size_t size);

/* Where things are in a FILE: the functions as words, and the descriptor as an int. */
static struct places {
    size_t read, write, close, descriptor;
} places;

static stream_call *read_stream, *write_stream;
static stream_call *write_first; /* stdout's, which looks for a terminal and then replaces itself */
static int (*close_stream)(FILE *stream);
static size_t (*count_unread)(FILE *stream), (*count_unwritten)(FILE *stream);

/* fileno() would take the stream's lock, which the unlocked calls must never wait for. */
static int descriptor_of(FILE *stream)
{
    return ((int *)stream)[places.descriptor];
}

/* These functions count the caller's bytes, not the buffer's, and tell of failure only by errno. */
static WAITS_FOR_HOOK size_t transfer(stream_call *original, FILE *stream, void *bytes, size_t size)
{
    bool reads = original == read_stream;
    struct waiting_call call = {reads ? CALL_READ : CALL_WRITE, reads ? SYS_read : SYS_writev,
                                descriptor_of(stream), .function = original};
    size_t flushed = reads ? 0 : count_unwritten(stream);
    int earlier_error = errno;
    waiting_begin(&call);
    uint64_t start = files_begin();
    errno = 0;
    size_t result = original(stream, bytes, size);
    long moved = (long)(result + (reads ? count_unread(stream) : flushed));
    if (errno)
        moved = -errno;
    else
        errno = earlier_error;
    waiting_end(&call, moved);
    if (start)
        files_end(
            &(struct file_call){reads ? FILE_READ : FILE_WRITE, start, moved, (int)call.object});
    return result;
}

static WAITS_FOR_HOOK size_t hook_read_stream(FILE *stream, void *bytes, size_t size)
{
    return transfer(read_stream, stream, bytes, size);
}

static WAITS_FOR_HOOK size_t hook_write_stream(FILE *stream, void *bytes, size_t size)
{
    return transfer(write_stream, stream, bytes, size);
}

static WAITS_FOR_HOOK size_t hook_write_first(FILE *stream, void *bytes, size_t size)
{
    size_t result = transfer(write_first, stream, bytes, size);
    musl_stdio_adopt(stream);
    return result;
}

static WAITS_FOR_HOOK int hook_close_stream(FILE *stream)
{
    int descriptor = descriptor_of(stream);
    if (link_current() && descriptor >= 0)
        descriptors_report_closing(descriptor, descriptor);
    return close_stream(stream);
}

static void replace(FILE *stream, size_t place, void *original, void *hook)
{
    void **slot = (void **)stream + place;
    if (*slot == original)
        *slot = hook;
}

FILE *musl_stdio_adopt(FILE *stream)
{
    if (!stream || !read_stream)
        return stream;
    replace(stream, places.read, read_stream, hook_read_stream);
    replace(stream, places.write, write_stream, hook_write_stream);
    replace(stream, places.write, write_first, hook_write_first);
    replace(stream, places.close, close_stream, hook_close_stream);
    return stream;
}

struct code {
    uintptr_t member, start, size;
};

static int find_segment(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct code *code = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        code->start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        code->size = object->dlpi_phdr[i].p_memsz;
        if (object->dlpi_phdr[i].p_type == PT_LOAD && code->member - code->start < code->size)
            return true;
    }
    return false;
}

/*
 * Only stdin has a function to read, and only the other two have one to write. All three share
 * the one to close and the one to seek, which follows that to write. 0 stands for not found.
 */
static struct places compare_streams(void **in, void **out, void **error, struct code libc)
{
    struct places found = {0};
    for (size_t i = 1; i < SEARCHED_WORDS; i++) {
        bool in_has = (uintptr_t)in[i] - libc.start < libc.size;
        bool error_has = (uintptr_t)error[i] - libc.start < libc.size;
        if (in_has && !out[i] && !error[i])
            found.read = i;
        else if (error_has && out[i] && !in[i])
            found.write = i;
        else if (in_has && in[i] == out[i] && in[i] == error[i] && i != found.write + 1)
            found.close = i;
    }
    for (size_t i = 1; i < SEARCHED_WORDS * sizeof(void *) / sizeof(int); i++) {
        if (((int *)in)[i] == STDIN_FILENO && ((int *)out)[i] == STDOUT_FILENO &&
            ((int *)error)[i] == STDERR_FILENO)
            found.descriptor = i;
    }
    return found;
}

void musl_stdio_install_hooks(void)
{
    if (read_stream || !symbols_loader_is_musl())
        return;
    void ***in = symbol_find("stdin"), ***out = symbol_find("stdout");
    void ***error = symbol_find("stderr");
    count_unread = symbol_find("__freadahead");
    count_unwritten = symbol_find("__fpending");
    struct code libc = {(uintptr_t)count_unread};
    if (!in || !out || !error || !count_unwritten || !dl_iterate_phdr(find_segment, &libc))
        return;
    places = compare_streams(*in, *out, *error, libc);
    if (!places.read || !places.write || !places.close || !places.descriptor)
        return;
    write_stream = (*error)[places.write];
    write_first = (*out)[places.write];
    close_stream = (*in)[places.close];
    read_stream = (*in)[places.read];
    musl_stdio_adopt((FILE *)*in);
    musl_stdio_adopt((FILE *)*out);
    musl_stdio_adopt((FILE *)*error);
}

/* The linked library is built for one libc, and glibc's new streams need nothing. */
#ifdef SETAE_INTERPOSES
/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters */
#define OPENING_HOOK(name, parameters, arguments)                           \
    __typeof__(name) hook_##name EXPORTED_AS(name) PASSES_ON;               \
    FILE *hook_##name parameters                                            \
    {                                                                       \
        static void *_Atomic known;                                         \
        __typeof__(name) *original = known ?: original_find(&known, #name); \
        if (!read_stream)                                                   \
            return original arguments;                                      \
        return musl_stdio_adopt(original arguments);                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

OPENING_HOOK(fopen, (const char *path, const char *mode), (path, mode))
OPENING_HOOK(fdopen, (int descriptor, const char *mode), (descriptor, mode))
OPENING_HOOK(freopen, (const char *path, const char *mode, FILE *stream), (path, mode, stream))
OPENING_HOOK(tmpfile, (void), ())
#endif
