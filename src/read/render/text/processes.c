/* The process tree, with like tasks in one row; and ranks. */
#include <math.h>
#include <signal.h>

#include "common/base/keeper.h"
#include "common/base/order.h"
#include "read/profile/origin.h"
#include "read/render/text/sections.h"

/* Fewer like siblings than this get a row each. */
#define SMALLEST_GROUP 4
#define FEW_TASKS 12
#define DEEPEST_INDENT 8
#define DEEPEST_ROW 100
#define STATUS_WIDTH 12
#define NARROWEST_NAME 20
#define WIDEST_NAME 44

/* A process, a thread, or several of one kind. The strings are GLib's interned ones. */
struct task {
    const struct profile_process *process; /* NULL for a thread */
    const char *label, *kind;              /* tasks of one kind share a row */
    const char *name, *status;             /* of a thread, and of a process; NULL if they differ */
    unsigned count, failures, successes;
    double lifetime;
    struct task_times times;
    double demand; /* the time that it and its descendants wanted a CPU */
    GPtrArray *children, *threads;
};

struct table {
    struct terminal *terminal;
    bool has_states;
    bool shows[STATE_COUNT];
    int name_width;
    size_t left_out; /* counts the tasks without a row, but not those beneath them */
    size_t limit;
    double least_demand; /* that earns a row, where there are many */
};

/* Those that end a process. glibc has a call for this only from 2.32 on. */
#define SIGNAL(name) [name] = #name
static const char *const signal_names[NSIG] = {
    SIGNAL(SIGHUP),  SIGNAL(SIGINT),  SIGNAL(SIGQUIT),   SIGNAL(SIGILL),  SIGNAL(SIGTRAP),
    SIGNAL(SIGABRT), SIGNAL(SIGBUS),  SIGNAL(SIGFPE),    SIGNAL(SIGKILL), SIGNAL(SIGUSR1),
    SIGNAL(SIGSEGV), SIGNAL(SIGUSR2), SIGNAL(SIGPIPE),   SIGNAL(SIGALRM), SIGNAL(SIGTERM),
    SIGNAL(SIGXCPU), SIGNAL(SIGXFSZ), SIGNAL(SIGVTALRM), SIGNAL(SIGPROF), SIGNAL(SIGIO),
    SIGNAL(SIGPWR),  SIGNAL(SIGSYS),
};

static char *status_text(const struct profile_process *process)
{
    if (process->exit_signal > 0) {
        const char *name =
            process->exit_signal < NSIG ? signal_names[(int)process->exit_signal] : NULL;
        return name ? g_strdup(name) : g_strdup_printf("signal %.0f", process->exit_signal);
    }
    if (!isnan(process->exit_code))
        return g_strdup_printf("exit %.0f", process->exit_code);
    return g_strdup(isnan(process->end) ? "alive" : "ended");
}

/* Frees `text`. */
static const char *interned(char *text)
{
    g_autofree char *owned = text;
    return g_intern_string(owned);
}

static struct task thread_task(const Answer *answer, uint32_t index)
{
    const struct profile *profile = answer->profile;
    const struct profile_thread *thread = profile_thread_at(profile, index);
    const struct task_times *times = &answer->tasks.by_thread[index];
    return (struct task){
        .label = interned(g_strdup_printf("%s (%d)", thread->name, thread->tid)),
        .kind = thread->is_main ? "main thread" : interned(thread_kind(thread)),
        .name = thread->name,
        .count = 1,
        .lifetime = profile_lifetime(profile, thread->start, thread->end),
        .times = *times,
        .demand = profile->meta.has_states ? times->states.total - times->states.in[STATE_BLOCKED]
                                           : fmax(times->cpu, 0),
    };
}

static struct task process_task(const Answer *answer, uint32_t index, Keeper *keeper)
{
    const struct profile_process *process = profile_process_at(answer->profile, index);
    const struct process_label *label = label_at(answer->labels, index);
    return (struct task){
        .process = process,
        .label = interned(g_strdup_printf("%s (%s)", label->text, process->id)),
        .kind = g_intern_string(label->kind),
        .status = interned(status_text(process)),
        .count = 1,
        .failures = process->exit_signal > 0 || process->exit_code > 0,
        .successes = process->exit_code == 0,
        .lifetime = profile_lifetime(answer->profile, process->start, process->end),
        .times.cpu = NAN,
        .children = kept_list(keeper, NULL),
        .threads = kept_list(keeper, NULL),
    };
}

static void print_row(const struct table *table, const struct task *row, int depth)
{
    struct terminal *terminal = table->terminal;
    g_autofree char *many = g_strdup_printf("%u × %s", row->count, row->name ?: row->kind);
    g_autofree char *label =
        g_strdup_printf("%*s%s%s", 2 + 2 * MIN(depth, DEEPEST_INDENT), "", row->process ? "" : "· ",
                        row->count > 1 ? many : row->label);
    terminal_put_cell(terminal, row->process ? STYLE_PLAIN : STYLE_DIM, table->name_width, label);
    PUT_TIMES(terminal, row->lifetime);
    for (int state = 0; state < STATE_COUNT; state++) {
        double time = row->times.states.in[state];
        if (table->shows[state])
            put_time(terminal, time >= row->lifetime / 10 ? state_style(state) : STYLE_DIM, time);
    }
    if (!table->has_states)
        terminal_put(terminal, STYLE_PLAIN, "%*s%*.0f", TIME_WIDTH, TIME(row->times.cpu),
                     TIME_WIDTH, row->times.samples);
    if (row->status)
        terminal_put(terminal, row->failures ? STYLE_RED : STYLE_DIM, "  %s", row->status);
    else if (row->failures)
        terminal_put(terminal, STYLE_RED, "  %u failed", row->failures);
    else if (row->process)
        terminal_put(terminal, STYLE_DIM, "  %u exit 0", row->successes);
    terminal_end_line(terminal);
}

static void absorb(struct task *row, const struct task *task)
{
    row->name = row->name == task->name ? row->name : NULL;
    row->status = row->status == task->status ? row->status : NULL;
    row->count++;
    row->failures += task->failures;
    row->successes += task->successes;
    row->lifetime += task->lifetime;
    row->demand += task->demand;
    task_times_add(&row->times, &task->times);
    if (task->process) {
        g_ptr_array_extend(row->threads, task->threads, NULL, NULL);
        g_ptr_array_extend(row->children, task->children, NULL, NULL);
    }
}

/* struct task, in order of first appearance. Uses up the tasks' lists. */
static GArray *rows_of(const GPtrArray *tasks, size_t smallest_group)
{
    struct grouping counts = grouping_create(sizeof(size_t));
    struct grouping rows = grouping_create(sizeof(struct task));
    for (size_t i = 0; i < tasks->len; i++)
        ++*(size_t *)grouping_row(&counts, (uintptr_t)((struct task *)tasks->pdata[i])->kind, 0);
    for (size_t i = 0; i < tasks->len; i++) {
        const struct task *task = tasks->pdata[i];
        size_t alike = *(size_t *)grouping_row(&counts, (uintptr_t)task->kind, 0);
        struct task *row =
            grouping_row(&rows, (uintptr_t)task->kind, alike >= smallest_group ? 0 : i);
        if (row->count)
            absorb(row, task);
        else
            *row = *task;
    }
    g_array_unref(grouping_finish(&counts));
    return grouping_finish(&rows);
}

static bool is_notable(const struct table *table, const struct task *row)
{
    return row->failures || row->demand >= table->least_demand;
}

static int compare_rows(const void *left, const void *right, void *table)
{
    const struct task *a = left, *b = right;
    return is_notable(table, b) - is_notable(table, a) ?: COMPARE(b->demand, a->demand);
}

static void print_tasks(struct table *table, const GPtrArray *tasks, size_t smallest_group,
                        int depth)
{
    g_autoptr(GArray) rows = rows_of(tasks, table->limit == SIZE_MAX ? SIZE_MAX : smallest_group);
    size_t notable = 0;
    FOR_EACH(const struct task, row, rows)
        notable += is_notable(table, row);
    size_t shown = depth < DEEPEST_ROW ? MIN(MAX(notable, depth == 0), table->limit) : 0;
    if (shown < rows->len)
        g_array_sort_with_data(rows, compare_rows, table);
    table->left_out += tasks->len;
    FOR_FIRST(const struct task, row, rows, shown) {
        table->left_out -= row->count;
        print_row(table, row, depth);
        if (!row->process)
            continue;
        smallest_group = row->count > 1 ? 2 : SMALLEST_GROUP;
        if (row->threads->len > row->count)
            print_tasks(table, row->threads, smallest_group, depth + 1);
        print_tasks(table, row->children, smallest_group, depth + 1);
    }
}

/* Chooses the columns, and prints their titles. */
static void begin_table(struct table *table, const struct state_times *all)
{
    struct terminal *terminal = table->terminal;
    g_autoptr(GString) titles = g_string_new(NULL);
    g_string_append_printf(titles, "%*s", TIME_WIDTH, "lifetime");
    for (int state = 0; state < STATE_COUNT && table->has_states; state++) {
        table->shows[state] = state <= STATE_STARVED || all->in[state] > 0;
        if (table->shows[state])
            g_string_append_printf(titles, "%*s", TIME_WIDTH, thread_state_name(state));
    }
    if (!table->has_states)
        g_string_append_printf(titles, "%*s%*s", TIME_WIDTH, "CPU", TIME_WIDTH, "samples");
    table->name_width =
        CLAMP(terminal->width - (int)titles->len - STATUS_WIDTH, NARROWEST_NAME, WIDEST_NAME);
    terminal_end_line(terminal);
    terminal_put_cell(terminal, STYLE_BOLD, table->name_width, "Processes");
    terminal_put_line(terminal, STYLE_DIM, "%s  status", titles->str);
}

void print_process_table(struct terminal *terminal, const Answer *answer, struct rows rows)
{
    const struct profile *profile = answer->profile;
    g_autoptr(Keeper) keeper = keeper_create();
    g_autofree struct task *processes = g_new0(struct task, profile->processes->len + 1);
    g_autofree struct task *threads = g_new0(struct task, profile->threads->len + 1);
    double demand = 0;
    for (uint32_t i = 0; i < profile->processes->len; i++)
        processes[i] = process_task(answer, i, keeper);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        struct task *process = &processes[profile_thread_at(profile, i)->process];
        threads[i] = thread_task(answer, i);
        g_ptr_array_add(process->threads, &threads[i]);
        task_times_add(&process->times, &threads[i].times);
        process->demand += threads[i].demand;
        demand += threads[i].demand;
    }
    GPtrArray *roots = kept_list(keeper, NULL);
    const uint32_t *parents = answer->targets.parents;
    for (uint32_t i = 0; i < profile->processes->len; i++)
        g_ptr_array_add(parents[i] == PROFILE_NONE ? roots : processes[parents[i]].children,
                        &processes[i]);
    for (uint32_t i = profile->processes->len; i-- > 0;) {
        if (parents[i] != PROFILE_NONE)
            processes[parents[i]].demand += processes[i].demand;
    }
    struct table table = {terminal, profile->meta.has_states, .limit = rows.limit,
                          profile->threads->len > FEW_TASKS ? rows.least_share * demand : 0};
    begin_table(&table, &answer->tasks.all.states);
    print_tasks(&table, roots, SMALLEST_GROUP, 0);
    print_remainder(terminal, table.left_out, 0);
}

void print_ranks(struct terminal *terminal, const Answer *answer, size_t limit)
{
    if (answer->ranks->len < 2)
        return;
    PRINT_TABLE_HEADING(terminal, "Ranks, slowest first", "non-MPI", "in MPI", "wall", "CPU");
    FOR_FIRST(const struct rank_times, rank, answer->ranks, limit) {
        g_autofree char *origin = origin_text(rank->host, rank->rank);
        PUT_TIMES(terminal, rank->outside_mpi, rank->in_mpi, rank->life.end - rank->life.start,
                  rank->cpu);
        terminal_put_line(terminal, STYLE_PLAIN, "  %s", origin);
    }
    print_remainder(terminal, answer->ranks->len, limit);
}
