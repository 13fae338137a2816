#include "record/rings/preload.h"

#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/wire/environment.h"

static char *find_beside_program(void)
{
    static const char *const directories[] = {"../lib", SETAE_LIBDIR_FROM_BINDIR};
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(program ? program : ".");
    for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
        g_autofree char *relative = g_build_filename(directories[i], PRELOAD_NAME, NULL);
        g_autofree char *joined = g_build_filename(home, relative, NULL);
        if (access(joined, R_OK) == 0)
            return g_canonicalize_filename(joined, NULL);
    }
    return NULL;
}

void preload_file_init(struct preload_file *file)
{
    *file = (struct preload_file){.path = find_beside_program()};
    if (!file->path || !strpbrk(file->path, " :"))
        return;

    /* The loader splits LD_PRELOAD at spaces and colons, and has no way to quote them. */
    g_autofree char *target = g_steal_pointer(&file->path);
    file->link_directory = g_mkdtemp_full(g_strdup("/tmp/setae-XXXXXX"), 0755);
    if (!file->link_directory)
        return;
    file->path = g_build_filename(file->link_directory, PRELOAD_NAME, NULL);
    if (symlink(target, file->path) < 0)
        g_clear_pointer(&file->path, g_free);
}

void preload_file_deinit(struct preload_file *file)
{
    if (file->link_directory) {
        if (file->path)
            unlink(file->path);
        rmdir(file->link_directory);
    }
    g_free(file->path);
    g_free(file->link_directory);
}
