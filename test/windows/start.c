/* Stands in for Microsoft's C runtime: runs constructors, main or DllMain, and exit handlers. */
#include <stdint.h>

typedef void function(void);

void ExitProcess(unsigned status);
int atexit(function *handler);
int main(void);
void mainCRTStartup(void);
int _DllMainCRTStartup(void *module, unsigned reason, void *reserved);

__attribute__((section(".CRT$XCA"))) function *const first = 0;
__attribute__((section(".CRT$XCZ"))) function *const last = 0;

static function *handlers[32];
static int handler_count;

int atexit(function *handler)
{
    handlers[handler_count++] = handler;
    return 0;
}

static void construct(void)
{
    for (uintptr_t at = (uintptr_t)&first; at != (uintptr_t)&last; at += sizeof first) {
        function *const constructor = *(function *const volatile *)at;
        if (constructor)
            constructor();
    }
}

static void destroy(void)
{
    while (handler_count)
        handlers[--handler_count]();
}

#ifdef LIBRARY
int _DllMainCRTStartup(void *module, unsigned reason, void *reserved)
{
    enum { PROCESS_DETACH, PROCESS_ATTACH };
    (void)module, (void)reserved;
    if (reason == PROCESS_ATTACH)
        construct();
    else if (reason == PROCESS_DETACH)
        destroy();
    return 1;
}
#else
void mainCRTStartup(void)
{
    construct();
    const int status = main();
    destroy();
    ExitProcess((unsigned)status);
}
#endif
