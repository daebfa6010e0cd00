/* Runs a JavaScript file with Duktape and prints the value of its last statement. */
#include <duktape.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    static char script[1 << 16];
    FILE *const file = count == 2 ? fopen(arguments[1], "r") : NULL;
    if (!file)
        return 2;
    const size_t size = fread(script, 1, sizeof script, file);
    fclose(file);
    duk_context *const context = duk_create_heap_default();
    const int failed = duk_peval_lstring(context, script, size);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}
