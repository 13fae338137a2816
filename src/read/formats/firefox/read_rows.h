/* Threads, markers and counters, which the two formats hold alike. */
#pragma once

#include "read/formats/firefox/reader.h"

/* Adds the thread with its names and times. Returns its index. */
uint32_t read_thread_identity(struct firefox_reader *reader, struct json entry);
void read_markers(struct firefox_reader *reader, struct json entry, uint32_t thread);
void read_counter(struct firefox_reader *reader, struct json entry, uint32_t process);
