"""A plain name is emptied once for a process and its descendants, which know by stock's variable."""

from pathlib import Path

import pytest
from kit.commands import KILLED, in_namespaces, need, run, run_profiled
from kit.compilers import COVERAGE, PGO, RUNTIMES, each_runtime
from kit.environments import needs, once
from kit.gcov import build_gcov
from kit.outputs import LIVE, LIVE_PLAIN, PLAIN, POOL, file_names
from kit.programs import build_main
from kit.puppet import build_plugin, build_puppet

VARIABLE = "__LLVM_PROFILE_RT_INIT_ONCE"
as_with_stock = pytest.mark.parametrize("runtime", ["stock", "static"])


def twice(clang, expected, action):
    """The second run must replace what the first left."""
    for _ in range(2):
        action()
        assert clang.read()["work"] == expected


@pytest.mark.parametrize("parent, child", [("stock", "stock"), ("static", "static"),
                                           ("static", "stock"), ("stock", "static"),
                                           ("shared", "shared")])
@pytest.mark.parametrize("first", ["work", "close-all"])
def test_children_add_up(clang, parent, child, first):
    start = f"sh={build_puppet(runtime=child).path} work=2"
    twice(clang, 5 + (first == "work"),
          lambda: build_puppet(runtime=parent)(PLAIN, [first, start, start, "work"]))


@as_with_stock
def test_children_in_another_directory_add_up(clang, runtime):
    Path("out").mkdir()
    app = build_puppet(runtime=runtime)
    app("p.profraw", [f"sh=cd out && {app.path} work"] * 3)
    assert clang.read()["work"] == 3


@as_with_stock
def test_a_child_that_starts_after_its_parent_has_ended_adds_up(clang, runtime):
    app = build_puppet(runtime=runtime)
    late = f"sh=(while kill -0 $PPID 2>&-; do sleep 0.01; done; {app.path} work=2) | cat &"
    with app.paused(PLAIN, ["work", late, "pause"]) as parent:
        parent.stdin.write("\n")
        parent.stdin.flush()
        parent.wait()
    assert clang.read()["work"] == 3


@as_with_stock
def test_children_add_up_after_the_file_was_removed(clang, runtime):
    app = build_puppet(runtime=runtime)
    app(PLAIN, ["work", f"sh=rm {PLAIN}; {app.path} work; {app.path} work"])
    assert clang.read()["work"] == 3


@as_with_stock
@pytest.mark.parametrize("between", [[], in_namespaces("-pf"), ["sh", "-c", 'ulimit -n 4; exec "$0"']],
                         ids=["directly", "new-pid-namespace", "one-descriptor"])
def test_exec_continues_the_run(clang, runtime, between):
    body = "work(); if (argc > 1) { __llvm_profile_write_file(); execvp(argv[1], argv + 1); }"
    app = build_main(clang, body, runtime=runtime)
    twice(clang, 2, lambda: run_profiled(PLAIN, app, *between, app))


@pytest.mark.parametrize("name", [PLAIN, LIVE_PLAIN, "out/%p.profraw"])
def test_killed_containers_with_one_process_id_are_separate_runs(app, clang, name):
    for calls in 1, 2, 4:
        # Process 1 cannot send itself SIGKILL, and this leaves as much behind.
        result = app(name, f"work={calls} write show-pid _exit", before=in_namespaces("-pf"))
        assert (result.stdout, clang.read()["work"]) == ("0\n1\n", calls)


@as_with_stock
def test_a_server_that_is_left_running_does_not_keep_old_counts(clang, runtime):
    app = build_puppet(runtime=runtime)
    with app.paused(PLAIN, "other pause"):
        twice(clang, 1, lambda: app(PLAIN, "work"))
    assert (clang.read()["work"], clang.read()["other"]) == (1, 1)


@needs("locks", "mappings")
def test_a_new_run_leaves_a_file_that_a_process_is_counting_in(app, clang):
    with app.paused(LIVE_PLAIN, "work pause work=2 kill", status=KILLED):
        app(PLAIN, "work=4")
    assert (clang.read()["work"], file_names()) == (7, ["p.profraw"])


@as_with_stock
@pytest.mark.parametrize("value", ["", "0", "1"])
def test_the_variable_counts_whatever_its_value(clang, runtime, value):
    app = build_puppet(runtime=runtime)
    app(PLAIN, "work=1")
    app(PLAIN, "work=2", env={VARIABLE: value})
    app("unused%m", f"name={PLAIN} work=4", env={VARIABLE: value})
    assert clang.read()["work"] == 7


@as_with_stock
@pytest.mark.parametrize("steps", ["name={0} work=2", "fork{{ name={0} work=2 }} wait"],
                         ids=["programs", "forked-children"])
def test_those_that_set_one_name_in_turn_add_up(clang, runtime, steps):
    Path("out").mkdir()
    for _ in range(3):
        build_puppet(runtime=runtime)("first.profraw", steps.format(PLAIN))
    assert clang.read()["work"] == 6


@as_with_stock
def test_a_name_that_is_set_before_start_up_is_the_one_emptied(clang, runtime):
    before = f"""__attribute__((constructor)) void choose(void) {{
        __llvm_profile_set_filename("{PLAIN}"); }}"""
    app = build_main(clang, "work();", before=before, runtime=runtime)
    twice(clang, 1, lambda: run_profiled("unused.profraw", app))


@as_with_stock
def test_a_name_that_is_set_after_clearenv_is_emptied(clang, runtime):
    body = f'clearenv(); __llvm_profile_set_filename("{PLAIN}"); work(); return !getenv("{VARIABLE}");'
    app = build_main(clang, body, runtime=runtime)
    twice(clang, 1, lambda: run_profiled("first.profraw", app))


@pytest.mark.parametrize("inherited", [False, True])
def test_clearenv_does_not_make_a_plugin_empty_the_runs_file(clang, inherited):
    body = f"""TIMES(3) {{
            clearenv(); setenv("LLVM_PROFILE_FILE", "{PLAIN}", 1);
            void *plugin = dlopen(argv[1], RTLD_NOW);
            ((void (*)(void))dlsym(plugin, "plugin_work"))();
            dlclose(plugin);
        }}"""
    run_profiled(PLAIN, build_main(clang, body), build_plugin(), env={VARIABLE: 1} if inherited else {})
    assert clang.read()["plugin_work"] == 3


SHOW_ENVIRONMENT = "for (char **entry = environ; *entry; entry++) puts(*entry);"


@pytest.mark.parametrize("name", [PLAIN, POOL, LIVE, "/dev/null"])
@each_runtime
@once
def test_the_environment_gains_what_it_does_with_stock(clang, name, runtime):
    stock = build_main(clang, SHOW_ENVIRONMENT, name="stock", runtime="stock")
    expected = run_profiled(POOL, stock).stdout.replace(POOL, name)
    assert expected.endswith(f"\n{VARIABLE}={VARIABLE}\n")
    assert run_profiled(name, build_main(clang, SHOW_ENVIRONMENT, runtime=runtime)).stdout == expected


@each_runtime
@once
def test_the_environment_outlasts_the_plugin_that_changed_it(clang, runtime):
    body = f"""dlclose(dlopen(argv[1], RTLD_NOW));
        setenv("A", "1", 1); putenv("B=2"); unsetenv("A");
        return system("env");"""
    host = build_main(clang, body, "-O0", runtime="stock")
    printed = run_profiled(POOL, host, build_plugin(runtime=runtime)).stdout.splitlines()
    assert {f"{VARIABLE}={VARIABLE}", "B=2", f"LLVM_PROFILE_FILE={POOL}"} <= set(printed)
    assert "A=1" not in printed


@pytest.mark.parametrize("runtime", RUNTIMES)
@once
def test_a_plugin_that_is_loaded_with_deepbind(clang, runtime):
    """The host's use of environ moves it, and the plugin is bound to where it was."""
    body = f"""TIMES(3) {{
            void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND);
            ((void (*)(void))dlsym(plugin, "plugin_work"))();
            dlclose(plugin);
        }}
        return !environ || !getenv("{VARIABLE}");"""
    host = build_main(clang, body, "-fno-pic", "-no-pie", runtime="stock")
    for _ in range(2):
        run_profiled(PLAIN, host, build_plugin(runtime=runtime))
        assert clang.read()["plugin_work"] == 3


@pytest.mark.parametrize("runtime", RUNTIMES)
@once
def test_a_replacement_of_getenv_can_supply_the_name(clang, runtime):
    before = f"""char *__wrap_getenv(const char *name) {{
        return strcmp(name, "LLVM_PROFILE_FILE") ? 0 : "{PLAIN}"; }}"""
    run(build_main(clang, "work();", *COVERAGE, "-Wl,--wrap=getenv", before=before, runtime=runtime))
    assert clang.read()["work"] == 1


@pytest.mark.parametrize("runtime", RUNTIMES)
@once
def test_a_plugin_in_perl_which_frees_its_environment(clang, runtime):
    script = f"""require DynaLoader; DynaLoader::dl_load_file($ARGV[0], 0) or die;
        $ENV{{NEW}} = 1; delete $ENV{{HOME}}; exec "printenv", "{VARIABLE}" if $ARGV[1];"""
    command = [need("perl"), "-e", script, build_plugin(runtime=runtime)]
    assert run_profiled(PLAIN, *command, 1).stdout == f"{VARIABLE}\n"
    run_profiled(PLAIN, *command)
    assert clang.read()["plugin_work"] == 0


@pytest.mark.parametrize("runtime", RUNTIMES)
@once
def test_a_plugin_in_bash_which_has_its_own_variables(app, clang, runtime):
    """Bash loads the plugin to look for a builtin, and unloads it as there is none."""
    load = f"enable -f {build_plugin(runtime=runtime)} none 2>&-"
    script = f"export LLVM_PROFILE_FILE={PLAIN}; {load}; {app.path} work; {load}; {app.path} work; :"
    twice(clang, 2, lambda: run_profiled("unused.profraw", need("bash"), "-c", script))
    assert not Path("unused.profraw").exists()


@pytest.mark.parametrize("sanitizer", ["address", "memory"])
@once
def test_sanitizers_accept_the_environment(clang, sanitizer):
    body = SHOW_ENVIRONMENT + 'putenv(strdup("LLVM_PROFILE_FILE=x"));'
    app = build_main(clang, body, *COVERAGE, f"-fsanitize={sanitizer}")
    result = run_profiled(PLAIN, "setarch", "-R", app, env={"LSAN_OPTIONS": "use_stacks=0"})
    assert (result.stderr, VARIABLE in result.stdout) == ("", True)


@each_runtime
def test_environment_0_sets_nothing_and_empties_once(clang, runtime):
    app, plugin = build_puppet(PGO, runtime), build_plugin(PGO, runtime)
    steps = ["work", *[f"load={plugin}", "plug", "unload"] * 2, f"sh=! env | grep {VARIABLE}"]
    twice(clang, 1, lambda: app(PLAIN, steps, options="environment=0"))
    assert clang.read()["plugin_work"] == 2


@once
def test_a_program_with_only_gcov_counters_sets_nothing(clang):
    assert run(build_gcov(clang, f'int main(void) {{ return !!getenv("{VARIABLE}"); }}')).stderr == ""


@needs("locks")
def test_a_program_can_lock_its_own_profile(clang):
    body = f"""work(); __llvm_profile_write_file();
        int file = open("{PLAIN}", O_RDWR);
        work(); return lockf(file, F_TLOCK, 0);"""
    assert run_profiled(PLAIN, build_main(clang, body)).stderr == ""
    assert clang.read()["work"] == 2
