#include "code/binary/jit_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "code/binary/jit_formats.h"
#include "code/binary/locate.h"
#include "common/base/clock.h"
#include "common/proc/proc.h"

/* File times come from a coarse clock, and a process's start is known only to a tick. */
#define LONGEST_TICK (10 * MILLISECOND)
#define START_SLACK (50 * MILLISECOND)
#define LARGEST_GROWTH (UINT64_C(2) << 30)

/* Times are marked in these units, with so many significant bits. */
#define TIME_UNIT (32 * MILLISECOND)
#define TIME_BITS 11

struct jit_file {
    const struct module_identity *identity;
    bool is_dump, is_finished;
    struct file_place place;
    struct jit_table *table;
    enum jit_file_state state;
    uint64_t born, read_at, offset;
    uint8_t last_bytes[64]; /* before `offset`; if they change, the file has been written anew */
};

bool is_jitdump(const char *path)
{
    const char *name = strrchr(path, '/');
    return name && g_pattern_match_simple("/jit-*.dump*", name);
}

struct jit_file *jit_file_open(const struct module_identity *identity, int32_t pid)
{
    struct jit_file *file = g_new(struct jit_file, 1);
    struct task_stat task;
    *file = (struct jit_file){
        .identity = identity,
        .is_dump = is_jitdump(identity->path),
        .place = locate_place(pid, identity->path),
        .table = jit_table_create(),
        .born = pid && task_stat_read(pid, pid, &task) ? excess(task.birth, START_SLACK) : 0,
    };
    return file;
}

void jit_file_close(struct jit_file *file)
{
    if (!file->is_finished)
        file_place_release(&file->place);
    jit_table_destroy(file->table);
    g_free(file);
}

void jit_file_finish(struct jit_file *file)
{
    jit_file_update(file);
    if (!file->is_finished)
        file_place_release(&file->place);
    file->is_finished = true;
}

/* Returns whether they were the same before. */
static bool note_last_bytes(struct jit_file *file, int fd)
{
    uint8_t bytes[sizeof file->last_bytes] = {0};
    size_t size = MIN(sizeof bytes, file->offset);
    bool is_same = pread(fd, bytes, size, (off_t)(file->offset - size)) == (ssize_t)size &&
                   memcmp(bytes, file->last_bytes, sizeof bytes) == 0;
    memcpy(file->last_bytes, bytes, sizeof bytes);
    return is_same;
}

static void read_growth(struct jit_file *file, FILE *stream, const struct stat *status,
                        uint64_t last_read)
{
    uint64_t now = clock_now(), size = status->st_size;
    uint64_t modified = (uint64_t)status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec;
    uint64_t age = excess(clock_read(CLOCK_REALTIME), modified + LONGEST_TICK);
    struct jit_growth growth = {
        .file = stream,
        .start = note_last_bytes(file, fileno(stream)) ? file->offset : 0,
        .end = size,
        .written = {last_read, MAX(last_read, excess(now, age))},
        .life = {file->born, now},
    };
    if (!file->is_dump && file->state != JIT_FILE_READ &&
        modified + START_SLACK < file->identity->stamp) {
        file->state = JIT_FILE_STALE;
        growth.start = size;
    } else if (growth.start < size) {
        bool fits = size - growth.start <= LARGEST_GROWTH &&
                    (file->is_dump ? read_jitdump : read_perf_map)(&growth, file->table);
        file->state = fits ? JIT_FILE_READ : JIT_FILE_TOO_LARGE;
    }
    file->offset = growth.start;
    note_last_bytes(file, fileno(stream));
}

enum jit_file_state jit_file_update(struct jit_file *file)
{
    if (file->is_finished || file->state == JIT_FILE_TOO_LARGE)
        return file->state;
    uint64_t last_read = file->read_at;
    file->read_at = clock_now();
    /* Anyone may write to /tmp, so take no link, and do not wait on a FIFO. */
    int fd = openat(file->place.directory, file->place.path,
                    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
    struct stat status;
    if (stream && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        read_growth(file, stream, &status, last_read);
    if (stream)
        fclose(stream);
    return file->state;
}

static uint64_t mark_of_name(const char *name)
{
    return g_str_hash(name) % UINT16_MAX + 1;
}

/* Counted from the dump's stamp, as a floating-point number. */
static uint64_t mark_of_time(uint64_t elapsed)
{
    uint64_t units = elapsed / TIME_UNIT, shift = excess(g_bit_storage(units), TIME_BITS);
    return (shift << (TIME_BITS - 1)) + (units >> shift);
}

static uint64_t time_of_mark(uint64_t mark)
{
    uint64_t shift = excess(mark >> (TIME_BITS - 1), 1);
    return ((mark - (shift << (TIME_BITS - 1))) << shift) * TIME_UNIT;
}

const struct jit_entry *jit_file_entry(struct jit_file *file, uint64_t address, uint64_t time)
{
    if (time > file->read_at)
        jit_file_update(file);
    if (file->is_dump || file->state != JIT_FILE_READ)
        return NULL;
    const GPtrArray *entries = jit_table_find(file->table, address, (struct period){time, time});
    return entries->len == 1 ? entries->pdata[0] : NULL;
}

uint64_t jit_file_mark(struct jit_file *file, uint64_t address, uint64_t time, const char **name)
{
    const struct jit_entry *entry = jit_file_entry(file, address, time);
    *name = entry ? entry->name : NULL;
    if (file->is_dump)
        return address | mark_of_time(excess(time, file->identity->stamp)) << JIT_ADDRESS_BITS;
    return entry ? address | mark_of_name(entry->name) << JIT_ADDRESS_BITS : address;
}

void jit_file_find(struct jit_file *file, uint64_t marked, GPtrArray *entries)
{
    uint64_t mark = marked >> JIT_ADDRESS_BITS, origin = file->identity->stamp;
    struct period when = ANY_TIME;
    if (file->is_dump)
        when = (struct period){mark ? origin + time_of_mark(mark) : 0,
                               origin + time_of_mark(mark + 1)};
    bool is_by_name = mark && !file->is_dump;
    const GPtrArray *found = jit_table_find(file->table, jit_unmarked(marked), when);
    g_ptr_array_set_size(entries, 0);
    for (guint i = 0; i < found->len; i++) {
        struct jit_entry *entry = found->pdata[i];
        if (is_by_name ? mark_of_name(entry->name) == mark : file->state == JIT_FILE_READ)
            g_ptr_array_add(entries, entry);
    }
}
