/* Runs a program with some system calls refused, in it and all its descendants. For x86-64 Linux.
 *
 *     refuse [--log FILE] RULE... -- PROGRAM...
 *
 * A rule is CALL:ERRNO, or CALL:ERRNO:ARGUMENT:MASK:VALUE to refuse the call only when the low half
 * of that argument, masked, has that value. All are numbers, and arguments count from 0.
 *
 * The program takes this process's place. With --log it is a child instead, and the number of each
 * refused call is added to FILE as a line. The exit status is then the program's, or 128 plus the
 * signal that ended it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_RULES = 64, RULE_LENGTH = 6, ARGUMENTS = 6, BROKEN = 125, SIGNALLED = 128 };

struct rule {
    uint32_t call, error, argument, mask, value;
};

struct launch {
    struct rule rules[MAX_RULES];
    size_t count;
    const char *log;
    char **command;
    int listener;
};

static void require(bool success, const char *what)
{
    if (success)
        return;
    perror(what);
    _exit(BROKEN);
}

static bool parse_rule(char *text, struct rule *rule)
{
    uint32_t fields[5] = {0};
    size_t count = 0;
    for (const char *field; (field = strsep(&text, ":"));) {
        char *end;
        if (count == 5)
            return false;
        fields[count++] = (uint32_t)strtoul(field, &end, 0);
        if (end == field || *end)
            return false;
    }
    *rule = (struct rule){fields[0], fields[1], fields[2], fields[3], fields[4]};
    return (count == 2 || count == 5) && rule->error && rule->argument < ARGUMENTS;
}

static bool parse(char **words, struct launch *launch)
{
    if (words[0] && words[1] && strcmp(words[0], "--log") == 0) {
        launch->log = words[1];
        words += 2;
    }
    for (; *words && strcmp(*words, "--") != 0; words++, launch->count++)
        if (launch->count == MAX_RULES || !parse_rule(*words, &launch->rules[launch->count]))
            return false;
    launch->command = words + 1;
    return *words && *launch->command;
}

static struct sock_filter statement(uint16_t code, size_t operand)
{
    return (struct sock_filter){.code = code, .k = (uint32_t)operand};
}

static struct sock_filter load(size_t offset)
{
    return statement(BPF_LD | BPF_W | BPF_ABS, offset);
}

static struct sock_filter skip_unless(uint32_t value, size_t skipped)
{
    return (struct sock_filter){BPF_JMP | BPF_JEQ | BPF_K, 0, (uint8_t)skipped, value};
}

static void install_filter(struct launch *launch)
{
    struct sock_filter code[4 + MAX_RULES * RULE_LENGTH], *next = code;
    *next++ = load(offsetof(struct seccomp_data, arch));
    *next++ = (struct sock_filter){BPF_JMP | BPF_JEQ | BPF_K, 1, 0, AUDIT_ARCH_X86_64};
    /* Another architecture has other numbers, and would pass unrefused in silence. */
    *next++ = statement(BPF_RET, SECCOMP_RET_KILL_PROCESS);
    for (const struct rule *rule = launch->rules; rule < launch->rules + launch->count; rule++) {
        *next++ = load(offsetof(struct seccomp_data, nr));
        *next++ = skip_unless(rule->call, RULE_LENGTH - 2);
        *next++ = load(offsetof(struct seccomp_data, args) + rule->argument * sizeof(uint64_t));
        *next++ = statement(BPF_ALU | BPF_AND | BPF_K, rule->mask);
        *next++ = skip_unless(rule->value, 1);
        *next++ = statement(BPF_RET,
                            launch->log ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | rule->error);
    }
    *next++ = statement(BPF_RET, SECCOMP_RET_ALLOW);

    const struct sock_fprog filter = {(unsigned short)(next - code), code};
    const unsigned long flags = launch->log ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0;
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
    /* Root needs no such promise, and a container's filter comes without it. */
    if (result == -1 && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0)
        result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
    require(result != -1, "seccomp");
    launch->listener = (int)result;
}

static int become_program(void *context)
{
    struct launch *const launch = context;
    install_filter(launch);
    execvp(launch->command[0], launch->command);
    perror(launch->command[0]);
    return BROKEN;
}

static void answer(const struct launch *launch, int log)
{
    struct seccomp_notif request = {0};
    /* The caller may have been killed meanwhile. */
    if (ioctl(launch->listener, SECCOMP_IOCTL_NOTIF_RECV, &request) == -1)
        return;
    const struct rule *rule = launch->rules;
    while (rule->call != (uint32_t)request.data.nr ||
           (request.data.args[rule->argument] & rule->mask) != rule->value)
        rule++;
    struct seccomp_notif_resp response = {.id = request.id, .error = -(int)rule->error};
    if (ioctl(launch->listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0)
        require(dprintf(log, "%u\n", rule->call) > 0, launch->log);
}

static int supervise(struct launch *launch)
{
    static _Alignas(16) char stack[1 << 16];
    const int log = open(launch->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    require(log != -1, launch->log);
    /* Until its exec the child shares our memory and descriptors, so its listener is ours too. */
    const int sharing = CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_PIDFD | SIGCHLD;
    int child_descriptor = -1, status = 0;
    const pid_t child =
        clone(become_program, stack + sizeof stack, sharing, launch, &child_descriptor);
    require(child != -1, "clone");
    /* The listener hangs up once the program and all its descendants are gone. */
    struct pollfd events[] = {{.fd = launch->listener, .events = POLLIN},
                              {.fd = child_descriptor, .events = POLLIN}};
    while (events[0].fd != -1 || events[1].fd != -1) {
        require(poll(events, 2, -1) > 0, "poll");
        if (events[0].revents & POLLIN)
            answer(launch, log);
        else if (events[0].revents)
            events[0].fd = -1;
        if (events[1].revents) {
            require(waitpid(child, &status, 0) == child, "waitpid");
            events[1].fd = -1;
        }
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    static struct launch launch = {.listener = -1};
    if (argc < 1 || !parse(argv + 1, &launch)) {
        (void)fputs("usage: refuse [--log FILE] RULE... -- PROGRAM...\n", stderr);
        return BROKEN;
    }
    return launch.log ? supervise(&launch) : become_program(&launch);
}
