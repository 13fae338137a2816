/* Has Node's V8 write a perf map, in which interpreted functions have code of their own too. */
#pragma once

/* Only before main(), since V8 freezes its flags. Does nothing in any other program. */
void node_ask_for_names(char *const *arguments);
