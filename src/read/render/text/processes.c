/* The process tree, with like tasks in one row; the longest commands; and ranks. */
#include <math.h>
#include <signal.h>

#include "read/profile/origin.h"
#include "read/render/text/sections.h"

/* With fewer processes, their table shows each. */
#define FEWEST_COMMANDS 8
/* Fewer like siblings than this get a row each. */
#define SMALLEST_GROUP 4
#define FEW_TASKS 12
#define DEEPEST_INDENT 8
#define DEEPEST_ROW 100
#define STATUS_WIDTH 12
#define NARROWEST_NAME 20
#define WIDEST_NAME 44

/* A process or a thread. */
struct task {
    const struct profile_process *process; /* NULL for a thread */
    char *label, *kind;                    /* tasks of one kind share a row */
    const char *name;                      /* of a thread */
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
    size_t *left_out; /* counts the tasks without a row, but not those beneath them */
    size_t limit;
    double least_demand; /* that earns a row, where there are many */
};

static void add_figures(struct task *sum, const struct task *part)
{
    task_times_add(&sum->times, &part->times);
    sum->demand += part->demand;
}

static struct task thread_task(const struct profile *profile, const struct profile_thread *thread,
                               const struct task_times *times)
{
    return (struct task){
        .label = g_strdup_printf("%s (%d)", thread->name, thread->tid),
        .kind = thread->is_main ? g_strdup("main thread") : thread_kind(thread),
        .name = thread->name,
        .lifetime = profile_lifetime(profile, thread->start, thread->end),
        .times = *times,
        .demand = profile->meta.has_states ? times->states.total - times->states.in[STATE_BLOCKED]
                                           : fmax(times->cpu, 0),
    };
}

static struct task process_task(const struct profile *profile,
                                const struct profile_process *process,
                                const struct process_label *label)
{
    return (struct task){
        .process = process,
        .label = g_strdup_printf("%s (%s)", label->text, process->id),
        .kind = g_strdup(label->kind),
        .lifetime = profile_lifetime(profile, process->start, process->end),
        .times.cpu = NAN,
        .children = g_ptr_array_new(),
        .threads = g_ptr_array_new(),
    };
}

/* A parent is the latest earlier process with that pid and origin, so there can be no cycle. */
static void link_processes(struct task *tasks, size_t count, GPtrArray *roots)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    g_autofree struct task **parents = g_new0(struct task *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct profile_process *process = tasks[i].process;
        struct task *parent = g_hash_table_lookup(latest, GINT_TO_POINTER(process->parent_pid));
        if (parent && process->parent_pid && parent->process->host == process->host)
            parents[i] = parent;
        g_ptr_array_add(parents[i] ? parents[i]->children : roots, &tasks[i]);
        g_hash_table_insert(latest, GINT_TO_POINTER(process->pid), &tasks[i]);
    }
    for (size_t i = count; i-- > 0;) {
        if (parents[i])
            parents[i]->demand += tasks[i].demand;
    }
}

static bool has_failed(const struct profile_process *process)
{
    return process->exit_signal > 0 || process->exit_code > 0;
}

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

static void put_status(struct terminal *terminal, const GPtrArray *group)
{
    g_autofree char *first = status_text(((struct task *)group->pdata[0])->process);
    size_t failures = 0, successes = 0;
    bool is_shared = true;
    for (size_t i = 0; i < group->len; i++) {
        const struct profile_process *process = ((struct task *)group->pdata[i])->process;
        g_autofree char *status = status_text(process);
        is_shared &= g_str_equal(status, first);
        failures += has_failed(process);
        successes += process->exit_code == 0;
    }
    if (is_shared)
        terminal_put(terminal, failures ? STYLE_RED : STYLE_DIM, "  %s", first);
    else if (failures)
        terminal_put(terminal, STYLE_RED, "  %zu failed", failures);
    else
        terminal_put(terminal, STYLE_DIM, "  %zu exit 0", successes);
}

static void print_row(const struct table *table, const GPtrArray *group, int depth)
{
    struct terminal *terminal = table->terminal;
    const struct task *first = group->pdata[0];
    struct task sum = {.times.cpu = NAN};
    const char *kind = first->name ?: first->kind;
    for (size_t i = 0; i < group->len; i++) {
        if (((struct task *)group->pdata[i])->name != first->name)
            kind = first->kind;
        add_figures(&sum, group->pdata[i]);
        sum.lifetime += ((struct task *)group->pdata[i])->lifetime;
    }
    g_autofree char *name = group->len > 1 ? g_strdup_printf("%u × %s", group->len, kind) : NULL;
    g_autofree char *label =
        g_strdup_printf("%*s%s%s", 2 + 2 * MIN(depth, DEEPEST_INDENT), "",
                        first->process ? "" : "· ", name ? name : first->label);
    terminal_put_cell(terminal, first->process ? STYLE_PLAIN : STYLE_DIM, table->name_width, label);
    put_time(terminal, STYLE_PLAIN, sum.lifetime);
    for (int state = 0; state < STATE_COUNT; state++) {
        double time = sum.times.states.in[state];
        if (table->shows[state])
            put_time(terminal, time >= sum.lifetime / 10 ? state_style(state) : STYLE_DIM, time);
    }
    if (!table->has_states) {
        put_time(terminal, STYLE_PLAIN, sum.times.cpu);
        terminal_put(terminal, STYLE_PLAIN, "%*.0f", TIME_WIDTH, sum.times.samples);
    }
    if (first->process)
        put_status(terminal, group);
    terminal_end_line(terminal);
}

/* Arrays of tasks, in order of first appearance. */
static GPtrArray *group_tasks(const GPtrArray *tasks, size_t smallest)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < tasks->len; i++) {
        char *kind = ((struct task *)tasks->pdata[i])->kind;
        g_hash_table_insert(
            counts, kind,
            GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, kind)) + 1));
    }
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < tasks->len; i++) {
        struct task *task = tasks->pdata[i];
        GPtrArray *group = g_hash_table_lookup(shared, task->kind);
        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            if (GPOINTER_TO_SIZE(g_hash_table_lookup(counts, task->kind)) >= smallest)
                g_hash_table_insert(shared, task->kind, group);
        }
        g_ptr_array_add(group, task);
    }
    return groups;
}

static double group_demand(const GPtrArray *group)
{
    double demand = 0;
    for (size_t i = 0; i < group->len; i++)
        demand += ((struct task *)group->pdata[i])->demand;
    return demand;
}

static bool is_notable(const struct table *table, const GPtrArray *group)
{
    for (size_t i = 0; i < group->len; i++) {
        const struct profile_process *process = ((struct task *)group->pdata[i])->process;
        if (process && has_failed(process))
            return true;
    }
    return group_demand(group) >= table->least_demand;
}

static int compare_groups(const void *left, const void *right, void *table)
{
    const GPtrArray *first = *(GPtrArray *const *)left, *second = *(GPtrArray *const *)right;
    double a = group_demand(first), b = group_demand(second);
    return is_notable(table, second) - is_notable(table, first) ?: (a < b) - (a > b);
}

static void print_tasks(const struct table *table, const GPtrArray *tasks, size_t smallest_group,
                        int depth);

/* The threads and children of all the group's processes, pooled. */
static void print_members(const struct table *table, const GPtrArray *group, int depth)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (size_t i = 0; i < group->len; i++) {
        struct task *task = group->pdata[i];
        g_ptr_array_extend(threads, task->threads, NULL, NULL);
        g_ptr_array_extend(children, task->children, NULL, NULL);
    }
    size_t smallest_group = group->len > 1 ? 2 : SMALLEST_GROUP;
    if (threads->len > group->len)
        print_tasks(table, threads, smallest_group, depth);
    print_tasks(table, children, smallest_group, depth);
}

static void print_tasks(const struct table *table, const GPtrArray *tasks, size_t smallest_group,
                        int depth)
{
    g_autoptr(GPtrArray) groups =
        group_tasks(tasks, table->limit == SIZE_MAX ? SIZE_MAX : smallest_group);
    size_t shown = depth < DEEPEST_ROW ? MIN(groups->len, table->limit) : 0;
    size_t notable = 0;
    for (size_t i = 0; i < groups->len; i++)
        notable += is_notable(table, groups->pdata[i]);
    shown = MIN(shown, MAX(notable, depth == 0));
    if (shown < groups->len)
        g_ptr_array_sort_with_data(groups, compare_groups, (void *)table);
    for (size_t i = 0; i < shown; i++) {
        const GPtrArray *group = groups->pdata[i];
        print_row(table, group, depth);
        if (((struct task *)group->pdata[0])->process)
            print_members(table, group, depth + 1);
    }
    for (size_t i = shown; i < groups->len; i++)
        *table->left_out += ((GPtrArray *)groups->pdata[i])->len;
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
    size_t processes = profile->processes->len, count = processes + profile->threads->len;
    g_autofree struct task *tasks = g_new0(struct task, count + 1);
    double demand = 0;
    for (size_t i = 0; i < processes; i++)
        tasks[i] =
            process_task(profile, profile_process_at(profile, i), label_at(answer->labels, i));
    for (size_t i = processes; i < count; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i - processes);
        tasks[i] = thread_task(profile, thread, &answer->tasks.by_thread[i - processes]);
        g_ptr_array_add(tasks[thread->process].threads, &tasks[i]);
        add_figures(&tasks[thread->process], &tasks[i]);
        demand += tasks[i].demand;
    }
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    link_processes(tasks, processes, roots);

    size_t left_out = 0;
    struct table table = {
        terminal, profile->meta.has_states, .left_out = &left_out, .limit = rows.limit,
        .least_demand = profile->threads->len > FEW_TASKS ? rows.least_share * demand : 0};
    begin_table(&table, &answer->tasks.all.states);
    print_tasks(&table, roots, SMALLEST_GROUP, 0);
    print_remainder(terminal, left_out, 0);
    for (size_t i = 0; i < count; i++) {
        g_free(tasks[i].label);
        g_free(tasks[i].kind);
        g_clear_pointer(&tasks[i].children, g_ptr_array_unref);
        g_clear_pointer(&tasks[i].threads, g_ptr_array_unref);
    }
}

void print_commands(struct terminal *terminal, const Answer *answer, size_t limit, bool is_whole)
{
    size_t count = 0, shown = 0;
    FOR_EACH(const struct command_time, command, answer->tasks.commands)
        count += is_whole || command->is_leaf;
    if (count < (is_whole ? 1 : FEWEST_COMMANDS))
        return;
    print_heading(terminal, "Longest commands", is_whole ? NULL : "-p PID shows one in full");
    FOR_EACH(const struct command_time, command, answer->tasks.commands) {
        if (!(is_whole || command->is_leaf) || shown++ >= limit)
            continue;
        const struct profile_process *process =
            profile_process_at(answer->profile, command->process);
        PUT_TIMES(terminal, command->lifetime);
        terminal_put(terminal, STYLE_DIM, "  %7s  ", process->id);
        terminal_put_paragraph(terminal, STYLE_PLAIN, "%s",
                               is_whole ? process->command
                                        : label_at(answer->labels, command->process)->text);
    }
    if (is_whole)
        print_remainder(terminal, count, limit);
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
