/* Properties of the shared ring. GLib prints the seed, and --seed repeats a run. */
#include <glib.h>
#include <string.h>

#include "common/wire/ring.h"

#define GUARD_SIZE 64
#define GUARD_BYTE 0xa5

struct bench {
    struct ring *ring;
    struct ring_writer writer;
    struct ring_reader reader;
    uint64_t written, read;
    uint32_t largest; /* record */
    bool is_in_a_hurry;
};

static struct bench bench_create(uint32_t capacity)
{
    struct ring *ring = g_aligned_alloc0(1, sizeof *ring + capacity + GUARD_SIZE, 64);
    memset(ring->data + capacity, GUARD_BYTE, GUARD_SIZE);
    return (struct bench){ring, {ring, capacity}, {capacity}, .largest = capacity / 3};
}

static void bench_destroy(struct bench *bench)
{
    for (size_t i = 0; i < GUARD_SIZE; i++)
        g_assert_cmpuint(bench->ring->data[bench->reader.capacity + i], ==, GUARD_BYTE);
    g_aligned_free(bench->ring);
}

/* A record's size and bytes follow from its number, so the reader can check both. */
static size_t size_of(const struct bench *bench, uint64_t number)
{
    return sizeof(struct record_header) + number * 2654435761u % bench->largest;
}

static bool write_next(struct bench *bench)
{
    size_t size = size_of(bench, bench->written);
    uint8_t *record = bench->is_in_a_hurry && ring_has_room(&bench->writer, record_round(size))
                          ? ring_next_record(&bench->writer)
                          : ring_reserve(&bench->writer, record_round(size));
    if (!record)
        return false;
    memset(record, (uint8_t)bench->written, size);
    ring_commit(&bench->writer, 1, size, 1, bench->written++);
    return true;
}

static bool read_next(struct bench *bench)
{
    struct record_header header;
    enum ring_status status = ring_peek(&bench->reader, bench->ring, &header);
    g_assert_cmpint(status, !=, RING_CORRUPT);
    if (status == RING_EMPTY)
        return false;
    size_t size = size_of(bench, bench->read);
    g_assert_cmpuint(header.ticks, ==, bench->read);
    g_assert_cmpuint(record_size(&header), ==, record_round(size));
    for (size_t i = sizeof header; i < size; i++)
        g_assert_cmpuint(bench->ring->data[bench->reader.position + i], ==, (uint8_t)bench->read);
    ring_advance(&bench->reader, &header);
    bench->read++;
    return true;
}

static void read_all(struct bench *bench)
{
    g_assert_true(ring_collect(&bench->reader, bench->ring));
    while (read_next(bench))
        continue;
    ring_release(&bench->reader, bench->ring);
}

static uint32_t random_capacity(void)
{
    return g_test_rand_int_range(32, 512) * RECORD_ALIGNMENT;
}

static void test_any_interleaving_keeps_every_record(void)
{
    for (int run = 0; run < 100; run++) {
        struct bench bench = bench_create(random_capacity());
        bench.is_in_a_hurry = run % 2;
        for (int step = 0; step < 2000; step++) {
            int choice = g_test_rand_int_range(0, 8);
            if (choice == 0)
                g_assert_true(ring_collect(&bench.reader, bench.ring));
            else if (choice == 1)
                ring_release(&bench.reader, bench.ring);
            else if (choice == 2) /* a reservation that is never committed */
                ring_reserve(&bench.writer, record_round(size_of(&bench, g_test_rand_int())));
            else if (choice < 5)
                read_next(&bench);
            else
                write_next(&bench);
        }
        read_all(&bench);
        g_assert_cmpuint(bench.read, ==, bench.written);
        g_assert_cmpuint(bench.written, >, 10);
        /* Emptied, it takes any record. */
        g_assert_true(write_next(&bench));
        bench_destroy(&bench);
    }
}

static uint32_t random_position(uint32_t capacity)
{
    return g_test_rand_int_range(0, capacity + 64) | (g_test_rand_bit() ? RING_ODD_LAP : 0);
}

static void test_scribbles_send_neither_side_out_of_bounds(void)
{
    for (int run = 0; run < 100; run++) {
        uint32_t capacity = random_capacity();
        struct bench bench = bench_create(capacity);
        for (int step = 0; step < 500; step++) {
            write_next(&bench);
            bench.ring->data[g_test_rand_int_range(0, capacity)] = g_test_rand_int();
            if (step % 7 == 0)
                bench.ring->head = random_position(capacity);
            ring_collect(&bench.reader, bench.ring);
            struct record_header header;
            while (ring_peek(&bench.reader, bench.ring, &header) == RING_RECORD) {
                g_assert_cmpuint(bench.reader.position + record_size(&header), <=, capacity);
                ring_advance(&bench.reader, &header);
            }
            ring_release(&bench.reader, bench.ring);
            if (step % 5 == 0)
                bench.ring->tail = random_position(capacity);
        }
        bench_destroy(&bench);
    }
}

static unsigned write_until_full(struct bench *bench)
{
    unsigned count = 0;
    while (write_next(bench))
        count++;
    return count;
}

static void test_a_trickle_keeps_to_the_front_and_leaves_all_the_room(void)
{
    const uint32_t capacity = 16 * RING_STRIDE;
    struct bench bench = bench_create(capacity);
    bench.is_in_a_hurry = true;
    bench.largest = 1; /* all records are bare headers */
    for (unsigned i = 0; i < capacity; i++) {
        g_assert_true(write_next(&bench));
        g_assert_cmpuint(bench.writer.head, <=, 2 * RING_STRIDE);
        read_all(&bench);
    }
    do {
        read_all(&bench);
        write_next(&bench);
    } while (bench.writer.lap == bench.reader.lap);
    g_assert_cmpuint(1 + write_until_full(&bench), ==, capacity / sizeof(struct record_header) - 1);
    read_all(&bench);
    g_assert_cmpuint(bench.read, ==, bench.written);
    bench_destroy(&bench);
}

#define CONCURRENT_RECORDS 20000

static void *write_all(void *bench)
{
    while (((struct bench *)bench)->written < CONCURRENT_RECORDS) {
        if (!write_next(bench))
            g_usleep(1);
    }
    return NULL;
}

static void test_a_writer_and_a_reader_at_once(void)
{
    struct bench bench = bench_create(16384);
    bench.largest = 100;
    GThread *writer = g_thread_new("writer", write_all, &bench);
    for (; bench.read < CONCURRENT_RECORDS; g_usleep(1))
        read_all(&bench);
    g_thread_join(writer);
    bench_destroy(&bench);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ring/interleaving", test_any_interleaving_keeps_every_record);
    g_test_add_func("/ring/scribbles", test_scribbles_send_neither_side_out_of_bounds);
    g_test_add_func("/ring/trickle", test_a_trickle_keeps_to_the_front_and_leaves_all_the_room);
    g_test_add_func("/ring/concurrent", test_a_writer_and_a_reader_at_once);
    return g_test_run();
}
