#include "record/poller/discovery.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"

/* Past this many new ids in a round, listing /proc is cheaper than trying each. */
#define MOST_IDS_TO_TRY 512
#define SCAN_PERIOD (100 * MILLISECOND)
#define BIRTH_ROUNDING (10 * MILLISECOND)

static bool has(GHashTable *table, int32_t id)
{
    return g_hash_table_contains(table, GINT_TO_POINTER(id));
}

void discovery_init(struct discovery *discovery, GHashTable *threads, GHashTable *processes,
                    const struct event_sink *sink)
{
    *discovery = (struct discovery){*sink, threads, processes};
}

void discovery_deinit(struct discovery *discovery)
{
    kept_file_close(&discovery->load_average);
}

/* One search, whose finds are not known to the rest until its events have been delivered. */
struct search {
    const struct discovery *discovery;
    const struct event_sink *sink;
    uint64_t since;    /* no find starts earlier */
    GHashTable *found; /* processes */
    uint64_t latest_birth;
};

static bool is_member(const struct search *search, int32_t pid)
{
    return has(search->discovery->processes, pid) || has(search->found, pid);
}

static bool adopts(const struct search *search, int32_t parent_pid, int32_t pid)
{
    const struct discovery *discovery = search->discovery;
    for (size_t i = 0; i < G_N_ELEMENTS(discovery->helpers); i++) {
        if (pid == discovery->helpers[i])
            return false;
    }
    return pid != getpid() && pid != *discovery->saver &&
           (is_member(search, parent_pid) || (parent_pid && parent_pid == discovery->adopter));
}

static uint64_t birth_of(int32_t pid, int32_t tid, const struct task_stat *stat)
{
    char text[128];
    struct schedstat totals = {0};
    proc_read(text, sizeof text, "/proc/%d/task/%d/schedstat", pid, tid);
    schedstat_parse(text, &totals);
    uint64_t latest = excess(clock_now(), totals.run_time + totals.run_delay);
    return MIN(stat->birth + BIRTH_ROUNDING / 2, latest);
}

static void announce(struct search *search, int32_t pid, int32_t tid, const struct task_stat *stat)
{
    bool existed =
        stat->birth <= search->discovery->begun && search->since <= search->discovery->begun;
    uint64_t birth = existed ? search->since : MAX(birth_of(pid, tid, stat), search->since);
    /* Rounding must not put a thread before its process. */
    birth = tid == pid ? birth : MAX(birth, search->latest_birth);
    if (tid == pid)
        search->latest_birth = birth;
    bool is_adopted = stat->parent_pid == search->discovery->adopter;
    struct event event = {
        .type = EVENT_THREAD_START,
        .origin = ORIGIN_PROC,
        .time = birth,
        .pid = pid,
        .tid = tid,
        .start = {is_adopted ? 0 : stat->parent_pid, 0, existed, stat->name},
    };
    g_hash_table_add(search->found, GINT_TO_POINTER(pid));
    event_emit(search->sink, &event);
}

static void announce_threads(struct search *search, int32_t pid)
{
    g_autoptr(GArray) ids = proc_list_ids("/proc/%d/task", pid);
    search->latest_birth = 0;
    for (unsigned i = 0; i < ids->len; i++) {
        int32_t tid = g_array_index(ids, int32_t, i);
        struct task_stat stat;
        if (!has(search->discovery->threads, tid) && task_stat_read(pid, tid, &stat) &&
            !stat.is_exiting)
            announce(search, pid, tid, &stat);
    }
}

void discovery_scan(struct discovery *discovery, int32_t root, const struct event_sink *sink)
{
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    struct search search = {discovery, sink, discovery->begun, found};
    g_autoptr(GArray) listed = proc_list_ids("/proc");
    int32_t *pids = (int32_t *)listed->data;
    g_autofree int32_t *parents = g_new0(int32_t, listed->len);

    for (unsigned i = 0; i < listed->len; i++) {
        struct task_stat stat;
        if (pids[i] == root || is_member(&search, pids[i]))
            announce_threads(&search, pids[i]);
        else if (task_stat_read(pids[i], pids[i], &stat))
            parents[i] = stat.parent_pid;
    }
    /* Ids wrap around, so a child may be listed before its parent. */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (unsigned i = 0; i < listed->len; i++) {
            if (adopts(&search, parents[i], pids[i])) {
                announce_threads(&search, pids[i]);
                parents[i] = 0;
                has_grown = true;
            }
        }
    }
}

static void try_id(struct search *search, int32_t tid)
{
    char text[PROC_TEXT_SIZE];
    uint64_t pid;
    struct task_stat stat;
    if (has(search->discovery->threads, tid) ||
        proc_read(text, sizeof text, "/proc/%d/status", tid) <= 0 ||
        !proc_number(text, "Tgid:", &pid) || !task_stat_read(pid, tid, &stat) || stat.is_exiting)
        return;
    if ((int32_t)pid == tid ? adopts(search, stat.parent_pid, tid) : is_member(search, pid))
        announce(search, pid, tid, &stat);
}

static void try_ids(struct discovery *discovery)
{
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    struct search search = {discovery, &discovery->sink, discovery->older.time + 1, found};
    for (int32_t id = discovery->older.last_id + 1; id <= discovery->newer.last_id; id++)
        try_id(&search, id);
}

static int32_t read_last_id(struct discovery *discovery)
{
    char text[128];
    kept_file_read(&discovery->load_average, text, sizeof text, "/proc/loadavg");
    const char *last = strrchr(text, ' ');
    return last ? atoi(last) : 0;
}

void discovery_begin(struct discovery *discovery, uint64_t now)
{
    discovery->begun = now;
    discovery->older = discovery->newer = (struct id_reading){read_last_id(discovery), now};
}

/* Ids are tried a round late, which lets a fork finish and the runtime speak first. */
void discovery_poll(struct discovery *discovery, uint64_t now, bool is_needed)
{
    struct id_reading reading = {.time = now};
    if (is_needed) {
        reading.last_id = read_last_id(discovery);
        int32_t count = discovery->newer.last_id - discovery->older.last_id;
        if (discovery->older.last_id && count >= 0 && count <= MOST_IDS_TO_TRY) {
            if (count)
                try_ids(discovery);
        } else if (discovery->newer.last_id || !reading.last_id) {
            discovery->wants_scan = true;
        }
    }
    discovery->older = discovery->newer;
    discovery->newer = reading;

    if (discovery->wants_scan && now >= discovery->scanned_at + SCAN_PERIOD) {
        discovery_scan(discovery, 0, &discovery->sink);
        discovery->wants_scan = false;
        discovery->scanned_at = now;
    }
}
