/* Runs a program and disturbs its Nth system call. For x86-64 Linux and one thread.
 *
 *     inject list 0 PROGRAM...    print the number of each call, and disturb none
 *     inject kill N PROGRAM...    SIGKILL just before the call
 *     inject tear N PROGRAM...    cut a write at its last page boundary, then SIGKILL
 *     inject short N PROGRAM...   halve the length of a read or write
 *     inject fail=E N PROGRAM...  fail the call with errno E
 *     inject jam=E N PROGRAM...   the same, and every later call of its kind
 *     inject fill=E N PROGRAM...  cut a write as tear does, and fail every later one
 *     inject smb 0 PROGRAM...     have every fstatfs say that the file is on an SMB share
 *
 * When the fault fires, "disturbed" and the number of the call are printed. Calls count from 1,
 * without the dynamic loader's. Later writes to stderr are spared, so that messages get out.
 * Addresses are not randomised. The exit status is the program's, or 128 plus the signal that ended
 * it. */
#include <elf.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, AT_CALL = SIGTRAP | 0x80, BROKEN = 125, SIGNALLED = 128 };
enum action { LIST, KILL, TEAR, SHORT, FAIL, JAM, FILL, SMB, ACTIONS };

struct injector {
    pid_t child;
    enum action action;
    long error, target, calls;
    unsigned long long loader, kind;
};

static void require(bool success, const char *what)
{
    if (success)
        return;
    perror(what);
    exit(BROKEN);
}

static enum action parse_action(const char *text)
{
    static const char *const names[] = {"list",  "kill", "tear",  "short",
                                        "fail=", "jam=", "fill=", "smb"};
    enum action action = LIST;
    while (action < ACTIONS && strncmp(text, names[action], strlen(names[action])) != 0)
        action++;
    return action;
}

/* Libraries are mapped below the loader. A static program has none. */
static unsigned long long find_loader(pid_t child)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/auxv", child);
    FILE *const file = fopen(path, "rb");
    require(file != NULL, path);
    unsigned long long base = UINT64_MAX;
    for (Elf64_auxv_t entry; fread(&entry, sizeof entry, 1, file) == 1;)
        if (entry.a_type == AT_BASE && entry.a_un.a_val)
            base = entry.a_un.a_val;
    (void)fclose(file);
    return base;
}

/* Passes signals on. If the child ends, so do we. */
static struct user_regs_struct run_to_next_stop(pid_t child)
{
    for (long signal = 0; signal != AT_CALL;) {
        int status;
        ptrace(PTRACE_SYSCALL, child, NULL, (void *)signal);
        require(waitpid(child, &status, 0) == child, "waitpid");
        if (WIFEXITED(status))
            exit(WEXITSTATUS(status));
        if (WIFSIGNALED(status))
            exit(SIGNALLED + WTERMSIG(status));
        signal = WSTOPSIG(status);
    }
    struct user_regs_struct registers;
    require(ptrace(PTRACE_GETREGS, child, NULL, &registers) == 0, "PTRACE_GETREGS");
    return registers;
}

static void set_registers(pid_t child, const struct user_regs_struct *registers)
{
    require(ptrace(PTRACE_SETREGS, child, NULL, registers) == 0, "PTRACE_SETREGS");
}

static void fail_call(const struct injector *injector, struct user_regs_struct call)
{
    /* Linux closes a descriptor even when close fails. */
    if (call.orig_rax != SYS_close)
        call.orig_rax = UINT64_MAX;
    set_registers(injector->child, &call);
    call = run_to_next_stop(injector->child);
    call.rax = (unsigned long long)-injector->error;
    set_registers(injector->child, &call);
}

static void shorten_call(pid_t child, struct user_regs_struct call, unsigned long long length)
{
    const unsigned long long asked = call.rdx;
    call.rdx = length;
    set_registers(child, &call);
    call = run_to_next_stop(child);
    call.rdx = asked;
    set_registers(child, &call);
}

static void kill_child(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    exit(SIGNALLED + SIGKILL);
}

/* Where in its file a write or a pwrite starts. */
static unsigned long long position_of(pid_t child, const struct user_regs_struct *call)
{
    if (call->orig_rax != SYS_write)
        return call->r10;
    char path[64], line[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fdinfo/%llu", child, call->rdi);
    FILE *const file = fopen(path, "r");
    require(file && fgets(line, sizeof line, file), path);
    (void)fclose(file);
    return strtoull(line + strlen("pos:"), NULL, 10);
}

/* Takes the child from the entry of the chosen call to its return. */
static void disturb(struct injector *injector, struct user_regs_struct call)
{
    const unsigned long long position = position_of(injector->child, &call);
    const unsigned long long boundary = (position + call.rdx - 1) / PAGE * PAGE;
    injector->kind = call.orig_rax;
    printf("disturbed %llu\n", call.orig_rax);
    if ((injector->action == TEAR || injector->action == FILL) && boundary > position)
        shorten_call(injector->child, call, boundary - position);
    else if (injector->action == SHORT)
        shorten_call(injector->child, call, (call.rdx + 1) / 2);
    else if (injector->action != KILL)
        fail_call(injector, call);
    if (injector->action == KILL || injector->action == TEAR)
        kill_child(injector->child);
}

static void pretend_smb(pid_t child, const struct user_regs_struct *call)
{
    run_to_next_stop(child);
    require(ptrace(PTRACE_POKEDATA, child, (void *)call->rsi, (void *)0xFF534D42UL) == 0, "f_type");
    printf("disturbed %llu\n", call->orig_rax);
}

static void follow(struct injector *injector)
{
    const bool lasting = injector->action == JAM || injector->action == FILL;
    for (;;) {
        const struct user_regs_struct call = run_to_next_stop(injector->child);
        const bool counts = call.rip < injector->loader;
        const bool spared = call.orig_rax == SYS_write && call.rdi == STDERR_FILENO;
        injector->calls += counts;
        if (counts && injector->action == LIST)
            printf("%llu\n", call.orig_rax);
        if (counts && injector->calls == injector->target)
            disturb(injector, call);
        else if (counts && lasting && !spared && call.orig_rax == injector->kind)
            fail_call(injector, call);
        else if (injector->action == SMB && call.orig_rax == SYS_fstatfs)
            pretend_smb(injector->child, &call);
        else
            run_to_next_stop(injector->child);
    }
}

int main(int argc, char **argv)
{
    if (argc < 4 || parse_action(argv[1]) == ACTIONS) {
        (void)fputs("usage: inject ACTION N PROGRAM...\n", stderr);
        return BROKEN;
    }
    const char *const equals = strchr(argv[1], '=');
    struct injector injector = {.child = fork(),
                                .action = parse_action(argv[1]),
                                .error = equals ? strtol(equals + 1, NULL, 10) : 0,
                                .target = strtol(argv[2], NULL, 10),
                                .kind = UINT64_MAX};
    require(injector.child != -1, "fork");
    if (injector.child == 0) {
        personality(ADDR_NO_RANDOMIZE);
        require(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0, "PTRACE_TRACEME");
        execv(argv[3], argv + 3);
        require(false, argv[3]);
    }
    int status;
    require(waitpid(injector.child, &status, 0) == injector.child && WIFSTOPPED(status), "start");
    ptrace(PTRACE_SETOPTIONS, injector.child, NULL,
           (void *)(long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL));
    injector.loader = find_loader(injector.child);
    follow(&injector);
}
