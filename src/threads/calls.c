/* The object that `libprofile run --per-thread` links into a program. It stands in front of the
 * calls that make a thread, and of those after which copies would not be safe: they make a thread
 * or a process that we would not see, take GS, change the code, or may forbid us to change it back.
 *
 * A dynamic program exports these functions, so that its libraries call them too. A static one is
 * linked with --wrap, and has this file compiled with PRF_STATIC. */
#include "threads/threads.h"

#include "api/api.h"
#include "threads/libc_symbol.h"
#include "threads/watched.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>

typedef void function(void);

enum rule {
    CREATES_POSIX,
    CREATES_C11,
    ALWAYS,
    IF_THREAD_NOTIFIES,
    IF_CONFINES,
    IF_COVERS_CODE,
    IF_BINDS_DEEPLY,
    IF_BYPASSES_US,
    BY_NUMBER
};

struct watch {
    const char *name, *reason;
    enum rule rule;
    function *ours, *linked; /* these differ if the program has its own */
    function *intercepted;   /* a sanitizer's, or with --wrap libc's */
    function *next;
};

#ifdef PRF_STATIC
#define EACH(X) PRF_WATCHED(X)
#define OURS "__wrap_"
#define NEXT "__real_"
#else
#define EACH(X) PRF_WATCHED(X) PRF_WATCHED_IF_DYNAMIC(X)
#define OURS ""
#define NEXT "__interceptor_"
#endif

/* Each is weak, so that the program can have its own. It ends in a jump, which suits any
 * arguments, and leaves the return address by which dlopen knows its caller. */
#define DEFINE(name, rule)                                                                         \
    extern function prf_our_##name, linked_##name __asm__(OURS #name);                             \
    extern function next_##name __asm__(NEXT #name) __attribute__((weak));                         \
    __attribute__((used)) static struct watch watch_##name = {                                     \
        #name,      "the program called " #name, rule, prf_our_##name, linked_##name, next_##name, \
        next_##name};                                                                              \
    __asm__(".pushsection .text\n"                                                                 \
            ".weak " OURS #name "\n"                                                               \
            ".type " OURS #name ", @function\n"                                                    \
            "prf_our_" #name ":\n" OURS #name ":\n"                                                \
            "endbr64\n"                                                                            \
            "leaq watch_" #name "(%rip), %r11\n"                                                   \
            "jmp prf_pass_on\n"                                                                    \
            ".popsection");
EACH(DEFINE)

#define ADDRESS(name, rule) &watch_##name,
static struct watch *const watches[] = {EACH(ADDRESS)};

__asm__(".pushsection .text\n"
        "prf_pass_on:\n"
        ".cfi_startproc\n"
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "pushq %\\register\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".endr\n"
        "movq %r11, %rdi\n"
        "movq %rsp, %rsi\n"
        "call before_call\n"
        "movq %rax, %r11\n"
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax\n"
        "popq %\\register\n"
        ".cfi_adjust_cfa_offset -8\n"
        ".endr\n"
        "jmp *%r11\n"
        ".cfi_endproc\n"
        ".popsection");

/* Left in the copy, it would hide a leak from LeakSanitizer. */
static void *take_argument(struct prf_copy *copy)
{
    void *const argument = copy->argument;
    copy->argument = NULL;
    return argument;
}

static void *run_posix_thread(void *argument)
{
    struct prf_copy *const copy = argument;
    prf_threads_enter(copy);
    return ((void *(*)(void *))copy->routine)(take_argument(copy));
}

static int run_c11_thread(void *argument)
{
    struct prf_copy *const copy = argument;
    prf_threads_enter(copy);
    return ((int (*)(void *))copy->routine)(take_argument(copy));
}

/* Only pthread_create has attributes. Both calls return zero for success. */
static int create(void *thread, const void *attributes, function *routine, void *argument, bool c11)
{
    struct prf_copy *const copy = prf_threads_reserve();
    const uint64_t mask = copy ? copy->signal_mask : 0;
    if (copy) {
        copy->routine = routine;
        copy->argument = argument;
        routine = c11 ? (function *)run_c11_thread : (function *)run_posix_thread;
        argument = copy;
    }
    const int error =
        c11 ? ((int (*)(void *, function *, void *))watch_thrd_create.next)(thread, routine,
                                                                            argument)
            : ((int (*)(void *, const void *, function *, void *))watch_pthread_create.next)(
                  thread, attributes, routine, argument);
    if (copy)
        prf_threads_created(copy, mask, !error);
    return error;
}

static int create_posix(void *thread, const void *attributes, function *routine, void *argument)
{
    return create(thread, attributes, routine, argument, false);
}

static int create_c11(void *thread, function *routine, void *argument)
{
    return create(thread, NULL, routine, argument, true);
}

static bool confines(long option)
{
    enum { SET_MDWE = 65 };
    return (int)option == PR_SET_SECCOMP || (int)option == PR_SET_NO_NEW_PRIVS ||
           (int)option == SET_MDWE;
}

/* jemalloc makes its threads so. A sanitizer looks up only what it intercepts, behind us. */
static bool bypasses_us(const void *handle, const char *name)
{
    for (size_t i = 0; handle != RTLD_DEFAULT && i < PRF_LENGTH(watches); i++)
        if (!watches[i]->intercepted && prf_same_string(watches[i]->name, name))
            return true;
    return false;
}

static bool is_unsafe(enum rule rule, const long *arguments)
{
    enum { CLONE3 = 435 };
    if (rule == IF_THREAD_NOTIFIES)
        return arguments[1] && ((struct sigevent *)arguments[1])->sigev_notify == SIGEV_THREAD;
    if (rule == IF_CONFINES)
        return confines(arguments[0]);
    /* A library that stubs functions keeps their bytes, and expects their pages to stay writable.
     */
    if (rule == IF_COVERS_CODE)
        return prf_covers_code((uintptr_t)arguments[0], (size_t)arguments[1]);
    if (rule == IF_BINDS_DEEPLY)
        return (arguments[1] & RTLD_DEEPBIND) != 0;
    if (rule == IF_BYPASSES_US)
        return bypasses_us((const void *)arguments[0], (const char *)arguments[1]);
    const int number = (int)arguments[0];
    if (rule == BY_NUMBER)
        return number == SYS_clone || number == CLONE3 || number == SYS_fork ||
               number == SYS_arch_prctl || number == SYS_seccomp ||
               (number == SYS_prctl && confines(arguments[1])) ||
               ((number == SYS_mprotect || number == SYS_pkey_mprotect) &&
                prf_covers_code((uintptr_t)arguments[1], (size_t)arguments[2]));
    return rule == ALWAYS;
}

#ifdef PRF_STATIC
extern function getaddrinfo_a __attribute__((weak));

static void find_next(struct watch *watch)
{
    (void)watch;
}

static const char *obstacle_in(const struct watch *watch)
{
    if (watch->linked != watch->ours)
        return "the program wraps a function that we must see called";
    return getaddrinfo_a ? "the program has getaddrinfo_a" : NULL;
}
#else
static void *libc_dlvsym(void *handle, const char *name, const char *version)
{
    return ((void *(*)(void *, const char *, const char *))prf_libc_symbol("dlvsym"))(handle, name,
                                                                                      version);
}

/* libc's dlsym, which by that name would be ours. */
static void *look_up(void *handle, const char *name)
{
    return ((void *(*)(void *, const char *))prf_libc_symbol("dlsym"))(handle, name);
}

/* Before glibc 2.36, RTLD_NEXT finds a function's oldest version. Three have a second that
 * differs. */
static void find_next(struct watch *watch)
{
    if (watch->next)
        return;
    void *next = look_up(RTLD_NEXT, watch->name);
    const char *const newer = watch == &watch_timer_create ? "GLIBC_2.3.3"
                              : watch == &watch_lio_listio || watch == &watch_lio_listio64
                                  ? "GLIBC_2.4"
                                  : NULL;
    if (newer && next == libc_dlvsym(RTLD_NEXT, watch->name, "GLIBC_2.2.5"))
        next = libc_dlvsym(RTLD_NEXT, watch->name, newer);
    watch->next = (function *)(uintptr_t)next;
}

static const char *obstacle_in(const struct watch *watch)
{
    if (watch->linked != watch->ours)
        return "the program defines a function that we must see called";
    /* A mock would get our routine and argument in place of the program's. */
    if ((watch->rule == CREATES_POSIX || watch->rule == CREATES_C11) && !watch->intercepted &&
        (uintptr_t)watch->next != prf_libc_symbol(watch->name))
        return "a library defines pthread_create or thrd_create";
    return (uintptr_t)look_up(RTLD_DEFAULT, watch->name) != (uintptr_t)watch->ours
               ? "the link hides our pthread_create and its kin from libraries"
               : NULL;
}
#endif

/* Returns the function that is to take the call. */
__attribute__((used)) static function *before_call(struct watch *watch, const long *arguments)
{
    find_next(watch);
    if (is_unsafe(watch->rule, arguments))
        prf_threads_give_up(watch->reason);
    return watch->rule == CREATES_POSIX ? (function *)create_posix
           : watch->rule == CREATES_C11 ? (function *)create_c11
                                        : watch->next;
}

static void prepare(void)
{
    const char *obstacle = NULL;
    for (size_t i = 0; i < PRF_LENGTH(watches); i++) {
        find_next(watches[i]);
        obstacle = obstacle ? obstacle : obstacle_in(watches[i]);
    }
    prf_threads_prepare(&prf_this_module_info, obstacle);
}

/* Before a library's constructor can make a thread or add a fork handler. */
__attribute__((used, section(".preinit_array"))) static function *const run_first = prepare;
