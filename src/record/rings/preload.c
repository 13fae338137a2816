#include "record/rings/preload.h"

#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/wire/environment.h"

/* Returns the folder that holds the library. */
static char *find_beside_program(void)
{
    static const char *const directories[] = {"../lib", SETAE_LIBDIR_FROM_BINDIR};
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(program ? program : ".");
    for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
        g_autofree char *joined = g_build_filename(home, directories[i], NULL);
        g_autofree char *library = g_build_filename(joined, PRELOAD_NAME, NULL);
        if (access(library, R_OK) == 0)
            return g_canonicalize_filename(joined, NULL);
    }
    return NULL;
}

void preload_file_init(struct preload_file *file)
{
    *file = (struct preload_file){0};
    g_autofree char *folder = find_beside_program();
    if (!folder)
        return;
    g_autofree char *for_any_cpu = g_build_filename(folder, PRELOAD_FOR_ANY_CPU, NULL);
    const char *name = access(for_any_cpu, R_OK) == 0 ? PRELOAD_FOR_ANY_CPU : PRELOAD_NAME;
    /* The loader splits LD_PRELOAD at spaces and colons, and has no way to quote them. */
    if (strpbrk(folder, " :")) {
        g_autofree char *directory = g_strdup("/tmp/setae-XXXXXX");
        if (!g_mkdtemp_full(directory, 0755))
            return;
        file->link = g_build_filename(directory, "lib", NULL);
        if (symlink(folder, file->link) < 0)
            return;
    }
    file->path = g_build_filename(file->link ?: folder, name, NULL);
}

void preload_file_deinit(struct preload_file *file)
{
    if (file->link) {
        g_autofree char *directory = g_path_get_dirname(file->link);
        unlink(file->link);
        rmdir(directory);
    }
    g_free(file->path);
    g_free(file->link);
}
