/* A main function that runs `routine` on as many threads as its one argument says. */
#ifndef PRF_BENCH_RUN_THREADS_H
#define PRF_BENCH_RUN_THREADS_H

#include <pthread.h>
#include <stdlib.h>

static inline int run_threads(int count, char **arguments, void *routine(void *))
{
    enum { MAX_THREADS = 8 };
    pthread_t threads[MAX_THREADS];
    const long wanted = count == 2 ? strtol(arguments[1], NULL, 10) : -1;
    if (wanted < 0 || wanted > MAX_THREADS)
        return 2;
    for (long i = 0; i < wanted; i++)
        if (pthread_create(&threads[i], NULL, routine, NULL))
            return 1;
    for (long i = 0; i < wanted; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

#endif
