"""With scope=process, call targets in other modules get their names."""

import os
import re
from pathlib import Path

import pytest
from kit.commands import run, run_profiled
from kit.compilers import PGO, Clang, each_runtime
from kit.outputs import POOL, each_name, profiles
from kit.programs import build, many_functions, source

SHARED = [*PGO, "-shared", "-fPIC"]
SCOPE = "scope=process"
LIBRARY = """
    void in_NAME(void) {}
    void NAME_calls(void (*target)(void), int times) { TIMES(times) target(); }
"""
# With an argument it also calls plugins, which the loader puts at one address, one after another.
MAIN = """
    void in_east(void), in_west(void), east_calls(void (*)(void), int), west_calls(void (*)(void), int);
    void in_main(void) {}
    __attribute__((noinline)) void via(void (*target)(void), int times) { TIMES(times) target(); }
    int main(int argc, char **argv) {
        via(in_east, 1); via(in_main, 2);
        east_calls(in_main, 4); east_calls(in_west, 8); west_calls(in_east, 16);
        while (*++argv) {
            char path[32], function[32];
            sprintf(path, "./lib%s.so", *argv); sprintf(function, "in_%s", *argv);
            void *plugin = dlopen(path, RTLD_NOW);
            if (!plugin) { __llvm_profile_write_file(); continue; }
            via(dlsym(plugin, function), 32);
            if (getenv("SAVE")) __llvm_profile_write_file();
            via(dlsym(plugin, function), 64);
            dlclose(plugin);
        }
    }"""
ONE_RUN = {"in_east": 17, "in_main": 6, "in_west": 8}


def build_all(clang, runtime="static", extra=""):
    for name in "east", "west", "north", "south":
        build(clang, LIBRARY.replace("NAME", name), *SHARED, name=f"lib{name}.so", runtime=runtime)
    return build(clang, MAIN + extra, *PGO, "-fPIE", "-pie", "-Wl,--build-id", "./libeast.so",
                 "./libwest.so", runtime=runtime)


def named(profile):
    return {name: count for name, count in profile.values().items() if count}


@each_name
@each_runtime
def test_calls_in_every_direction_add_up_over_runs(clang, name, runtime):
    app, sizes = build_all(clang, runtime), []
    for _ in range(4):
        assert run_profiled(name, app, options=SCOPE).stderr == ""
        sizes.append([path.stat().st_size for path in profiles()])
    runs = 4 if "%m" in name else 1
    assert named(clang.read()) == {target: runs * count for target, count in ONE_RUN.items()}
    assert sizes[-1] == sizes[-2]


@pytest.mark.parametrize("version", [13, 14, 19, 22])
def test_no_count_changes(version):
    clang = Clang(version)
    app = build_all(clang)
    run_profiled("plain/%m.profraw", app)
    run_profiled(POOL, app, options=SCOPE)
    before, after = clang.read(*profiles("plain")), clang.read()
    assert (after.counters, named(after)) == (before.counters, ONE_RUN)
    assert sum(before.values().values()) == sum(ONE_RUN.values()) and named(before) != ONE_RUN


@each_name
@pytest.mark.parametrize("env", [{}, {"SAVE": 1}], ids=["at-exit", "with-snapshots"])
def test_plugins_that_are_closed_keep_their_own_calls(clang, name, env):
    steps = ["north", "south", "write", "north", "north", "south"]
    assert run_profiled(name, build_all(clang), *steps, options=SCOPE, env=env).stderr == ""
    assert named(clang.read()) == ONE_RUN | {"in_north": 3 * 96, "in_south": 2 * 96}


def test_a_sealed_pool_stays_sealed(clang):
    app = build_all(clang, extra=many_functions(2100))
    for _ in range(3):
        run_profiled(POOL, app, options=SCOPE)
    pool = max(profiles(), key=lambda path: path.stat().st_size)
    seal = os.getxattr(pool, "user.libprofile.seal")
    assert int.from_bytes(seal[24:28], "little") == 2  # the number of its uses
    assert named(clang.read())["in_east"] == 3 * 17


def test_stock_merges_into_the_pool_and_nothing_is_lost(clang):
    app = build_all(clang)
    for steps in [], ["north"], ["south"]:
        run_profiled(POOL, app, *steps, options=SCOPE)
    run_profiled(POOL, build_all(clang, "stock"))
    profile = clang.read()
    assert profile.counters["in_main"] == [4 * 6]
    assert named(profile).items() >= {"in_north": 96, "in_south": 96, "in_west": 3 * 8}.items()


def test_a_pipe_gets_the_names_too(clang):
    result = run_profiled("/dev/stdout", build_all(clang), options=SCOPE, text=False)
    Path("sent").write_bytes(result.stdout)
    assert named(clang.read("sent")) == ONE_RUN


def test_the_compiler_promotes_a_call_into_a_library(clang):
    library = build(clang, "void hot(void) {}", "-O2", *SHARED, name="libx.so")
    main = source("main.c", """void hot(void); void (*volatile pointer)(void) = hot;
        int main(void) { TIMES(100000) pointer(); }""")
    app = clang.link("app", "-O2", *PGO, "-fPIE", "-pie", main, library)
    promoted = []
    for options in None, SCOPE:
        run_profiled("p.profraw", app, options=options)
        run(clang.tool("llvm-profdata"), "merge", "p.profraw", "-o", "p.profdata")
        for more in [], ["-mllvm", "-icp-allow-decls"]:
            code = run(*clang.command(), "-O2", "-fprofile-use=p.profdata", *more, "-S",
                       "-emit-llvm", main, "-o", "-").stdout
            promoted.append(bool(re.search(r"call void @hot\(", code)))
    # It takes both the name and leave to promote a function that is only declared.
    assert promoted == [False, False, False, True]


def test_a_plugin_that_is_loaded_again_has_all_its_targets(clang):
    targets = [f"in_plugin{i}" for i in range(20)]
    build(clang, "".join(f"void {name}(void) {{}}" for name in targets), *SHARED, name="libp.so")
    app = build(clang, """
        __attribute__((noinline)) void via(void (*target)(void)) { TIMES(100) target(); }
        int main(int argc, char **argv) {
            for (int load = 0; load < 3; load++) {
                void *plugin = dlopen("./libp.so", RTLD_NOW);
                for (int i = 1; i < argc; i++) via(dlsym(plugin, argv[i]));
                dlclose(plugin);
            }
        }""", *PGO)
    run_profiled(POOL, app, *targets, options=SCOPE)
    assert clang.read().values() == dict.fromkeys(targets, 300)


def test_two_functions_of_one_name_are_one_target(clang):
    build_all(clang)
    build(clang, "volatile int x; void in_north(void) { if (x) x++; }", *SHARED, name="libsouth.so")
    app = build(clang, MAIN.replace("in_%s", "in_north"), *PGO, "./libeast.so", "./libwest.so")
    run_profiled(POOL, app, "north", "south", options=SCOPE)
    run(clang.tool("llvm-profdata"), "merge", *profiles(), "-o", "p.profdata")
    shown = run(clang.tool("llvm-profdata"), "show", "--function=via", "--ic-targets", "p.profdata")
    assert re.findall(r"in_north,\s+(\d+)", shown.stdout) == ["192"]
