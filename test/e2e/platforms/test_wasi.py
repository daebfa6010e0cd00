"""The build for WASI, under node."""

import re
from pathlib import Path

import pytest
from kit import wasm
from kit.cache import cached
from kit.cmake import build_project, configure, line_counts, pkg_config, project
from kit.commands import need, run, run_profiled, start_profiled
from kit.compilers import COVERAGE, MCDC, PGO, Clang, each_mode
from kit.config import FULL, ROOT
from kit.gcov import gcov_calls
from kit.outputs import LIVE, PLAIN, POOL, file_names, pad_counts, profiles
from kit.ports import CALLS, INNER_CALLS, merged_by_the_command, tidy
from kit.programs import many_functions, source
from kit.recipes import follow_recipe, recipe_files
from report.reports import reported

pytestmark = pytest.mark.slow

TARGET = ["--target=wasm32-wasi", "-Wno-deprecated"]
PRELUDE = "".join(f"#include <{name}.h>\n" for name in (
    "libprofile/instr_prof", "libprofile/libprofile", "errno", "fcntl",
    "stdlib", "string", "unistd"))
# Does what its arguments say.
APP = PRELUDE + CALLS + """
void late(void) {}
__attribute__((destructor)) void last(void) { late(); }
__attribute__((destructor(101))) void very_last(void) { late(); }
int main(int argc, char **argv) {
    for (char **word = argv + 1; *word; word++) {
#define IS(name) !strcmp(*word, name)
        if (IS("work")) work();
        if (IS("exit")) exit(3);
        if (IS("grow")) memset(malloc(50 << 20), 1, 50 << 20);
        if (IS("write") && (errno = EDOM, __llvm_profile_write_file() || errno != EDOM)) return 9;
        if (IS("reset")) __llvm_profile_reset_counters();
        if (IS("name")) __llvm_profile_set_filename(*++word);
        if (IS("checkpoint") && libprofile_checkpoint(*++word)) return 9;
        if (IS("chdir") && chdir(*++word)) return 9;
        if (IS("close")) close(1), close(2);
        if (IS("object"))
            __llvm_profile_set_file_object(fdopen(open(*++word, O_RDWR | O_CREAT), "r+"), 1);
    }
}
"""
# Calls a module's exports in turn, with nothing from the host but a directory.
HOST = """
import { readFileSync } from 'node:fs';
import { WASI } from 'node:wasi';
const [file, ...calls] = process.argv.slice(2);
const preopens = process.env.CLOSED ? {} : { '.': '.', [process.cwd()]: '.' };
const wasi = new WASI({ version: 'preview1', args: [file], preopens, returnOnExit: true });
const { instance } = await WebAssembly.instantiate(readFileSync(file),
                                                   { wasi_snapshot_preview1: wasi.wasiImport });
instance.exports._start ? process.exitCode = wasi.start(instance) : wasi.initialize(instance);
for (const name of calls) instance.exports[name]();
"""

if FULL:

    def link(*arguments, compiler="clang", **more):
        run(Clang(22).tool(compiler), *TARGET, *arguments, *pkg_config(wasm.installed_by("wasi")),
            "-o", "app.wasm", **more)
        return "app.wasm"

    def node(script=None):
        Path("run.mjs").write_text(
            script or recipe_files("webassembly.md", "A WASI command")["run.mjs"])
        return [need("node"), "--no-warnings", "run.mjs"]

    def puppet(mode=PGO):
        def make(directory):
            link(source(directory / "app.c", APP, prelude=False), *mode, cwd=directory)

        return [*node(), cached(("WASI app", mode), make) / "app.wasm"]

    def quietly(name, *command, **more):
        assert run_profiled(name, *command, **more).stderr == ""

    def test_the_recipe(clang):
        assert re.search(r"^TOTAL .* 100\.00%", follow_recipe(
            "webassembly.md", "A WASI command", wasm.installed_by("wasi")), re.M)
        assert clang.read("sum.profdata")["sum.c:add"] == 5

    @each_mode
    @pytest.mark.parametrize("name, runs, files",
                             [(PLAIN, 1, 1), (POOL, 3, 1), ("out/%p.profraw", 3, 3)])
    def test_three_runs(clang, mode, name, runs, files):
        for _ in range(2):
            quietly(name, *puppet(mode), "work")
        quietly(name, *puppet(mode), "work", "exit", status=3)
        assert len(file_names()) == files
        for profile in clang.read(), merged_by_the_command():
            assert (profile["often"], profile["late"]) == (7 * runs, 2 * runs)
            assert profile.values() == ({"often": 7 * runs, "seldom": 3 * runs} if mode is PGO else {})

    def test_instances_at_once_have_their_own_files(clang):
        command = puppet()
        processes = [start_profiled("out/%m-%p.profraw", *command, "work") for _ in range(6)]
        assert [process.communicate() for process in processes] == [("", "")] * 6
        assert (len(profiles()), clang.read()["often"]) == (6, 42)

    def test_stocks_inner_calls_with_their_fixed_parameters(clang):
        text = INNER_CALLS + """
            int __llvm_write_custom_profile(const char *, SIX(const void *), const uint64_t *);
            int main(void) {
                return inner_calls() || __llvm_write_custom_profile("gpu", BOUNDS(data),
                                            BOUNDS(counters), BOUNDS(names), 0);
            }"""
        quietly(PLAIN, *node(), link(source("main.c", text, prelude=False), *COVERAGE))
        assert clang.read("out/gpu.p.profraw")["inner_calls"] == 1

    def test_patterns(clang):
        quietly("%t/a/b/%h.%3m.profraw", *puppet(), "work", env={"TMPDIR": Path("out").absolute()})
        assert re.fullmatch(r"a/b/\(none\)\.\d+_[012]\.profraw", *file_names())
        assert clang.read()["often"] == 7

    @pytest.mark.parametrize("name", [PLAIN, POOL])
    @pytest.mark.parametrize("steps, calls", [
        ("work write work write write", 14), ("work reset work", 7), ("work write reset work", 14),
        ("work chdir elsewhere write work", 14), ("work close", 7),
        ("work write grow work write grow work", 21)])
    def test_steps(clang, name, steps, calls):
        Path("elsewhere").mkdir()
        quietly(name, *puppet(), *steps.split())
        assert clang.read()["often"] == clang.read().values()["often"] == calls

    def test_messages_do_not_reach_a_file_that_took_the_place_of_stderr(clang):
        for _ in range(2):
            run_profiled(POOL, *puppet(), "work", "close", options="verbose")
        assert (len(file_names()), clang.read()["often"]) == (1, 14)

    def test_a_name_and_a_file_from_the_program(clang):
        for _ in range(2):
            quietly(PLAIN, *puppet(), "name", "out/named.profraw", "work")
            quietly("unused.profraw", *puppet(), "object", "object.profraw", "work")
        assert file_names() == ["named.profraw"] and clang.read()["often"] == 14
        assert clang.read("object.profraw")["often"] == 14

    def test_checkpoints(clang):
        quietly(PLAIN, *puppet(), *"work checkpoint c/1 work work checkpoint c/2".split())
        assert [clang.read(file)["often"] for file in ("c/1", "c/2", PLAIN)] == [7, 14, 21]
        assert clang.read("c/2").values() == {"often": 14, "seldom": 6}

    def test_options(clang):
        for _ in range(2):
            quietly(PLAIN, *puppet(COVERAGE), options="keep:trim:raw_version=8")
        assert file_names() == ["p.1.profraw", "p.profraw"]
        assert Clang(16).read()["late"] == 4 and "often" not in Clang(16).read().counters

    @pytest.mark.parametrize("name, options, complaint", [
        (LIVE, None, "WASI cannot map a file; writing at exit instead"),
        (POOL, "dump_signal=usr1", "dump_signal")])
    def test_what_is_missing_gets_one_warning(clang, name, options, complaint):
        for _ in range(2):
            [said] = run_profiled(name, *puppet(), "work", options=options).stderr.splitlines()
            assert complaint in said
        assert clang.read()["often"] == 14

    def test_a_damaged_pool_is_set_aside(clang):
        quietly(POOL, *puppet(), "work")
        profiles()[0].write_bytes(b"rubbish" * 99)
        assert "is damaged; moved it" in run_profiled(POOL, *puppet(), "work").stderr
        assert (len(file_names()), clang.read()["often"]) == (2, 7)

    def test_a_host_that_opens_no_directory():
        app = puppet()[-1]
        assert run(*node(HOST), app, env={"CLOSED": 1}).stderr.endswith(
            'profraw": It is not in a directory that the host has preopened\n')

    def for_gcov(*flags):
        """On a link line, --coverage names stock's archive even with -noprofilelib."""
        run(Clang(22).tool("clang"), *TARGET, f"-I{ROOT}/include", "--coverage", *flags, "-c",
            source("app.c", APP, prelude=False))
        return "app.o"

    def test_gcov(clang):
        app = link(for_gcov())
        for _ in range(2):
            assert run(*node(), app, "work").stderr == ""
        run(*node(), app, "work", env={"GCOV_PREFIX": "moved", "GCOV_PREFIX_STRIP": 99})
        [data] = Path().glob("*.gcda")
        assert (gcov_calls(clang, data)["often"], gcov_calls(clang, data)["late"]) == (14, 4)
        Path("moved", data).replace(data)
        assert gcov_calls(clang, data)["often"] == 7
        assert not list(Path().glob("*.profraw"))

    @pytest.mark.parametrize("calls, works, late", [
        ("work __llvm_profile_write_file __gcov_dump " * 2, 2, 0),
        ("work __llvm_profile_write_file __gcov_dump work __wasm_call_dtors", 2, 2)])
    def test_a_reactor(clang, calls, works, late):
        app = link(for_gcov(*COVERAGE), "-mexec-model=reactor",
                   *(f"-Wl,--export={name}" for name in calls.split()))
        assert run(*node(HOST), app, *calls.split()).stderr == ""
        for counts in clang.read("default.profraw"), gcov_calls(clang, *Path().glob("*.gcda")):
            assert (counts["often"], counts["late"]) == (7 * works, late)

    def test_a_module_with_no_start_files(clang):
        calls = ["__wasm_call_ctors", "work", "work", "__llvm_profile_write_file"]
        app = link(source("app.c", CALLS, prelude=False), *COVERAGE, "-nostartfiles", "-Wl,--no-entry",
                   *(f"-Wl,--export={name}" for name in calls))
        assert run(*node(HOST), app, *calls).stderr == ""
        assert clang.read("default.profraw")["often"] == 14

    @pytest.mark.parametrize("flags", [MCDC, [*COVERAGE, "-O2"], [*COVERAGE, "-O2", "-flto"]], ids=str)
    def test_inline_functions_in_the_report(clang, flags):
        app = link(*wasm.inline_sources(), *flags, "-fno-exceptions", compiler="clang++")
        for _ in range(2):
            quietly(POOL, *node(), app)
        assert line_counts(wasm.report(app, "shared.h")) == wasm.inline_lines(runs=2)
        assert reported("out", app)["shared.h"] == wasm.inline_lines(runs=2)
        assert merged_by_the_command()["_Z4halfi"] == 6

    @pytest.mark.parametrize("flags", [PGO, [*PGO, "-mllvm", "-vp-static-alloc=false"]], ids=str)
    def test_an_inline_function_with_a_call_site(clang, flags):
        shared = """extern "C" { void target(); inline void pass(void (*f)()) { f(); } }\n"""
        source("a.cc", shared + "void target() {} void a() { pass(target); }", prelude=False)
        source("b.cc", shared + """void a(); int main() { a(); pass(target); }
            __attribute__((destructor)) void last() { a(); }""", prelude=False)
        app = link("a.cc", "b.cc", *flags, "-fno-exceptions", compiler="clang++")
        for _ in range(2):
            quietly(POOL, *node(), app)
        assert (clang.read()["pass"], clang.read().values()) == (6, {"target": 6})

    def test_the_runtime_keeps_off_the_heap_and_needs_little_stack(clang):
        """The runtime grows the memory before malloc's first call, which may take all there is."""
        text = PRELUDE + many_functions(300) + """
            void prf_allocate(size_t span[2], size_t size);
            int main(void) {
                size_t ours[2];
                prf_allocate(ours, 1 << 20);
                char *theirs = malloc(900000);
                if ((size_t)theirs < ours[0] + ours[1] && ours[0] < (size_t)theirs + 900000) return 1;
                all_pads();
            }"""
        app = link(source("app.c", text, prelude=False), "-fprofile-instr-generate=out/%m.profraw",
                   "-Wl,--stack-first,-z,stack-size=8192")
        assert "preopened" in run(*node(HOST), app, env={"CLOSED": 1}).stderr
        for _ in range(2):
            assert run(*node(HOST), app).stderr == ""
        assert pad_counts(clang.read()) == {2}

    def test_a_cmake_project(clang):
        project("find_package(libprofile REQUIRED)\nadd_executable(main main.c)\n"
                "target_compile_options(main PRIVATE -fprofile-instr-generate)\n"
                "target_link_libraries(main libprofile::static)")
        configure(".", "build", "--toolchain", ROOT / "cmake/toolchains/wasi.cmake",
                  CMAKE_C_COMPILER=clang.tool("clang"), CMAKE_PREFIX_PATH=wasm.installed_by("wasi"))
        build_project("build")
        quietly(PLAIN, *node(), "build/main")
        assert clang.read()["work"] == 7

    def test_the_port_passes_clang_tidy():
        tidy(["src/*/*/was[im]*.c", "src/os/posix/posix_file.c"], *TARGET, "-D_GNU_SOURCE")
