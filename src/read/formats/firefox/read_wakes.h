/* The tables of wakes and legs in a thread's object "setae". */
#pragma once

#include "read/formats/firefox/reader.h"

/* Call after the thread's markers, which hold the private parts of its objects' names. */
void read_wakes(struct firefox_reader *reader, struct json own, uint32_t thread);
/* Call after the last thread. Turns the file's ids of wakers into indexes. */
void finish_wakes(struct firefox_reader *reader);

/* Before version 3, only its marker has a wait's details. finish_wakes() adds them to the table. */
void read_wait_marker(struct firefox_reader *reader, uint32_t thread,
                      const struct profile_marker *marker, struct json payload);
