#include "tool/run/supervise.h"

#include "tool/common/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static pid_t fork_for(const char *program)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child < 0)
        fail("cannot start %s: %s", program, strerror(errno));
    return child;
}

/* A signal to our process group has reached the command already, but looks just like one to us
 * alone. So an idle process in the group bears witness. Linux signals a group's newest member
 * first, so the witness has its copy by the time that we have ours. */
struct sighting {
    int number;
    pid_t sender;
};

static _Noreturn void bear_witness(int line)
{
    prctl(PR_SET_NAME, "witness"); /* "pkill libprofile" must not look like a group's signal */
    for (struct sighting asked; read(line, &asked, sizeof asked) == sizeof asked;) {
        sigset_t only;
        siginfo_t cause;
        sigemptyset(&only);
        sigaddset(&only, asked.number);
        const bool seen =
            sigtimedwait(&only, &cause, &(struct timespec){0}) > 0 && cause.si_pid == asked.sender;
        send(line, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static bool went_to_group(int line, const siginfo_t *cause)
{
    const struct sighting question = {cause->si_signo, cause->si_pid};
    bool seen = false;
    return send(line, &question, sizeof question, MSG_NOSIGNAL) > 0 &&
           read(line, &seen, sizeof seen) > 0 && seen;
}

int supervise(char *const *command)
{
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}; /* job control stops us too */
    sigset_t awaited, before;
    sigfillset(&awaited);
    for (size_t i = 0; i < PRF_LENGTH(kept); i++)
        sigdelset(&awaited, kept[i]);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    void (*const on_child)(int) = signal(SIGCHLD, SIG_DFL);

    int line[2], gate[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line) || pipe2(gate, O_CLOEXEC))
        fail("cannot make a pipe: %s", strerror(errno));
    const pid_t child = fork_for(command[0]);
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
        close(gate[1]);
        while (read(gate[0], &(char){0}, 1) > 0) /* until the witness is there */
            continue;
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become(command);
    }
    const pid_t witness = fork_for(command[0]);
    close(gate[0]);
    close(gate[1]);
    close(line[!!witness]);
    if (!witness)
        bear_witness(line[1]);

    int status;
    for (siginfo_t cause; waitpid(child, &status, WNOHANG) != child;) {
        const int number = sigwaitinfo(&awaited, &cause);
        if (number > 0 && number != SIGCHLD &&
            !(went_to_group(line[0], &cause) && getpgid(child) == getpgrp()))
            kill(child, number);
    }
    kill(witness, SIGKILL);
    waitpid(witness, NULL, 0);
    close(line[0]);
    return status;
}

void end_as(int status)
{
    if (WIFEXITED(status))
        exit(WEXITSTATUS(status));
    const int number = WTERMSIG(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    /* Our core file must not replace the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    _exit(128 + number); /* the first process of a container outlives its own signal */
}

void run_tool(char *const *command)
{
    const int status = supervise(command);
    if (status)
        end_as(status);
}
