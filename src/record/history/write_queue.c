#include "record/history/write_queue.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

struct write {
    uint64_t position, size; /* and then the bytes */
    bool truncates;          /* at the position */
};

struct write_queue {
    int descriptor;
    GByteArray *batch;
    GThreadPool *writer; /* NULL while nothing has been handed over since the last wait */
    atomic_int batches, failure;
};

static void write_batch(void *data, void *context)
{
    g_autoptr(GByteArray) batch = data;
    struct write_queue *queue = context;
    struct write write;
    for (size_t at = 0; at < batch->len; at += sizeof write + write.size) {
        memcpy(&write, batch->data + at, sizeof write);
        if (write.truncates && !queue->failure && ftruncate(queue->descriptor, write.position) < 0)
            queue->failure = errno;
        for (size_t done = 0; done < write.size && !queue->failure;) {
            ssize_t size = pwrite(queue->descriptor, batch->data + at + sizeof write + done,
                                  write.size - done, write.position + done);
            queue->failure = size < 0 ? errno : 0;
            done += MAX(size, 0);
        }
    }
    queue->batches--;
}

struct write_queue *write_queue_create(int descriptor)
{
    return g_memdup2(&(struct write_queue){descriptor, g_byte_array_new()},
                     sizeof(struct write_queue));
}

void write_queue_destroy(struct write_queue *queue)
{
    write_queue_wait(queue);
    g_byte_array_unref(queue->batch);
    g_free(queue);
}

void write_queue_add(struct write_queue *queue, const void *bytes, size_t size, uint64_t position)
{
    g_byte_array_append(queue->batch, (const void *)&(struct write){position, size},
                        sizeof(struct write));
    g_byte_array_append(queue->batch, bytes, size);
}

void write_queue_truncate(struct write_queue *queue, uint64_t size)
{
    g_byte_array_append(queue->batch, (const void *)&(struct write){size, .truncates = true},
                        sizeof(struct write));
}

static GByteArray *take_batch(struct write_queue *queue)
{
    GByteArray *batch = queue->batch;
    queue->batch = g_byte_array_new();
    queue->batches++;
    return batch;
}

void write_queue_hand_over(struct write_queue *queue)
{
    g_autoptr(GError) no_thread = NULL;
    if (!queue->writer)
        queue->writer = g_thread_pool_new(write_batch, queue, 1, true, &no_thread);
    if (no_thread) /* the user is at their limit of tasks */
        write_queue_wait(queue);
    else
        g_thread_pool_push(queue->writer, take_batch(queue), NULL);
}

bool write_queue_is_busy(struct write_queue *queue)
{
    return queue->batches > 0;
}

int write_queue_failure(struct write_queue *queue)
{
    return queue->failure;
}

int write_queue_wait(struct write_queue *queue)
{
    if (queue->writer)
        g_thread_pool_free(g_steal_pointer(&queue->writer), false, true);
    write_batch(take_batch(queue), queue);
    return queue->failure;
}
