#include "code/binary/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/clock.h"
#include "common/base/error.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"
#define EMBEDDED_SIZE_LIMIT (256u << 20)

static uint32_t file_checksum(int fd)
{
    uint8_t block[1 << 16];
    uLong checksum = 0;
    ssize_t size;
    for (off_t at = 0; (size = pread(fd, block, sizeof block, at)) > 0; at += size)
        checksum = crc32(checksum, block, size);
    return checksum;
}

static struct elf_file *keep_if_same_build(int fd, const char *build_id, uint32_t checksum)
{
    g_autoptr(ElfFile) file = elf_file_open(fd);
    if (!file ||
        (*build_id ? strcmp(file->build_id, build_id) != 0 : file_checksum(fd) != checksum))
        return NULL;
    return g_steal_pointer(&file);
}

static void add_linked_paths(GPtrArray *paths, const char *path, const char *link, char **roots)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
    for (char **root = roots; *root; root++) {
        g_ptr_array_add(paths, g_build_filename(*root, directory, link, NULL));
        g_ptr_array_add(paths, g_build_filename(*root, link, NULL));
    }
    g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
}

struct elf_file *debug_file_find(const char *path, const char *build_id,
                                 const struct elf_file *file)
{
    const char *chosen = g_getenv("SETAE_DEBUG_PATH") ?: "";
    g_autofree char *list = g_strconcat(chosen, *chosen ? ":" : "", SYSTEM_DEBUG_DIRECTORY, NULL);
    g_auto(GStrv) roots = g_strsplit(list, ":", -1);

    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (char **root = roots; *root && strlen(build_id) > 2; root++)
        g_ptr_array_add(
            paths, g_strdup_printf("%s/.build-id/%.2s/%s.debug", *root, build_id, build_id + 2));
    GElf_Word checksum = 0;
    const char *link = file ? dwelf_elf_gnu_debuglink(file->elf, &checksum) : NULL;
    if (link)
        add_linked_paths(paths, path, link, roots);

    struct elf_file *found = NULL;
    for (guint i = 0; i < paths->len && !found; i++) {
        if (strcmp(paths->pdata[i], path) != 0)
            found = keep_if_same_build(open_regular_file(paths->pdata[i]), build_id, checksum);
    }
    return found;
}

/* libdebuginfod calls this now and then during a transfer. Returning 0 lets it go on. */
static int explain_delay(void *client G_GNUC_UNUSED, long done G_GNUC_UNUSED,
                         long total G_GNUC_UNUSED)
{
    static uint64_t speak_at;
    speak_at = speak_at ?: clock_now() + 2 * SECOND;
    if (clock_now() >= speak_at) {
        say("fetching debug files from the servers in DEBUGINFOD_URLS; unset it to do without");
        speak_at = TIME_NEVER;
    }
    return 0;
}

struct elf_file *debug_file_download(const char *build_id, const char **reason)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || !*build_id)
        return NULL;
    /* Loaded late: it brings HTTP and TLS libraries, which would slow every start. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        *reason = "DEBUGINFOD_URLS is set, but libdebuginfod is not installed";
        return NULL;
    }
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*watch)(void *, typeof(&explain_delay)) = dlsym(library, "debuginfod_set_progressfn");
    void (*end)(void *) = dlsym(library, "debuginfod_end");

    void *client = begin();
    if (client)
        watch(client, explain_delay);
    int fd = client ? find(client, build_id, 0, NULL) : -1;
    end(client);
    dlclose(library);
    return keep_if_same_build(fd, build_id, 0);
}

struct elf_file *debug_file_embedded(const struct elf_file *file)
{
    Elf_Data *packed = elf_rawdata(elf_file_section(file, ".gnu_debugdata", NULL), NULL);
    if (!packed || !packed->d_size)
        return NULL;
    for (size_t room = packed->d_size * 8; room <= EMBEDDED_SIZE_LIMIT; room *= 2) {
        g_autofree uint8_t *bytes = g_malloc(room);
        uint64_t memory_limit = EMBEDDED_SIZE_LIMIT;
        size_t used = 0, size = 0;
        lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &used,
                                                    packed->d_size, bytes, &size, room);
        if (result != LZMA_BUF_ERROR)
            return result == LZMA_OK ? elf_file_from_bytes(bytes, size) : NULL;
    }
    return NULL;
}
