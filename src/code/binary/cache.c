#include "code/binary/cache.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "code/binary/elf_file.h"

#define TOTAL_LIMIT (128 << 20)
#define FILE_LIMIT (TOTAL_LIMIT / 4)

static char *cache_path(const char *name)
{
    return g_build_filename(g_get_user_cache_dir(), "setae", name, NULL);
}

/* Mapping is safe here, because these files are replaced and never written over. */
GBytes *cache_read(const char *name)
{
    g_autofree char *path = cache_path(name);
    int fd = open_regular_file(path);
    if (fd < 0)
        return NULL;
    struct stat status;
    bool is_own = fstat(fd, &status) == 0 && status.st_uid == geteuid();
    g_autoptr(GMappedFile) file = is_own ? g_mapped_file_new_from_fd(fd, false, NULL) : NULL;
    close(fd);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* Under `sudo -E` the home is someone else's, who could not remove what root leaves there. */
static bool make_own_directory(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return status.st_uid == geteuid();
    g_autofree char *parent = g_path_get_dirname(path);
    return strcmp(parent, path) != 0 && make_own_directory(parent) && mkdir(path, 0700) == 0;
}

/* Returns whether it removed a file. */
static bool remove_oldest_if_over(const char *directory, size_t limit)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    g_autofree char *oldest = NULL;
    time_t oldest_time = 0;
    size_t total = 0;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        total += status.st_size;
        if (!oldest || status.st_mtime < oldest_time) {
            g_free(oldest);
            oldest = g_steal_pointer(&path);
            oldest_time = status.st_mtime;
        }
    }
    return oldest && total > limit && unlink(oldest) == 0;
}

/* Writing past the limit would raise SIGXFSZ. */
static bool is_within_file_limit(size_t size)
{
    struct rlimit limit;
    return size <= FILE_LIMIT && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

void cache_write(const char *name, GBytes *contents)
{
    size_t size;
    const char *bytes = g_bytes_get_data(contents, &size);
    g_autofree char *directory = cache_path(NULL), *path = cache_path(name);
    if (!is_within_file_limit(size) || !make_own_directory(directory))
        return;
    while (remove_oldest_if_over(directory, TOTAL_LIMIT - size))
        continue;
    /* Readers check what they get, so it need not be flushed to the disk. */
    g_file_set_contents_full(path, bytes, size,
                             G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                             0600, NULL);
}
