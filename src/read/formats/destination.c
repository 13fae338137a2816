#include "read/formats/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"

typedef struct {
    char *path;      /* with links followed; NULL for a stream */
    char *earlier;   /* where the present file will go; NULL if there is none */
    char *temporary; /* NULL unless it exists and is ours to remove */
    int nameless;    /* the file, while it has no name; 0 for none */
} Destination;

static void destination_clear(Destination *destination)
{
    if (destination->temporary)
        unlink(destination->temporary);
    if (destination->nameless > 0)
        close(destination->nameless);
    g_free(destination->temporary);
    g_free(destination->earlier);
    g_free(destination->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Destination, destination_clear)

/* Returns 0, or the errno with which renaming or replacing this file would fail. */
static int check_replaceable(const char *path)
{
    struct stat file, folder;
    if (lstat(path, &file) < 0)
        return errno == ENOENT ? 0 : errno;
    if (S_ISDIR(file.st_mode))
        return EISDIR;
    g_autofree char *parent = g_path_get_dirname(path);
    uid_t user = geteuid();
    bool is_protected = stat(parent, &folder) == 0 && (folder.st_mode & S_ISVTX) && user != 0 &&
                        user != file.st_uid && user != folder.st_uid;
    return is_protected ? EPERM : 0;
}

/* Returns 0 or an errno. */
static int locate(const char *path, Destination *destination)
{
    struct stat status;
    if (g_str_equal(path, "-"))
        return 0;
    if (stat(path, &status) < 0) {
        if (errno != ENOENT || !*path || g_str_has_suffix(path, "/"))
            return errno;
        destination->path = g_strdup(path);
        return 0;
    }
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    if (!S_ISREG(status.st_mode))
        return access(path, W_OK) < 0 ? errno : 0;

    destination->path = realpath(path, NULL);
    if (!destination->path)
        return errno;
    destination->earlier = g_strconcat(destination->path, ".old", NULL);
    int code = check_replaceable(destination->path);
    return code ? code : check_replaceable(destination->earlier);
}

/* Without a name where the file system allows that, so that a killed writer leaves nothing. */
static int create_temporary(Destination *destination)
{
    g_autofree char *folder = g_path_get_dirname(destination->path);
    if (access("/proc/self/fd", X_OK) == 0)
        destination->nameless = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (destination->nameless > 0)
        return fcntl(destination->nameless, F_DUPFD_CLOEXEC, 0);
    g_autofree char *name = g_build_filename(folder, ".setae-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(name, O_WRONLY | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        destination->temporary = g_steal_pointer(&name);
    return descriptor;
}

/* A link cannot replace a file, so this name is only for the moment until the rename. */
static bool name_temporary(Destination *destination)
{
    g_autofree char *folder = g_path_get_dirname(destination->path);
    g_autofree char *name = g_strdup_printf("%s/.setae-%08x", folder, g_random_int());
    g_autofree char *file = g_strdup_printf("/proc/self/fd/%d", destination->nameless);
    if (linkat(AT_FDCWD, file, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
        destination->temporary = g_steal_pointer(&name);
    return destination->temporary;
}

bool destination_check(const char *path, GError **error)
{
    g_auto(Destination) destination = {0};
    int code = locate(path, &destination);
    if (!code && destination.path) {
        int descriptor = create_temporary(&destination);
        if (descriptor < 0)
            code = errno;
        else
            close(descriptor);
    }
    return !code || fail_errno(error, code, "cannot write '%s'", path);
}

/* No fsync(): it would be most of a short run's cost, and the earlier file is kept anyway. */
static bool move_into_place(Destination *destination, GError **error)
{
    if (!destination->temporary && !name_temporary(destination))
        return fail_errno(error, errno, "cannot write '%s'", destination->path);
    g_autofree char *temporary = g_steal_pointer(&destination->temporary);
    bool is_clear = !destination->earlier || rename(destination->path, destination->earlier) == 0 ||
                    errno == ENOENT;
    if (is_clear && rename(temporary, destination->path) == 0)
        return true;
    return fail_errno(error, errno, "cannot rename '%s' to '%s'", temporary, destination->path);
}

bool destination_write(const char *path, bool is_compressed, content_writer *write_content,
                       void *context, GError **error)
{
    g_auto(Destination) destination = {0};
    int code = locate(path, &destination);
    if (code)
        return fail_errno(error, code, "cannot write '%s'", path);

    int descriptor = destination.path         ? create_temporary(&destination)
                     : g_str_equal(path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                              : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return fail_errno(error, errno, "cannot write '%s'", path);
    struct output *output = output_open(descriptor, is_compressed);
    write_content(context, output);
    code = output_close(output);
    if (code)
        return fail_errno(error, code, "cannot write '%s'", path);
    return !destination.path || move_into_place(&destination, error);
}
