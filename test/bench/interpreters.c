/* Runs Duktape on as many threads as the argument says, each with a heap of its own. */
#include "run_threads.h"

#include <duktape.h>
#include <stdlib.h>

static const char script[] =
    "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); } fib(29)";

static void *interpret(void *argument)
{
    duk_context *const context = duk_create_heap_default();
    if (duk_peval_string(context, script))
        abort();
    duk_destroy_heap(context);
    return argument;
}

int main(int count, char **arguments)
{
    return run_threads(count, arguments, interpret);
}
