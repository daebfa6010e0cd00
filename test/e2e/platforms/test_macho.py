"""Mach-O code, run on Linux: the core by itself, and the whole runtime on a model of libSystem.
Neither shows what dyld, Apple's libc or its kernel do."""

import re
import sys
from pathlib import Path

import pytest
from kit import darwin, macho
from kit.cache import cached
from kit.cmake import line_counts, pkg_config
from kit.commands import KILLED, run, run_profiled
from kit.compilers import COVERAGE, MCDC, PGO, Clang, each_mode
from kit.config import FULL, ROOT
from kit.gcov import gcov_calls
from kit.outputs import LIVE, PLAIN, POOL
from kit.ports import CALLS, merged_by_the_command, tidy
from kit.programs import source
from report.reports import reported

pytestmark = pytest.mark.slow

LOADER = [sys.executable, "-I", macho.__file__]
MODEL = "test/tools/darwin_model.c"
STREAM = """
#include <libprofile/instr_prof.h>
#include <libprofile/libprofile.h>
static int send(void *context, const void *data, size_t size) {
    long result = 1; /* Linux's write */
    __asm__ volatile("syscall" : "+a"(result) : "D"(1), "S"(data), "d"(size) : "rcx", "r11", "memory");
    return result != size;
}
"""
ENDING = """
#include <signal.h>
#include <unistd.h>
#include <mach-o/loader.h>
extern struct mach_header_64 _mh_execute_header;
void work(void);
static char how;
void late(void) {}
__attribute__((destructor)) void last(void) { if (how == 'q') _exit(0); late(); }
__attribute__((destructor(101))) void very_last(void) { late(); }
int __cxa_atexit(void (*)(void), void *, void *);
void others(void) { late(); }
__attribute__((constructor)) void first(void) { __cxa_atexit(others, 0, &how); }
int main(int argc, char **argv) {
    work();
    how = argc > 1 ? *argv[1] : 0;
    if (how == 'k') kill(getpid(), SIGKILL);
    if (how == 'l') _mh_execute_header.filetype = MH_DYLIB;
    return 0;
}
"""

if FULL:
    each_linker = pytest.mark.parametrize("linker", darwin.LINKERS)
    each_strip = pytest.mark.parametrize("strip", [[], ["-Wl,-dead_strip"]], ids=["all", "stripped"])

    def compile_for_macos(*arguments, clang=Clang(22), **more):
        run(clang.tool("clang"), *darwin.target("x86_64"), "-w", f"-I{ROOT}/include",
            "-fno-stack-protector", *arguments, **more)

    def link(linker, *arguments):
        fixed = ["-Wl,-no_fixup_chains"]
        compile_for_macos(*darwin.linker_flags(linker), *fixed, *arguments, "-o", "main")

    def model():
        def make(directory):
            compile_for_macos("-fno-builtin", "-D_FORTIFY_SOURCE=0", "-c", ROOT / MODEL, cwd=directory)

        return cached("libSystem", make) / "darwin_model.o"

    def run_core(linker, *arguments):
        """Of the model, this takes only the mem functions."""
        prefix = darwin.installed_for("x86_64", LIBPROFILE_BARE_METAL="ON")
        link(linker, model(), *arguments, prefix / "lib" / "libprofile.a")
        Path("out").mkdir()
        Path(PLAIN).write_bytes(run(*LOADER, "main", text=False).stdout)

    @each_linker
    @each_strip
    @each_mode
    def test_the_core(clang, linker, strip, mode):
        text = CALLS + STREAM + "int main(void) { work(); return libprofile_stream(0, send, 0); }"
        compile_for_macos("-c", source("main.c", text, prelude=False), *mode)
        run_core(linker, "main.o", *strip)
        for profile in clang.read(), merged_by_the_command():
            assert (profile["often"], profile["seldom"]) == (7, 3)
            assert profile.values() == ({"often": 7, "seldom": 3} if mode is PGO else {})
        if mode is COVERAGE:
            run(clang.tool("llvm-profdata"), "merge", PLAIN, "-o", "merged.profdata")
            report = run(clang.tool("llvm-cov"), "export", "-format=lcov", "main",
                         "-instr-profile=merged.profdata").stdout
            assert (line_counts(report)[2], line_counts(report)[3]) == (7, 3)
            assert reported(PLAIN, "main")["main.c"][2] == 7

    @each_linker
    @each_mode
    def test_records_that_lack_their_last_padding(linker, mode):
        """Only version 9 has padding at the end of a record. The compiler emits it, so it is cut."""
        clang = Clang(18)
        text = "#include <libprofile/hint.h>\n" + STREAM + """
            void work(void);
            int main(void) {
                const void *begin = __llvm_profile_begin_data(), *end = __llvm_profile_end_data();
                static char buffer[65536];
                work();
                if (end - begin != 3 * 64 - 4) return 1;
                if (__llvm_profile_get_num_data(begin, end) != 3) return 2;
                if (__llvm_profile_get_data_size(begin, end) != 3 * 64) return 3;
                const uint64_t size = __llvm_profile_get_size_for_buffer();
                if (size > sizeof buffer || __llvm_profile_write_buffer(buffer)) return 4;
                if (__llvm_profile_merge_from_buffer(buffer, size)) return 5;
                return libprofile_stream(0, send, 0);
            }"""
        compile_for_macos("-c", source("main.c", text, prelude=False), clang=clang)
        compile_for_macos("-S", source("calls.c", CALLS, prelude=False), *mode, clang=clang)
        before, last = Path("calls.s").read_text().split("___profd_work:")
        Path("calls.s").write_text(f"{before}___profd_work:" + last.replace("\t.space\t4\n\n", "\n", 1))
        run_core(linker, "main.o", "calls.s")
        for profile in clang.read(), merged_by_the_command(reader=clang):
            assert (profile["often"], profile["seldom"]) == (14, 6)
            assert profile.values() == ({"often": 14, "seldom": 6} if mode is PGO else {})

    def link_on_model(linker, *arguments, leave_out=None):
        flags = [flag for flag in pkg_config(darwin.installed_for("x86_64"))
                 if not leave_out or leave_out not in flag]
        sources = source("main.c", ENDING, prelude=False), source("calls.c", CALLS, prelude=False)
        compile_for_macos("-c", *sources, *arguments)
        link(linker, model(), "-Wl,-e,_model_start",
             *sorted(Path().glob("*.o")), *(word for word in arguments if "-Wl," in word), *flags)

    @each_linker
    @each_strip
    def test_the_last_write_comes_after_destructors(clang, linker, strip):
        link_on_model(linker, *PGO, *strip)
        for _ in range(2):
            assert run_profiled(POOL, *LOADER, "main").stderr == ""
        assert (clang.read()["late"], clang.read().values()) == (6, {"often": 14, "seldom": 6})

    @each_linker
    @pytest.mark.parametrize("how, late", [("exit", 3), ("library", 2), ("quit", 0)])
    def test_each_ending(clang, linker, how, late):
        """A library leaves the handlers of other modules alone. A destructor may end the process."""
        link_on_model(linker, *COVERAGE, "--coverage")
        assert run_profiled(PLAIN, *LOADER, "main", how).stderr == ""
        assert (clang.read()["often"], clang.read()["late"]) == (7, late)
        assert gcov_calls(clang, "calls.gcda")["often"] == 7
        assert gcov_calls(clang, "main.gcda")["late"] == late

    @each_linker
    @each_strip
    def test_live_mode_needs_no_compiler_flag(clang, linker, strip):
        """The bitmap comes from a later object, which changes the order of the sections."""
        deciding = """int decide(int a, int b) { return a && b; }
            __attribute__((constructor)) void ask(void) { decide(1, 1); }"""
        link_on_model(linker, *MCDC, source("decide.c", deciding, prelude=False), *strip)
        for _ in range(2):
            assert run_profiled(LIVE, *LOADER, "main", "kill", status=KILLED).stderr == ""
        assert (clang.read()["often"], clang.read()["decide"]) == (14, 2)
        assert re.search(r"# Bitmap Byte Values:\n0x[1-9]", clang.read().text)

    @each_linker
    def test_the_advice_for_live_mode_is_enough(clang, linker):
        link_on_model(linker, *COVERAGE, leave_out="-sectalign")
        said = run_profiled(LIVE, *LOADER, "main").stderr
        assert said.endswith("writing at exit instead\n") and clang.read()["often"] == 7
        flag = re.search(r"-Wl,\S+", said)[0]
        advised = [flag.replace(",S,", f",{name},") for name in re.findall(r"__llvm_prf_\w+", said)]
        link_on_model(linker, *COVERAGE, *advised, leave_out="-sectalign")
        assert run_profiled(LIVE, *LOADER, "main", "kill", status=KILLED).stderr == ""
        assert clang.read()["often"] == 14

    def test_the_model_passes_clang_tidy():
        tidy([MODEL], *darwin.target("x86_64"))
