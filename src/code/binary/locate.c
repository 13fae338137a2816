#include "code/binary/locate.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "code/binary/image.h"
#include "common/base/clock.h"
#include "common/proc/proc.h"

static bool lies_between(struct timespec time, uint64_t after, uint64_t until)
{
    uint64_t value = (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
    return value > after && value <= until;
}

static bool is_mapped_file(const struct elf_file *file, uint64_t time,
                           const struct event_mapping *mapping)
{
    if (mapping->build_id_size) {
        /* A source may have had room for only the start of a long id. */
        g_autofree char *id = build_id_to_text(mapping->build_id, mapping->build_id_size);
        return g_str_has_prefix(file->build_id, id);
    }
    /* On btrfs and overlayfs, stat gives another device and may set an inode's high bits. */
    struct stat status;
    if (fstat(file->fd, &status) != 0 ||
        (mapping->inode && (uint32_t)status.st_ino != (uint32_t)mapping->inode))
        return false;
    /* A file that was written after it was mapped has the same inode and other contents. */
    uint64_t now = clock_read(CLOCK_REALTIME), mapped = now - excess(clock_now(), time);
    return !lies_between(status.st_mtim, mapped, now);
}

static char *link_of_mapping(int32_t pid, const struct event_mapping *mapping)
{
    return g_strdup_printf("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
                           pid, mapping->start, mapping->end);
}

struct elf_file *locate_mapped_file(int32_t pid, uint64_t time, const struct event_mapping *mapping,
                                    char **way)
{
    const char *path = mapping->path;
    g_autoptr(GPtrArray) ways = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(ways,
                    g_strdup_printf("/proc/%d/%s/%s", pid, *path == '/' ? "root" : "cwd", path));
    /* The recorder's own view comes first where a wrong file would be noticed. */
    if (*path == '/')
        g_ptr_array_insert(ways, mapping->build_id_size ? 0 : 1, g_strdup(path));
    /* The runtime's name for it may be wrong, as for a program that was started by its loader. */
    char *link = link_of_mapping(pid, mapping);
    if (mapping->build_id_size)
        g_ptr_array_add(ways, g_file_read_link(link, NULL) ?: g_strdup(""));
    /* These two reach a deleted file. The first needs privileges. */
    g_ptr_array_add(ways, link);
    if (mapping->inode || mapping->build_id_size)
        g_ptr_array_add(ways, g_strdup_printf("/proc/%d/exe", pid));

    for (guint i = 0; i < ways->len; i++) {
        g_autoptr(ElfFile) file = elf_file_open(open_regular_file(ways->pdata[i]));
        if (file && file->segments->len && is_mapped_file(file, time, mapping)) {
            *way = g_strdup(ways->pdata[i]);
            return g_steal_pointer(&file);
        }
    }
    return NULL;
}

struct elf_file *locate_loaded_image(int32_t pid, const struct event_mapping *mapping)
{
    g_autoptr(ElfFile) file = image_read(pid, mapping);
    if (file && mapping->build_id_size)
        return is_mapped_file(file, 0, mapping) ? g_steal_pointer(&file) : NULL;
    /* Anyone may read the link. Another file may have been mapped there since. */
    g_autofree char *link = link_of_mapping(pid, mapping), *target = g_file_read_link(link, NULL);
    g_autofree char *now = locate_path(NULL, target ?: ""),
                    *then = locate_path(NULL, mapping->path);
    bool is_same = g_str_has_prefix(then, "/proc/") /* it was loaded by a descriptor */
                       ? target != NULL
                       : g_str_has_suffix(now, strrchr(then, '/') ?: then);
    return is_same ? g_steal_pointer(&file) : NULL;
}

char *locate_path(const struct elf_file *file, const char *reported)
{
    g_autofree char *link = file ? g_strdup_printf("/proc/self/fd/%d", file->fd) : NULL;
    char *path = (link ? g_file_read_link(link, NULL) : NULL) ?: g_strdup(reported);
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    return path;
}

struct elf_file *locate_vdso(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    return elf_file_from_bytes(header, header->e_shoff + header->e_shnum * header->e_shentsize);
}

char *locate_boot_id(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &text, NULL, NULL))
        return g_strdup("");
    g_auto(GStrv) groups = g_strsplit(g_strstrip(text), "-", -1);
    return g_strjoinv("", groups);
}

char *locate_perf_map(int32_t pid, uint64_t *started)
{
    struct task_stat task;
    *started = task_stat_read(pid, pid, &task)
                   ? clock_read(CLOCK_REALTIME) - excess(clock_now(), task.birth)
                   : 0;
    return g_strdup_printf("/tmp/perf-%d.map", task_inner_id(pid) ?: pid);
}

/* False also if the first does not exist. */
static bool differs_from(const char *path, const char *other)
{
    struct stat first, second;
    return stat(path, &first) == 0 && (stat(other, &second) != 0 || first.st_dev != second.st_dev ||
                                       first.st_ino != second.st_ino);
}

static bool has_own_mounts(int32_t pid)
{
    g_autofree char *namespace = g_strdup_printf("/proc/%d/ns/mnt", pid);
    return differs_from(namespace, "/proc/self/ns/mnt");
}

char *locate_root(int32_t pid)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    if (has_own_mounts(pid))
        return g_steal_pointer(&root);
    return differs_from(root, "/") ? g_file_read_link(root, NULL) : NULL;
}

struct file_place locate_place(int32_t pid, const char *path)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    g_autofree char *ours = g_path_get_dirname(path), *theirs = g_strconcat(root, ours, NULL);
    if (!differs_from(theirs, ours))
        return (struct file_place){AT_FDCWD, g_strdup(path)};
    if (has_own_mounts(pid))
        return (struct file_place){open(theirs, O_PATH | O_DIRECTORY | O_CLOEXEC),
                                   g_path_get_basename(path)};
    g_autofree char *changed_root = g_file_read_link(root, NULL);
    return (struct file_place){AT_FDCWD, g_strconcat(changed_root ?: "", path, NULL)};
}

void file_place_release(struct file_place *place)
{
    if (place->directory >= 0)
        close(place->directory);
    g_free(place->path);
}
