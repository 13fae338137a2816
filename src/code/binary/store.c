#include "code/binary/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "code/binary/binary.h"
#include "code/binary/copy.h"
#include "code/binary/locate.h"
#include "common/base/clock.h"
#include "common/proc/proc.h"

/* The rest of the recorder's descriptors are for threads and perf events. */
#define DESCRIPTOR_SHARE 4

#define COPIES_BUDGET (UINT64_C(96) << 20)
#define LARGEST_COPY (UINT64_C(32) << 20)
#define LONGEST_CHECK_PERIOD SECOND

struct binary_store {
    GHashTable *by_module; /* owns the binaries */
    GHashTable *by_identity;
    GHashTable *by_report; /* what a source said about a file, to its module number */
    uint32_t last_module;
    /* Binaries with a descriptor, oldest first. Those found to have run are closed last. */
    GQueue holders;
    uint64_t own_mounts[3], copies_size;
    struct binary *kernel;
    uint64_t created; /* in nanoseconds of the calendar */
};

static guint hash_identity(const void *key)
{
    const struct module_identity *identity = key;
    return g_str_hash(identity->path) ^ g_str_hash(identity->build_id) ^ (guint)identity->stamp;
}

static gboolean equal_identities(const void *left, const void *right)
{
    const struct module_identity *a = left, *b = right;
    return a->kind == b->kind && a->stamp == b->stamp && strcmp(a->path, b->path) == 0 &&
           strcmp(a->build_id, b->build_id) == 0;
}

struct binary_store *binary_store_create(void)
{
    struct binary_store *store = g_new0(struct binary_store, 1);
    store->by_module = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)binary_destroy);
    store->by_identity = g_hash_table_new(hash_identity, equal_identities);
    store->by_report = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    store->created = clock_read(CLOCK_REALTIME);
    static const char *const places[] = {"/", ".", "/proc/self/exe"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        int fd = open(places[i], O_PATH | O_CLOEXEC);
        store->own_mounts[i] = descriptor_mount(fd);
        close(fd);
    }
    return store;
}

void binary_store_destroy(struct binary_store *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->by_report);
    g_hash_table_unref(store->by_identity);
    g_hash_table_unref(store->by_module);
    g_free(store);
}

struct binary *binary_store_get(const struct binary_store *store, uint32_t module)
{
    return g_hash_table_lookup(store->by_module, GUINT_TO_POINTER(module));
}

const struct binary *binary_store_find(const struct binary_store *store,
                                       const struct module_identity *identity)
{
    return g_hash_table_lookup(store->by_identity, identity);
}

const struct module_identity *binary_store_identity(const struct binary_store *store,
                                                    uint32_t module)
{
    const struct binary *binary = binary_store_get(store, module);
    return binary ? &binary->identity : NULL;
}

static void drop_debug_copies(struct binary_store *store, struct binary *binary)
{
    for (int kind = 0; kind < DEBUG_FILE_KINDS; kind++)
        g_clear_pointer(&binary->debug_places.copies[kind], elf_file_close);
    g_clear_pointer(&binary->debug_places.root, g_free);
    store->copies_size -= binary->debug_copies_size;
    binary->debug_copies_size = 0;
}

static void drop_descriptor(struct binary_store *store, struct binary *binary)
{
    if (binary->fd < 0)
        return;
    close(binary->fd);
    binary->fd = -1;
    store->copies_size -= binary->copy_size;
    binary->copy_size = 0;
    g_queue_unlink(&store->holders, &binary->holder_link);
}

/* A binary that loses its descriptor is opened by its path when it is next needed. */
static void make_room_for_descriptor(struct binary_store *store)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || !store->holders.head ||
        store->holders.length < limit.rlim_cur / DESCRIPTOR_SHARE)
        return;
    GList *link = store->holders.head;
    for (; link; link = link->next) {
        const struct binary *binary = link->data;
        if (!binary->has_run && !binary->users)
            break;
    }
    drop_descriptor(store, (link ?: store->holders.head)->data);
}

static void hold_descriptor(struct binary_store *store, struct binary *binary, int fd)
{
    if (fd < 0)
        return;
    drop_descriptor(store, binary);
    make_room_for_descriptor(store);
    binary->fd = fd;
    g_queue_push_tail_link(&store->holders, &binary->holder_link);
}

/* Half of what is left, so that there is room for the names of many more. */
static uint64_t room_for_copy(const struct binary_store *store)
{
    return MIN(LARGEST_COPY, (COPIES_BUDGET - store->copies_size) / 2);
}

static void hold_copy(struct binary_store *store, struct binary *binary,
                      const struct elf_file *file)
{
    drop_descriptor(store, binary);
    uint64_t size = room_for_copy(store);
    hold_descriptor(store, binary, file ? elf_file_copy(file, &size) : -1);
    store->copies_size += binary->copy_size = binary->fd >= 0 ? size : 0;
}

static bool is_on_own_mount(const struct binary_store *store, int fd)
{
    uint64_t mount = descriptor_mount(fd);
    const uint64_t *own = store->own_mounts;
    return mount == own[0] || mount == own[1] || mount == own[2];
}

static struct binary *intern(struct binary_store *store, const struct module_identity *identity,
                             struct elf_file *file)
{
    struct binary *binary = g_hash_table_lookup(store->by_identity, identity);
    if (!binary) {
        binary = binary_create(++store->last_module, identity, file);
        g_hash_table_insert(store->by_module, GUINT_TO_POINTER(binary->module), binary);
        g_hash_table_insert(store->by_identity, &binary->identity, binary);
    }
    if (file && (identity->kind == MODULE_VDSO || is_on_own_mount(store, file->fd))) {
        hold_descriptor(store, binary, file->fd);
        binary->version = file->version;
        file->fd = -1;
    } else if (file && binary->fd < 0) {
        hold_copy(store, binary, file);
    }
    return binary;
}

static void find_debug_files(const struct debug_places *places, const char *path,
                             const struct elf_file *file, struct elf_file **found)
{
    g_autofree char *shared_id = NULL;
    found[DEBUG_FILE_SEPARATE] = debug_file_find(places, path, file->build_id, file);
    found[DEBUG_FILE_SHARED] =
        debug_file_find_shared(places, found[DEBUG_FILE_SEPARATE] ?: file, &shared_id);
    found[DEBUG_FILE_PACKAGE] = debug_file_find_package(places, path);
}

/* A container's files are out of reach once its last process has ended. */
static void copy_debug_files(struct binary_store *store, struct binary *binary, int32_t pid,
                             const struct elf_file *file)
{
    struct debug_places *places = &binary->debug_places;
    if (places->root || !(places->root = locate_root(pid)))
        return;
    struct elf_file *ours[DEBUG_FILE_KINDS], *theirs[DEBUG_FILE_KINDS];
    find_debug_files(NULL, binary->identity.path, file, ours);
    find_debug_files(places, binary->identity.path, file, theirs);
    for (int kind = 0; kind < DEBUG_FILE_KINDS; kind++) {
        uint64_t size = room_for_copy(store);
        if (theirs[kind] && !ours[kind] &&
            (places->copies[kind] = elf_file_open(elf_file_copy(theirs[kind], &size)))) {
            binary->debug_copies_size += size;
            store->copies_size += size;
        }
        elf_file_close(ours[kind]);
        elf_file_close(theirs[kind]);
    }
}

/* Shared memory has names like these. A JIT maps it twice, to write and to run. */
static bool is_memory(const char *path)
{
    static const char *const prefixes[] = {"/memfd:", "/dev/zero", "/dev/shm/", "/SYSV",
                                           "/anon_hugepage"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    }
    return false;
}

static bool is_anonymous(const char *path)
{
    return !*path || strcmp(path, "//anon") == 0 ||
           (*path == '[' && strcmp(path, VDSO_PATH) != 0 && strcmp(path, "[vsyscall]") != 0);
}

static struct binary *open_mapped(struct binary_store *store, int32_t pid, uint64_t time,
                                  const struct event_mapping *mapping, const char *reported_id)
{
    bool is_vdso = strcmp(mapping->path, VDSO_PATH) == 0;
    g_autoptr(ElfFile) file = NULL;
    g_autofree char *way = NULL;
    if (is_vdso && mapping->start > UINT32_MAX)
        file = locate_vdso();
    else if (*mapping->path != '[')
        file = locate_mapped_file(pid, time, mapping, &way);
    g_autofree char *path = locate_path(is_vdso ? NULL : file, mapping->path);
    bool is_image = !file && *mapping->path != '[' && !mapping->adjoined_file_start &&
                    (file = locate_loaded_image(pid, mapping));
    if (!file && ((is_memory(mapping->path) && !*reported_id) || mapping->adjoined_file_start))
        return NULL;

    struct module_identity identity = {is_vdso ? MODULE_VDSO : MODULE_FILE, path, reported_id,
                                       STAMP_UNREAD};
    if (file) {
        identity.build_id = file->build_id;
        identity.stamp = *file->build_id ? 0 : file->version;
    }
    bool is_new = !binary_store_find(store, &identity);
    struct binary *binary = intern(store, &identity, file);
    binary->is_image = is_image && (is_new || binary->is_image);
    if (file && file->fd >= 0 && !is_image) {
        g_free(binary->way);
        binary->way = g_steal_pointer(&way);
        copy_debug_files(store, binary, pid, file);
    }
    return binary;
}

/* Whether the same report as before still means the same contents. */
static bool is_still_meant(const struct binary *binary, const struct event_mapping *mapping)
{
    if (binary->identity.kind == MODULE_VDSO)
        return mapping->start > UINT32_MAX;
    /* While it is mapped, the number of a deleted file's inode cannot be reused. */
    if (binary->users && mapping->inode && g_str_has_suffix(mapping->path, DELETED_SUFFIX))
        return true;
    if (binary->fd < 0 || binary->copy_size)
        return binary->copy_size && mapping->build_id_size;
    /* The open descriptor keeps the inode's number from being reused. */
    return (mapping->build_id_size || mapping->inode) &&
           file_version(binary->fd) == binary->version;
}

struct binary *binary_store_for_mapping(struct binary_store *store, int32_t pid, uint64_t time,
                                        const struct event_mapping *mapping)
{
    if (is_anonymous(mapping->path))
        return NULL;
    g_autofree char *id = build_id_to_text(mapping->build_id, mapping->build_id_size);
    g_autofree char *report = g_strdup_printf("%s %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %s",
                                              id, mapping->device, mapping->inode, mapping->path);
    struct binary *binary =
        binary_store_get(store, GPOINTER_TO_UINT(g_hash_table_lookup(store->by_report, report)));
    if (binary && is_still_meant(binary, mapping))
        return binary;

    struct binary *opened = open_mapped(store, pid, time, mapping, id);
    if (opened && opened->segments)
        g_hash_table_insert(store->by_report, g_steal_pointer(&report),
                            GUINT_TO_POINTER(opened->module));
    else if (binary && *id)
        return binary; /* the file is gone, but its layout and perhaps its tables are known */
    return opened;
}

static struct binary *add_jit(struct binary_store *store, int32_t pid, const char *path,
                              uint64_t stamp)
{
    struct module_identity identity = {MODULE_JIT, path, "", stamp};
    while (binary_store_find(store, &identity))
        identity.stamp++;
    struct binary *binary = intern(store, &identity, NULL);
    binary->jit = jit_file_open(&binary->identity, pid);
    return binary;
}

struct binary *binary_store_for_perf_map(struct binary_store *store, int32_t pid)
{
    uint64_t started;
    g_autofree char *path = locate_perf_map(pid, &started);
    return add_jit(store, pid, path, started ?: store->created);
}

struct binary *binary_store_for_jitdump(struct binary_store *store, int32_t pid, uint64_t time,
                                        const char *path)
{
    return add_jit(store, pid, path, time);
}

struct binary *binary_store_for_kernel(struct binary_store *store)
{
    if (!store->kernel) {
        g_autofree char *boot_id = locate_boot_id();
        store->kernel =
            intern(store, &(struct module_identity){MODULE_KERNEL, "[kernel]", boot_id}, NULL);
        binary_use(store->kernel);
    }
    return store->kernel;
}

void binary_use(struct binary *binary)
{
    binary->users++;
}

void binary_end_use(struct binary *binary, uint64_t time)
{
    binary->users--;
    binary->last_used = MAX(binary->last_used, time);
}

void binary_store_let_go(struct binary_store *store, uint64_t now)
{
    for (GList *link = store->holders.head, *next; link; link = next) {
        struct binary *binary = link->data;
        next = link->next;
        /* What has just been run is the likeliest to be deleted. */
        uint64_t period = MIN(excess(now, binary->last_used) / 4, LONGEST_CHECK_PERIOD);
        if (binary->users || binary->identity.kind != MODULE_FILE ||
            now < binary->checked_at + period)
            continue;
        binary->checked_at = now;
        struct stat status;
        bool must_go = !binary->copy_size && fstat(binary->fd, &status) == 0 && !status.st_nlink;
        bool is_needless = !binary->has_run && now > binary->last_used + SECOND;
        if (must_go) {
            g_autoptr(ElfFile) file = module_open(&binary->identity, binary);
            hold_copy(store, binary, file);
            return; /* that may have closed the next */
        }
        if (binary->copy_size && is_needless) {
            drop_descriptor(store, binary);
            drop_debug_copies(store, binary);
        }
    }
}

static void shed(void *module G_GNUC_UNUSED, void *binary, void *context G_GNUC_UNUSED)
{
    binary_shed(binary);
}

void binary_store_shed(struct binary_store *store)
{
    g_hash_table_foreach(store->by_module, shed, NULL);
}

static gboolean names_released_module(void *report G_GNUC_UNUSED, void *module, void *store)
{
    return !binary_store_get(store, GPOINTER_TO_UINT(module));
}

void binary_store_release_unused(struct binary_store *store, uint64_t time)
{
    GHashTableIter iterator;
    void *value;
    g_hash_table_iter_init(&iterator, store->by_module);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        struct binary *binary = value;
        if (binary->users || binary->last_used >= time)
            continue;
        drop_descriptor(store, binary);
        drop_debug_copies(store, binary);
        g_hash_table_remove(store->by_identity, &binary->identity);
        g_hash_table_iter_remove(&iterator);
    }
    g_hash_table_foreach_remove(store->by_report, names_released_module, store);
}
