#include "code/binary/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "code/binary/cursor.h"
#include "code/binary/locate.h"
#include "common/base/clock.h"
#include "common/base/error.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"
/* Waiting for servers ends after this long in all, but for time in which data comes at this rate.
 */
#define DOWNLOAD_PATIENCE (3 * SECOND)
#define SLOWEST_DOWNLOAD 200000 /* bytes a second */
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

void debug_paths_add(GPtrArray *paths, const struct debug_places *places, const char *path)
{
    g_ptr_array_add(paths, g_strdup(path));
    if (places && places->root)
        g_ptr_array_add(paths, g_build_filename(places->root, path, NULL));
}

/* Takes over `path`. */
static void add_path(GPtrArray *paths, const struct debug_places *places, char *path)
{
    debug_paths_add(paths, places, path);
    g_free(path);
}

/* Where a file with this build id, or named `link` by the one at `path`, may be. */
static GPtrArray *list_paths(const struct debug_places *places, const char *build_id,
                             const char *path, const char *link)
{
    const char *chosen = g_getenv("SETAE_DEBUG_PATH") ?: "";
    g_autofree char *list = g_strconcat(chosen, *chosen ? ":" : "", SYSTEM_DEBUG_DIRECTORY, NULL);
    g_auto(GStrv) roots = g_strsplit(list, ":", -1);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (char **root = roots; *root && strlen(build_id) > 2; root++)
        add_path(paths, places,
                 g_strdup_printf("%s/.build-id/%.2s/%s.debug", *root, build_id, build_id + 2));
    if (!link)
        return paths;
    g_autofree char *directory = g_path_get_dirname(*link == '/' ? "/" : path);
    add_path(paths, places, g_build_filename(directory, ".debug", link, NULL));
    for (char **root = roots; *root; root++) {
        add_path(paths, places, g_build_filename(*root, directory, link, NULL));
        add_path(paths, places, g_build_filename(*root, link, NULL));
    }
    add_path(paths, places, g_build_filename(directory, link, NULL));
    return paths;
}

static struct elf_file *open_copy(const struct debug_places *places, enum debug_file_kind kind)
{
    return places && places->copies[kind] ? elf_file_reopen(places->copies[kind]) : NULL;
}

struct elf_file *debug_file_find(const struct debug_places *places, const char *path,
                                 const char *build_id, const struct elf_file *file)
{
    GElf_Word checksum = 0;
    const char *link = file ? dwelf_elf_gnu_debuglink(file->elf, &checksum) : NULL;
    g_autoptr(GPtrArray) paths = list_paths(places, build_id, path, link);
    g_autofree char *theirs =
        places && places->root ? g_build_filename(places->root, path, NULL) : NULL;
    struct elf_file *found = NULL;
    for (guint i = 0; i < paths->len && !found; i++) {
        if (strcmp(paths->pdata[i], path) != 0 && g_strcmp0(paths->pdata[i], theirs) != 0)
            found = keep_if_same_build(open_regular_file(paths->pdata[i]), build_id, checksum);
    }
    return found ?: open_copy(places, DEBUG_FILE_SEPARATE);
}

/* GNU's section is a path and a build id. DWARF 5's has more around them, and is in both files. */
static char *read_shared_link(const struct elf_file *file, const char **link)
{
    Elf_Scn *standard = elf_file_section(file, ".debug_sup", NULL);
    Elf_Data *data =
        elf_getdata(standard ?: elf_file_section(file, ".gnu_debugaltlink", NULL), NULL);
    if (!data || !data->d_buf)
        return NULL;
    struct byte_cursor cursor = byte_cursor_at(data->d_buf, data->d_size, standard ? 3 : 0);
    *link = take_string(&cursor);
    if (standard)
        take_leb128(&cursor);
    return cursor.failed ? NULL : build_id_to_text(cursor.at, cursor.end - cursor.at);
}

struct elf_file *debug_file_find_shared(const struct debug_places *places,
                                        const struct elf_file *file, char **id)
{
    const char *link, *unused;
    *id = read_shared_link(file, &link);
    if (!*id)
        return NULL;
    g_autofree char *path = locate_path(file, "");
    g_autoptr(GPtrArray) paths = list_paths(places, *id, path, link);
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(ElfFile) found = elf_file_open(open_regular_file(paths->pdata[i]));
        g_autofree char *its_id = found ? read_shared_link(found, &unused) : NULL;
        if (found && strcmp(its_id ?: found->build_id, *id) == 0)
            return g_steal_pointer(&found);
    }
    return open_copy(places, DEBUG_FILE_SHARED);
}

struct elf_file *debug_file_find_package(const struct debug_places *places, const char *path)
{
    g_autofree char *name = g_path_get_basename(path), *link = g_strconcat(name, ".dwp", NULL);
    g_autoptr(GPtrArray) paths = list_paths(places, "", path, link);
    struct elf_file *found = NULL;
    for (guint i = paths->len; i-- > 0 && !found;)
        found = elf_file_open(open_regular_file(paths->pdata[i]));
    return found ?: open_copy(places, DEBUG_FILE_PACKAGE);
}

/* Shared by all the downloads of a run. */
static struct {
    uint64_t looked_at, spent, earned;
    long done;
    bool has_spoken, has_given_up;
} patience;

/* The recorder blocks signals, and reads them when it has saved. */
static bool is_asked_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

/* libdebuginfod calls this at least once a second during a transfer. Returning 0 lets it go on. */
static int watch_download(void *client G_GNUC_UNUSED, long done, long total G_GNUC_UNUSED)
{
    uint64_t now = clock_now(), elapsed = now - patience.looked_at;
    patience.spent += elapsed;
    patience.earned += MIN(elapsed, excess(done, patience.done) * (SECOND / SLOWEST_DOWNLOAD));
    patience.looked_at = now;
    patience.done = done;
    if (patience.spent >= SECOND / 2 && !patience.has_spoken)
        say("fetching debug files from the servers in DEBUGINFOD_URLS; Ctrl-C does without");
    patience.has_spoken |= patience.spent >= SECOND / 2;
    if (patience.has_spoken && isatty(STDERR_FILENO))
        fprintf(stderr, "setae: %.1f MB of this one\033[K\r", done / 1e6);
    patience.has_given_up =
        patience.spent > patience.earned + DOWNLOAD_PATIENCE || is_asked_to_end();
    if (patience.has_given_up)
        say("going on without the debug files that the servers have not sent");
    return patience.has_given_up;
}

struct elf_file *debug_file_download(const char *build_id, const char **reason)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || !*build_id || patience.has_given_up)
        return NULL;
    /* Loaded late: it brings HTTP and TLS libraries, which would slow every start. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        *reason = "DEBUGINFOD_URLS is set, but libdebuginfod is not installed";
        return NULL;
    }
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*watch)(void *, typeof(&watch_download)) = dlsym(library, "debuginfod_set_progressfn");
    void (*end)(void *) = dlsym(library, "debuginfod_end");

    void *client = begin();
    if (client)
        watch(client, watch_download);
    patience.looked_at = clock_now();
    patience.done = 0;
    int fd = client ? find(client, build_id, 0, NULL) : -1;
    end(client);
    if (!patience.has_given_up)
        watch_download(NULL, patience.done, 0);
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
