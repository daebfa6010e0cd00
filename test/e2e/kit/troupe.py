"""A family of processes, each of several modules, that take one order at a time from the test."""

import os
import select
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from kit.commands import start_profiled, unexpected
from kit.compilers import Clang
from kit.per_thread import link_per_thread, mode_of
from kit.programs import cached_build, many_functions

LINKED, PLUGINS = (0, 1), (2, 3)
MAX_PROCESSES = 6
TARGETS = "ab"

_MODULE = """
void target_a@(void) {}
void target_b@(void) {}
void via@(void (*target)(void)) { target(); }
int obey@(const char *order, const char *text) {
    if (!strcmp(order, "a")) TIMES(atol(text)) via@(target_a@);
    if (!strcmp(order, "b")) TIMES(atol(text)) via@(target_b@);
    if (!strcmp(order, "reset")) __llvm_profile_reset_counters();
    if (!strcmp(order, "rename")) __llvm_profile_set_filename(text);
    if (!strcmp(order, "dump")) return __llvm_profile_dump();
    return !strcmp(order, "write") ? __llvm_profile_write_file() : 0;
}
"""
_MAIN = r"""
int obey1(const char *, const char *);
#ifdef PER_THREAD
/* Most counting is done by a new thread. Some of those then stay alive. */
static struct job { int (*obey)(const char *, const char *); char *order, *text; int done[2]; } job;
static void *do_job(void *stays) {
    job.obey(job.order, job.text);
    write(job.done[1], "!", 1);
    while (stays) pause();
    return 0;
}
static int delegate(int (*obey)(const char *, const char *), char *order, char *text) {
    if (order[1] || atol(text) % 5 == 0) return obey(order, text);
    job = (struct job){obey, order, text};
    pthread_t thread;
    if (pipe(job.done) || pthread_create(&thread, 0, do_job, atol(text) % 5 == 1 ? &job : 0)) abort();
    read(job.done[0], &(char){0}, 1);
    return close(job.done[0]) | close(job.done[1]);
}
#else
#define delegate(obey, order, text) obey(order, text)
#endif
int main(void) {
    int (*obey[4])(const char *, const char *) = {obey0, obey1};
    void *plugins[4];
    char line[512], order[16], text[400];
    for (int input = 0, module, size; (size = read(input, line, sizeof line - 1)) > 0;) {
        int answer = 0;
        line[size] = 0;
        sscanf(line, "%s %d %s", order, &module, text);
        if (!strcmp(order, "exit")) exit(0);
        if (!strcmp(order, "_exit")) _exit(0);
        if (!strcmp(order, "fork")) {
            if (fork()) continue;
            input = atoi(text);
            answer = getpid();
        } else if (!strcmp(order, "dlopen")) {
            plugins[module] = dlopen(text, RTLD_NOW);
            sprintf(text, "obey%d", module);
            obey[module] = dlsym(plugins[module], text);
        } else if (!strcmp(order, "dlclose")) {
            answer = dlclose(plugins[module]);
        } else {
            answer = delegate(obey[module], order, text);
        }
        dprintf(1, "%d\n", answer);
    }
    _exit(1);
}
"""


def build_troupe(flags, runtime, per_thread=False):
    """The path of each module. The last is large enough to seal its pools."""
    def module(number, more, *linking):
        text = _MODULE.replace("@", str(number)) + more
        return cached_build(Clang(22), text, *flags, "-Wl,--build-id", *linking,
                            name=f"module{number}", runtime=runtime)

    libraries = [module(number, many_functions(2100) * (number == 3), "-shared", "-fPIC")
                 for number in (1, 2, 3)]
    if per_thread:
        return [link_per_thread(_MODULE.replace("@", "0") + _MAIN, "-DPER_THREAD", libraries[0],
                                mode=mode_of(flags)), *libraries]
    return [module(0, _MAIN, libraries[0]), *libraries]


class Troupe:
    """Processes are numbered from 0 in the order of their birth."""

    def __init__(self, modules, first, pipes):
        self.modules, self.first, self.pipes = modules, first, pipes
        self.inputs = [first.stdin.fileno(), *(writing for _, writing in pipes)]
        self.handles = [os.pidfd_open(first.pid)]

    def order(self, process, order, module=0, text="-"):
        """Returns when it has been carried out."""
        if order == "fork":
            text = self.pipes[len(self.handles) - 1][0]
        elif order == "dlopen":
            text = self.modules[module]
        os.write(self.inputs[process], f"{order} {module} {text}".encode())
        if order.endswith("exit"):
            assert select.select([self.handles[process]], [], [], 120)[0], "the process hangs"
            return
        ready, _, _ = select.select([self.handles[process], self.first.stdout], [], [], 120)
        assert ready == [self.first.stdout], "the process died or hangs"
        answer = int(self.first.stdout.readline())
        if order == "fork":
            self.handles.append(os.pidfd_open(answer))
        else:
            assert answer == 0


@contextmanager
def performing(modules, name, options=None):
    """Starts the first process. At the end, nothing unexpected may have been said."""
    pipes = [os.pipe() for _ in range(MAX_PROCESSES - 1)]
    with open("said", "w") as said, start_profiled(
            name, modules[0], options=options, stderr=said,
            pass_fds=[reading for reading, _ in pipes]) as first:
        troupe = Troupe(modules, first, pipes)
        try:
            troupe.order(0, "wake")
            yield troupe
        finally:
            for handle in troupe.handles:
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
            for descriptor in (*troupe.handles, *sum(pipes, ())):
                os.close(descriptor)
    lines = unexpected(Path("said").read_text()).splitlines()
    assert [line for line in lines if "already written" not in line] == []
    assert first.returncode == 0
