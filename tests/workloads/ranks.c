/* An MPI job in which rank 1 sleeps through the time for which the others spin at a barrier. */
#include <mpi.h>

#include "workload.h"

#define SLOW_RANK 1

static FRAME double straggle(void)
{
    return sleep_ms(400);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == SLOW_RANK)
        report("straggle", straggle());
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
