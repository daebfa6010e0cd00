"""Modules of release 1.0 and of today in one process."""

import pytest
from kit.commands import KILLED, run, run_profiled
from kit.compilers import COVERAGE, PGO
from kit.gcov import build_gcov, gcov_calls
from kit.outputs import LIVE, LIVE_PLAIN, PLAIN, POOL, each_name, file_names
from kit.programs import WORK, build, build_main
from kit.puppet import build_plugin, build_puppet
from kit.released import released_runtime

FUNCTIONS = ("work", "plugin_work")

# A process has one libprofile.so.1, and a new module needs the new one.
PAIRS = [("static", "static"), ("static", "shared"), ("shared", "static"), ("upgraded", "static"),
         ("upgraded", "shared")]


@pytest.fixture(params=["old-plugin", "old-program"])
def direction(request):
    return request.param


@pytest.fixture(params=PAIRS, ids=lambda pair: "old-{}-new-{}".format(*pair))
def runtimes(request, direction):
    """That of the program, and that of its plugin."""
    old, new = released_runtime(request.param[0]), request.param[1]
    return (new, old) if direction == "old-plugin" else (old, new)


@pytest.fixture
def mixed(runtimes):
    """Runs steps once the plugin is loaded. The step "reload" loads it again."""
    program, load = build_puppet(PGO, runtimes[0]), f"load={build_plugin(PGO, runtimes[1])}"
    return lambda name, steps, **more: program(name, f"reload {steps}".replace("reload", load),
                                               **more)


def counts(clang, *files):
    profile = clang.read(*files)
    return [profile.counters.get(function, [None])[0] for function in FUNCTIONS]


@each_name
def test_each_count_arrives_once(mixed, clang, name):
    for runs in (1, 2, 3):
        mixed(name, "work=5 a=7 plug=2 write call=plugin_write plug=1 unload reload plug=4 a=1")
        kept = 1 if name == PLAIN else runs
        assert counts(clang) == [5 * kept, 7 * kept]
        assert clang.read().values()["target_a"] == 8 * kept
        assert len(file_names()) == (1 if name == PLAIN else 2)


@pytest.mark.parametrize("name", [LIVE_PLAIN, LIVE])
def test_live_counts_survive_a_fork_and_a_kill(mixed, clang, name):
    children = "fork{ work=1000000 plug=1000000 kill } " * 2
    mixed(name, f"work=5 plug=2 {children} wait kill", status=KILLED)
    assert counts(clang) == [2000005, 2000002]


@pytest.mark.parametrize("name", [PLAIN, POOL])
def test_a_child_does_not_repeat_what_was_saved(mixed, clang, name):
    mixed(name, "work=5 plug=2 write-all fork{ work=10 plug=20 } wait unload fork{ work=100 } wait")
    assert counts(clang) == [115, 22]


@pytest.mark.parametrize("steps, expected", [
    ("write _exit", [5, 2]),
    ("call=plugin_write _exit", [5, 2]),
    ("dump work=1 plug=1", [5, 2]),
    ("reset work=1 plug=3", [1, 3]),
    ("call=plugin_reset work=1 plug=3", [1, 3]),
])
def test_process_scope(mixed, clang, steps, expected):
    mixed(POOL, f"work=5 plug=2 {steps}", options="scope=process")
    assert counts(clang) == expected


@pytest.mark.parametrize("name", ["mine", "mine%c"])
def test_a_process_wide_name(mixed, clang, name):
    mixed(POOL, f"work=5 plug=2 name={name}", options="scope=process")
    assert (counts(clang, "mine"), file_names()) == ([5, 2], [])


@each_name
def test_the_calls_for_all_modules(mixed, clang, name):
    result = mixed(name, "work=9 plug=9 reset-all work=5 plug=2 write-all kill", status=KILLED)
    assert (result.stdout, counts(clang)) == ("0\n", [5, 2])


def test_dump_signal(mixed, clang):
    mixed(POOL, "work=5 plug=2 raise=10 kill", options="dump_signal=10", status=KILLED)
    assert counts(clang) == [5, 2]
    mixed(POOL, "plug=1 unload work=10 raise=10 kill", options="dump_signal=10", status=KILLED)
    assert counts(clang) == [15, 3]


def test_dump_signal_passes_from_one_plugin_to_the_other(runtimes, clang):
    first = build_plugin(COVERAGE, runtimes[0])
    second = build_plugin(COVERAGE, runtimes[1])
    host = build_main(clang, f"""
        void *first = dlopen("{first}", RTLD_NOW), *second = dlopen("{second}", RTLD_NOW);
        ((void (*)(void))dlsym(first, "plugin_work"))();
        dlclose(first);
        TIMES(2) ((void (*)(void))dlsym(second, "plugin_work"))();
        raise(SIGUSR1);
        _exit(0);""", "-O0", runtime="stock")
    assert run_profiled(POOL, host, options="dump_signal=usr1").stderr == ""
    assert clang.read()["plugin_work"] == 3


def writer(function):
    """Each thread saves both modules, so only a lock that both runtimes take keeps it exact."""
    return f"""void {function}(void) {{}}
        void *{function}_loop(void *unused) {{
            TIMES(300) {{ {function}(); if (libprofile_write_all()) _exit(70); }}
            return 0;
        }}"""


@each_name
def test_threads_of_both_write_at_once(runtimes, clang, name):
    flags = [*COVERAGE, "-fprofile-update=atomic"]
    build(clang, writer("plugin_work"), *flags, "-shared", "-fPIC", name="plugin.so",
          runtime=runtimes[1])
    app = build(clang, writer("work") + """
        int main(void) {
            void *theirs = dlsym(dlopen("./plugin.so", RTLD_NOW), "plugin_work_loop");
            pthread_t threads[4];
            TIMES(4) pthread_create(&threads[i_], 0, i_ % 2 ? theirs : work_loop, 0);
            TIMES(4) pthread_join(threads[i_], 0);
        }""", *flags, runtime=runtimes[0])
    assert run_profiled(name, app).stderr == ""
    assert counts(clang) == [600, 600]


def test_gcov_calls_reach_both(runtimes, clang):
    build_gcov(clang, "void plugin_work(void) {}\n", "-shared", name="plugin", runtime=runtimes[1])
    app = build_gcov(clang, WORK + """int main(int argc, char **argv) {
        void *plugin = dlopen("./plugin", RTLD_NOW);
        void (*plugin_work)(void) = dlsym(plugin, "plugin_work");
        TIMES(100) work(), plugin_work();
        __gcov_reset();
        work(), plugin_work();
        if (!fork()) { TIMES(2) work(), plugin_work(); exit(0); }
        wait(NULL);
        if (argc > 1) __gcov_dump(), _exit(0);
        dlclose(plugin);
    }""", runtime=runtimes[0])
    for runs, arguments in enumerate([[], ["dump"]], 1):
        assert run(app, *arguments).stderr == ""
        assert gcov_calls(clang)["work"] == 3 * runs
        assert gcov_calls(clang, "plugin.gcda") == {"plugin_work": 3 * runs}
