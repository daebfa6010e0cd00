"""gcov beside modules that were linked with stock, under GCOV_PREFIX, and after another user."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from kit.commands import UNPRIVILEGED, need, run
from kit.compilers import LINKERS, OURS, RUNTIMES, each_runtime
from kit.gcov import build_gcov, gcda_files, gcov_calls, gcov_report, link_gcov
from kit.programs import WORK, many_functions, source

PAIRS = [(ours, "stock") for ours in OURS] + [("stock", ours) for ours in OURS]
each_pair = pytest.mark.parametrize("own, theirs", PAIRS)


def build_library(clang, name, runtime, *flags):
    code = clang.compile(f"{name}.o", "--coverage", "-fPIC", source(f"{name}.c", f"""
        void __gcov_dump(void), __gcov_reset(void);
        void {name}_work(void) {{}}
        void {name}_dump(void) {{ __gcov_dump(); }}
        void {name}_reset(void) {{ __gcov_reset(); }}""", prelude=False))
    return link_gcov(clang, f"{name}.so", code, "-shared", *flags, runtime=runtime)


def calls(clang, *names):
    return [gcov_calls(clang, f"{name}.gcda")["work" if name == "main" else f"{name}_work"]
            for name in names]


@each_pair
@pytest.mark.parametrize("binding", [[], ["-Wl,-Bsymbolic-functions"]], ids=["plain", "symbolic"])
def test_dump_and_reset_reach_a_linked_library_from_either_side(clang, own, theirs, binding):
    library = build_library(clang, "lib", theirs, *binding)
    program = build_gcov(clang, WORK + """
        void lib_work(void), lib_dump(void), lib_reset(void);
        int main(int argc, char **argv) {
            TIMES(100) work(), lib_work();
            argc > 1 ? lib_reset() : __gcov_reset();
            TIMES(2) work();
            TIMES(3) lib_work();
            argc > 1 ? lib_dump() : __gcov_dump();
            _exit(0);
        }""", library, runtime=own)
    assert run(program).stderr == ""
    assert calls(clang, "main", "lib") == [2, 3]
    assert run(program, "from-the-library").stderr == ""
    assert calls(clang, "main", "lib") == [4, 6]


@each_pair
def test_exit_and_fork_count_each_module_once(clang, own, theirs):
    program = build_gcov(clang, WORK + """
        void lib_work(void);
        int main(void) {
            TIMES(2) work();
            if (fork()) wait(NULL);
            TIMES(3) lib_work();
        }""", build_library(clang, "lib", theirs), runtime=own)
    assert run(program).stderr == ""
    assert calls(clang, "main", "lib") == [2, 6]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_fork_in_a_library_leaves_the_callers_lines_covered(clang, runtime):
    code = clang.compile("lib.o", "--coverage", "-fPIC",
                         source("lib.c", "int spawn(void) { return fork(); }"))
    run(build_gcov(clang, """
        int spawn(void);
        int main(void) {
            if (spawn() == 0)
                exit(0);
            wait(NULL);
            return 0;
        }""", link_gcov(clang, "lib.so", code, "-shared", runtime=runtime), runtime=runtime))
    lines = re.findall(r"^ *(\S+): *\d+: *(exit|wait|return)", gcov_report(clang, "main.gcda"), re.M)
    assert lines == [("1", "exit"), ("1", "wait"), ("1", "return")]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_mock_of_fork_is_called_and_loses_no_counts(clang, runtime):
    run(build_gcov(clang, WORK + """
        int __wrap_fork(void) { return 0; }
        int main(void) {
            TIMES(2) work();
            if (fork()) abort();
            work();
        }""", "-Wl,--wrap=fork", runtime=runtime))
    assert calls(clang, "main") == [3]


@each_runtime
def test_the_old_flush_call_reaches_a_stock_linked_library(clang, runtime):
    run(build_gcov(clang, """
        void lib_work(void), __gcov_flush(void);
        int main(void) { TIMES(2) lib_work(), __gcov_flush(); _exit(0); }
        """, build_library(clang, "lib", "stock"), runtime=runtime))
    assert calls(clang, "lib") == [2]


LOADER = WORK + r"""
static void *handles[128];
int main(int argc, char **argv) {
    char name[32];
    for (char *step = argv[1]; *step; step += 2) {
        void **const handle = &handles[step[1]];
        sprintf(name, *step == '+' ? "./%c.so" : "%c_work", step[1]);
        if (*step == '+') *handle = dlopen(name, RTLD_NOW);
        if (*step == '-') dlclose(*handle);
        if (*step == '*') ((void (*)(void))dlsym(*handle, name))();
        if (*step == 'D') __gcov_dump();
        if (*step == 'D' || *step == 'R') __gcov_reset();
    }
    _exit(0);
}
"""


@pytest.mark.parametrize("own", RUNTIMES)
def test_plugins_of_both_kinds_come_and_go_in_any_order(clang, own):
    """The first, a middle and the last node of the shared lists are each taken out."""
    for name, runtime in zip("abcd", ["stock", "static", "stock", "shared"]):
        build_library(clang, name, runtime)
    program = build_gcov(clang, LOADER, "-rdynamic", runtime=own)
    everyone = "*a*b*c*d"
    for order in "abcd", "dcba":
        steps = "".join(f"+{name}" for name in order) + f"{everyone}R.{everyone}D."
        for name in "abcd":
            steps += f"*{name}-{name}D.+{name}{everyone}D."
        assert run(program, steps).stderr == ""
        assert calls(clang, *"abcd") == [6] * 4, order
        for file in gcda_files():
            os.remove(file)


@pytest.mark.parametrize("linker", LINKERS)
def test_every_linker_shares_the_lists(clang, linker):
    program = build_gcov(clang, """
        void lib_work(void);
        int main(void) { TIMES(3) lib_work(); __gcov_dump(); _exit(0); }
        """, build_library(clang, "lib", "stock"), f"-fuse-ld={linker}", "-Wl,--gc-sections")
    run(program)
    assert calls(clang, "lib") == [3]


@pytest.mark.parametrize("directory", ["one/two", "./one", "../up"])
def test_a_prefix_goes_before_a_relative_name_as_with_stock(clang, directory):
    code = clang.compile("main.o", source("main.c", "int main(void) {}"), "--coverage",
                         f"-fprofile-dir={directory}")
    programs = [link_gcov(clang, runtime, code, runtime=runtime) for runtime in ("stock", "static")]
    for prefix in Path("out/deep").resolve(), "out/deep/":
        for strip in "", 0, 1, 2, 9, "2x", " 2", "+2", -1, "x":
            places = []
            for program in programs:
                run(program, env={"GCOV_PREFIX": prefix, "GCOV_PREFIX_STRIP": strip})
                places.append(gcda_files())
                shutil.rmtree("out")
            assert len(places[0]) == 1 and places[1] == places[0], (prefix, strip)


@each_runtime
@pytest.mark.parametrize("change", [
    "clearenv();",
    "for (char **e = environ; *e; e++) memset(*e, 0, strlen(*e));",
    "for (char **e = environ; *e; e++) memset(*e, 'x', strlen(*e));",
], ids=["cleared", "zeroed", "titled"])
def test_a_prefix_survives_a_program_that_overwrites_its_environment(clang, runtime, change):
    program = build_gcov(clang, f"{WORK} int main(void) {{ {change} TIMES(3) work(); }}",
                         runtime=runtime)
    run(program, env={"GCOV_PREFIX": Path("out").resolve(), "GCOV_PREFIX_STRIP": 99})
    assert gcda_files() == ["out/main.gcda"]
    os.rename("out/main.gcda", "main.gcda")
    assert calls(clang, "main") == [3]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_prefix_that_the_program_sets_is_used(clang, runtime):
    program = build_gcov(clang, 'int main(void) { setenv("GCOV_PREFIX", "new", 1); }',
                         runtime=runtime)
    run(program, env={"GCOV_PREFIX": "old", "GCOV_PREFIX_STRIP": 99})
    assert gcda_files() == ["new/main.gcda"]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_prefix_that_the_program_removes_is_not_used(clang, runtime):
    program = build_gcov(clang, 'int main(void) { unsetenv("GCOV_PREFIX"); }', runtime=runtime)
    run(program, env={"GCOV_PREFIX": "old", "GCOV_PREFIX_STRIP": 99})
    assert gcda_files() == ["main.gcda"]


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name, flags", [("getenv", []), ("__wrap_getenv", ["-Wl,--wrap=getenv"])],
                         ids=["defined", "wrapped"])
def test_a_mock_of_getenv_is_asked_for_both_variables_and_not_before_main(clang, runtime, name,
                                                                          flags):
    program = build_gcov(clang, WORK + """
        int ready;
        char *NAME(const char *name) {
            if (!ready) abort();
            fprintf(stdout, "%s ", name);
            return strcmp(name, "GCOV_PREFIX") ? "99" : "out";
        }
        int main(void) { ready = 1; TIMES(3) work(); }""", f"-DNAME={name}", *flags,
                         runtime=runtime)
    assert run(program).stdout == "GCOV_PREFIX GCOV_PREFIX_STRIP "
    assert gcda_files() == ["out/main.gcda"]
    os.rename("out/main.gcda", "main.gcda")
    assert calls(clang, "main") == [3]


def as_another_user():
    """Only root can be two users. For others a file that they may not write stands in."""
    if os.geteuid():
        Path("main.gcda").chmod(0o444)
        return []
    return [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def open_directory(monkeypatch):
    """Other users cannot enter pytest's own."""
    with tempfile.TemporaryDirectory() as place:
        os.chmod(place, 0o777)
        monkeypatch.chdir(place)
        yield


@pytest.mark.parametrize("others", [1, 3000])
def test_another_users_file_is_added_to(clang, open_directory, others):
    program = build_gcov(clang, many_functions(others) + WORK + "int main(void) { TIMES(5) work(); }")
    run(program, umask=0o022)
    for total in 10, 15:
        assert run(*as_another_user(), program).stderr == ""
        assert (gcda_files(), calls(clang, "main")) == (["main.gcda"], [total])


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_relative_prefix_works_below_a_closed_directory(clang, runtime):
    os.makedirs("closed/open")
    os.chdir("closed/open")
    program = build_gcov(clang, WORK + """
        int main(void) { TIMES(5) work(); return chmod("..", 0); }""", runtime=runtime)
    result = run(*UNPRIVILEGED, program, env={"GCOV_PREFIX": "out", "GCOV_PREFIX_STRIP": 99})
    os.chmod("..", 0o700)
    assert (result.stderr, gcda_files()) == ("", ["out/main.gcda"])
    os.rename("out/main.gcda", "main.gcda")
    assert calls(clang, "main") == [5]
