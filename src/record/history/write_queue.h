/* Writes to a file from a thread of its own, in order, so that a slow disk holds up nobody. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct write_queue *write_queue_create(int descriptor);
/* Waits for all that has been added. The descriptor stays open. */
void write_queue_destroy(struct write_queue *queue);

/* Copies the bytes. They are written once they have been handed over. */
void write_queue_add(struct write_queue *queue, const void *bytes, size_t size, uint64_t position);
/* Shortens the file, in its turn among the writes. */
void write_queue_truncate(struct write_queue *queue, uint64_t size);
void write_queue_hand_over(struct write_queue *queue);

bool write_queue_is_busy(struct write_queue *queue);
/*
 * Both give the errno value of the first write that failed, after which none is made; or 0. The
 * second first writes all that has been added.
 */
int write_queue_failure(struct write_queue *queue);
int write_queue_wait(struct write_queue *queue);
