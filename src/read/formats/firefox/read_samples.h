/* A thread's samples: each by itself, or for less than LOAD_EVERYTHING folded by stack. */
#pragma once

#include "read/formats/firefox/reader.h"

void read_samples(struct firefox_reader *reader, struct json entry, struct profile_thread *thread);
