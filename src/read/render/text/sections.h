/* The sections of the report and the summary. One with nothing to say prints nothing. */
#pragma once

#include "read/render/report.h"
#include "read/render/text/table.h"

/* overview.c */
void print_overview(struct terminal *terminal, const Answer *answer);
void print_thread_time(struct terminal *terminal, const Answer *answer);
void print_findings(struct terminal *terminal, const Answer *answer, size_t limit);
void print_facts(struct terminal *terminal, const Answer *answer, bool is_brief);
void print_coverage(struct terminal *terminal, const Answer *answer);

/* advice.c */
void print_gains(struct terminal *terminal, const Answer *answer, size_t limit);
void print_build(struct terminal *terminal, const Answer *answer);

/* path.c */
void print_path(struct terminal *terminal, const Answer *answer, struct rows rows);

/* running.c */
void print_running(struct terminal *terminal, const Answer *answer, struct rows rows);
void print_libraries(struct terminal *terminal, const Answer *answer, bool only_if_unnamed);

/* waits.c. What is set apart gets no rows, unless there is no limit, but at most one line. */
void print_waits(struct terminal *terminal, const Answer *answer, struct rows rows,
                 bool shows_apart);
void print_wait_objects(struct terminal *terminal, const Answer *answer, struct rows rows);

/* moments.c. For stalls, the least share is of the profile's length. */
void print_stalls(struct terminal *terminal, const Answer *answer, struct rows rows);
void print_gaps(struct terminal *terminal, const Answer *answer, size_t limit);
void print_markers(struct terminal *terminal, const Answer *answer, size_t limit, bool is_brief);

/* processes.c. The table's limit is for the children, and for the threads, under any one row. */
void print_process_table(struct terminal *terminal, const Answer *answer, struct rows rows);
void print_ranks(struct terminal *terminal, const Answer *answer, size_t limit);

/* commands.c */
void print_targets(struct terminal *terminal, const Answer *answer, struct rows rows);
void print_command_lines(struct terminal *terminal, const Answer *answer, size_t limit);

/* files.c and memory.c */
void print_files(struct terminal *terminal, const Answer *answer, size_t limit, bool is_summary);
void print_memory(struct terminal *terminal, const Answer *answer, size_t limit, bool is_summary);

/* tree.c. `room` is in lines. */
void print_trees(struct terminal *terminal, const Answer *answer,
                 const struct report_options *options, int room);
