"""--coverage: the .gcda files, against stock's and through the tools that read them."""

import os
import shutil
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.compilers import CLANGS, COVERAGE, LINKERS, RUNTIMES, Clang, each_runtime
from kit.config import ARCHIVE
from kit.gcov import build_gcov, gcda_files, gcov_calls, gcov_report, link_gcov
from kit.programs import WORK, source
from kit.sample import THREE_RUNS, compile_sample, expected_calls

EVERY_CLANG = pytest.mark.parametrize("version", CLANGS)


def compare_with_stock(clang, *flags):
    objects = compile_sample(clang, ["--coverage", *flags])
    results = set()
    for runtime in ["stock"] * clang.has_stock + ["static", "shared"]:
        program = link_gcov(clang, runtime, *objects, runtime=runtime)
        for path in gcda_files():
            os.remove(path)
        stages = []
        for done, argument in enumerate(THREE_RUNS, 1):
            assert run(program, argument).stderr == ""
            # Stock keeps the number of runs, in the last 16 bytes, only for its first file.
            stages.append(Path("main.gcda").read_bytes() + Path("library.gcda").read_bytes()[:-16])
            if done != 2 and runtime == "static":
                expected = expected_calls(THREE_RUNS[:done])
                assert gcov_calls(clang, "library.gcda").items() >= expected.items()
                assert f"Runs:{done}\n" in gcov_report(clang, "library.gcda")
        results.add(tuple(stages))
    assert len(results) == 1
    assert gcda_files() == ["library.gcda", "main.gcda"] and not list(Path().glob("*.profraw"))


@EVERY_CLANG
def test_files_equal_stocks_byte_for_byte(version):
    compare_with_stock(Clang(version))


# Clang 22 writes 11.1 in place of anything older.
@pytest.mark.parametrize("gcc", ["304*", "402*", "407*", "408*", "A80*", "A93*", "B11*"])
def test_each_coverage_version(gcc):
    compare_with_stock(Clang(14), "-Xclang", f"-coverage-version={gcc}")
    assert Path("main.gcda").read_bytes()[4:8] == gcc[::-1].encode()


def test_lcov_reads_the_files(clang):
    program = link_gcov(clang, "program", *compile_sample(clang, ["--coverage"]))
    for argument in THREE_RUNS:
        run(program, argument)
    tool = Path("llvm-gcov").resolve()
    tool.write_text(f'#!/bin/sh\nexec {clang.tool("llvm-cov")} gcov "$@"\n')
    tool.chmod(0o755)
    run(need("lcov"), "--capture", "--directory", ".", "--gcov-tool", tool, "-o", "lcov.info")
    for name, count in expected_calls(THREE_RUNS).items():
        assert f"FNDA:{count},{name}\n" in Path("lcov.info").read_text()


@pytest.mark.parametrize("linker", LINKERS)
@each_runtime
def test_our_code_runs_with_every_linker(clang, linker, runtime):
    option = "--ld-path=" + need("ld.lld-22") if linker == "lld" else f"-fuse-ld={linker}"
    text = WORK + "int main(void) { work(); }"
    run(build_gcov(clang, text, option, "-Wl,--gc-sections", runtime=runtime))
    assert gcov_calls(clang)["work"] == 1


def test_an_archive_named_before_the_objects_needs_one_more_symbol(clang):
    code = clang.compile("main.o", source("main.c", "int main(void) {}"), "--coverage")
    run(*clang.command(), "--coverage", "-noprofilelib", ARCHIVE, code, "-o", "main")
    assert "lprofApplyPathPrefix" in run("nm", "main").stdout
    run(*clang.command(), "--coverage", "-u", "llvm_gcov_init", ARCHIVE, code, "-o", "main")
    assert "lprofApplyPathPrefix" not in run("nm", "main").stdout
    run("./main")
    assert gcov_calls(clang) == {"main": 1}


def test_linking_without_the_flag_leaves_stock_out(clang):
    code = clang.compile("main.o", source("main.c", "int main(void) {}"), "--coverage")
    run(*clang.command(), code, ARCHIVE, "-o", "main")
    run("./main")
    assert gcov_calls(clang) == {"main": 1}


def test_gcov_and_source_coverage_in_one_program(clang):
    program = build_gcov(clang, WORK + "int main(void) { TIMES(3) work(); }", *COVERAGE)
    run(program)
    assert gcov_calls(clang)["work"] == clang.read("default.profraw")["work"] == 3


# Each gives the calls of work() that must be written, and whether stock agrees.
LIFETIMES = {
    "dump-and-reset": ("TIMES(2) work(); __gcov_dump(); __gcov_reset(); TIMES(3) work();", 5, True),
    "reset": ("TIMES(2) work(); __gcov_reset(); TIMES(3) work();", 3, True),
    "dump-and-die": ("TIMES(2) work(); __gcov_dump(); work(); _exit(0);", 2, True),
    "dump-twice": ("TIMES(2) work(); __gcov_dump(); __gcov_dump(); work();", 3, False),
    "no-resets": ("work(); llvm_delete_reset_function_list(); __gcov_reset(); work();", 2, True),
    "fork": ("TIMES(2) work(); if (fork()) wait(0); TIMES(3) work();", 8, True),
    "exec": ('TIMES(2) work(); execl("/bin/true", "true", (char *)0);', 2, True),
    "failed-exec": ('TIMES(2) work(); execl("absent", "absent", (char *)0); work();', 3, True),
    "chdir": ('work(); mkdir("elsewhere", 0777); chdir("elsewhere");', 1, True),
}


@EVERY_CLANG
def test_dump_reset_fork_and_exec(version):
    clang = Clang(version)
    cases = "".join(f'if (!strcmp(argv[1], "{k}")) {{ {v[0]} }}\n' for k, v in LIFETIMES.items())
    text = WORK + "void llvm_delete_reset_function_list(void);\n"
    programs = {"static": build_gcov(clang, f"{text}int main(int argc, char **argv) {{\n{cases}}}")}
    if clang.has_stock:
        programs["stock"] = link_gcov(clang, "stock", "main.o", runtime="stock")
    # llvm-cov 11 divides by zero on a function that was reset while it ran.
    reader = Clang(14) if version == 11 else clang
    for name, (_, expected, stock_agrees) in LIFETIMES.items():
        for runtime, program in programs.items():
            Path("main.gcda").unlink(missing_ok=True)
            assert run(program, name).stderr == ""
            exact = gcov_calls(reader)["work"] == expected
            assert exact == (runtime != "stock" or stock_agrees), name


def test_dumps_lose_nothing_that_other_threads_count(clang):
    program = build_gcov(clang, WORK + """
        static _Atomic int stop;
        static _Atomic long done;
        static void *spin(void *unused) { while (!stop) work(), done++; return 0; }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, 0, spin, 0);
            while (!done) {}
            TIMES(2000) __gcov_dump();
            stop = 1;
            pthread_join(thread, 0);
            printf("%ld", done);
        }""", "-fprofile-update=atomic", "-pthread")
    done = int(run(program).stdout)
    assert gcov_calls(clang)["work"] == done


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_write_comes_between_destructors_101_and_99(clang, runtime):
    run(build_gcov(clang, """
        void handler(void) {}
        __attribute__((destructor)) void plain(void) {}
        __attribute__((destructor(101))) void early(void) {}
        __attribute__((destructor(99))) void late(void) {}
        int main(void) { atexit(handler); }""", runtime=runtime))
    assert gcov_calls(clang) == {"handler": 1, "plain": 1, "early": 1, "late": 0, "main": 1}


LOADER = """
int main(int argc, char **argv) {
    TIMES(2) {
        void *library = dlopen("./plugin", RTLD_NOW);
        void (*work)(void) = dlsym(library, "work");
        work();
        __gcov_reset();
        work(), work();
        if (argc > 1) __gcov_dump(), _exit(0);
        dlclose(library);
    }
    __gcov_dump();
}
"""


@each_runtime
@pytest.mark.parametrize("version", [14, 22])
def test_dlopen_and_dlclose(version, runtime):
    clang = Clang(version)
    build_gcov(clang, WORK, "-shared", runtime=runtime, name="plugin")
    program = build_gcov(clang, LOADER, runtime=runtime)
    assert run(program).stderr == ""
    assert gcov_calls(clang, "plugin.gcda") == {"work": 4}
    run(program, "dump-and-die")
    assert gcov_calls(clang, "plugin.gcda") == {"work": 6}


@pytest.mark.parametrize("prefix", ["{}/moved", "{}/moved/", "moved", ""])
def test_prefix_and_strip_give_stocks_paths(clang, prefix):
    ours = build_gcov(clang, WORK + "int main(void) { work(); }")
    stock = link_gcov(clang, "stock", "main.o", runtime="stock")
    for strip in "", 0, 2, 99:
        found = []
        for program in stock, ours:
            shutil.rmtree("moved", ignore_errors=True)
            Path("main.gcda").unlink(missing_ok=True)
            run(program, env={"GCOV_PREFIX": prefix.format(Path.cwd()), "GCOV_PREFIX_STRIP": strip})
            [path] = gcda_files()
            assert path.startswith("moved/") == bool(prefix)
            found.append((path, Path(path).read_bytes()))
        assert found[0] == found[1]
