"""A link brings in every call that stock's does, so weak references and weak bodies work."""

import re
import shutil
from pathlib import Path

import pytest
from kit.cmake import native, pkg_config
from kit.commands import run, run_profiled
from kit.compilers import (
    COVERAGE, LINKERS, PGO, RUNTIMES, STOCK_CLANGS, Clang, symbols, uses_libprofile,
)
from kit.config import ARCHIVE
from kit.gcov import build_gcov, gcov_calls
from kit.outputs import PLAIN, file_names
from kit.programs import WORK, cached_object, source
from kit.tool import under_run

WAYS = ["static", "shared", "resource-dir", "config", "libprofile", "libprofile-shared", "run"]
each_way = pytest.mark.parametrize("way", WAYS)


def link(clang, way, *arguments):
    """Links ./app in one of the ways of docs/usage.md and docs/integration.md."""
    if way == "run":
        words = " ".join(map(str, [*clang.command()[1:], *arguments]))
        under_run(f"{Path(clang.tool('clang')).name} {words} -o app")
        shutil.rmtree("out", ignore_errors=True)
    elif way == "resource-dir":
        Path("resources/lib/linux").mkdir(parents=True, exist_ok=True)
        shutil.copy(ARCHIVE, "resources/lib/linux/libclang_rt.profile-x86_64.a")
        clang.link("app", *arguments, runtime=["-resource-dir", "resources"])
    elif way == "config":
        clang.link("app", *arguments,
                   runtime=["--config", native() / "share/libprofile/libprofile.cfg"])
    elif way in RUNTIMES:
        clang.link("app", *arguments, runtime=way)
    else:
        clang.link("app", *arguments,
                   runtime=[*pkg_config(native(), way), f"-Wl,-rpath,{native()}/lib"])
    assert uses_libprofile("app") == (way != "stock")
    return "./app"


def public_functions(program):
    """Local ones too, since that is what a linker makes of hidden symbols."""
    listing = run("nm", "--defined-only", program).stdout
    return set(re.findall(r" [TtWw] (__llvm_\w+|lprof\w*(?:Dumped|PerSite))$", listing, re.M))


@pytest.mark.parametrize("version", STOCK_CLANGS)
def test_a_trivial_program_has_every_function_that_it_has_with_stock(version):
    clang = Clang(version)
    code = cached_object(clang, "int main(void) { return 0; }", *COVERAGE)
    stocks = public_functions(link(clang, "stock", code, *COVERAGE))
    assert {"__llvm_profile_reset_counters", "__llvm_profile_write_buffer"} <= stocks
    for way in WAYS:
        # Clang 13 has no relative paths in a configuration file, and `run` needs clang on PATH.
        if (way, version) != ("config", 13) and (way != "run" or version not in (18, 23)):
            assert stocks - public_functions(link(clang, way, code, *COVERAGE)) == set(), way


HARNESS = """
#define CALL(type, name, parameters) __attribute__((weak)) type __llvm_profile_##name parameters
CALL(void, reset_counters, (void)) BODY
CALL(unsigned long, get_size_for_buffer, (void)) BODY
CALL(int, write_buffer, (char *buffer)) BODY
CALL(const char *, get_filename, (void)) BODY
CALL(char *, begin_counters, (void)) BODY
CALL(int, dump, (void)) BODY
int creat(const char *, int), puts(const char *);
long write(int, const void *, unsigned long);
void work(void);
int main(void) {
    static char buffer[1 << 18];
    work();
    __llvm_profile_reset_counters();
    work(), work();
    const unsigned long size = __llvm_profile_get_size_for_buffer();
    __llvm_profile_write_buffer(buffer);
    write(creat("buffer.profraw", 0644), buffer, size);
    puts(__llvm_profile_get_filename());
    work();
    __llvm_profile_dump();
    work();
    return *(unsigned long *)__llvm_profile_begin_counters();
}
"""


@each_way
@pytest.mark.parametrize("body", [";", "{}"], ids=["declared", "empty-body"])
def test_a_harness_that_names_the_calls_weakly(clang, way, body):
    harness = cached_object(clang, HARNESS, f"-DBODY={body}", prelude=False)
    work = cached_object(clang, WORK, *COVERAGE, name="work.o")
    program = link(clang, way, harness, work, *COVERAGE, "-Wl,--gc-sections")
    assert run_profiled(PLAIN, program, status=4).stdout == f"{PLAIN}\n"
    assert (clang.read("buffer.profraw")["work"], clang.read()["work"]) == (2, 3)


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("body", [";", "{}"], ids=["declared", "empty-body"])
def test_a_harness_that_names_the_gcov_calls_weakly(clang, runtime, body):
    run(build_gcov(clang, WORK + f"""
        __attribute__((weak)) void __gcov_dump(void) {body}
        __attribute__((weak)) void __gcov_reset(void) {body}
        int main(void) {{ work(); __gcov_reset(); TIMES(2) work(); __gcov_dump(); _exit(0); }}
        """, runtime=runtime))
    assert gcov_calls(clang)["work"] == 2


@pytest.mark.parametrize("way", ["static", "resource-dir", "libprofile"])
@pytest.mark.parametrize("mode", [COVERAGE, PGO], ids=["coverage", "pgo"])
def test_a_program_that_uses_only_buffers_links_no_file_code(clang, way, mode):
    code = cached_object(clang, WORK + """
        int __llvm_profile_runtime;
        int main(void) {
            static char buffer[1 << 18];
            work();
            __llvm_profile_reset_counters();
            TIMES(3) work();
            const uint64_t size = __llvm_profile_get_size_for_buffer();
            if (__llvm_profile_write_buffer(buffer)) return 1;
            if (__llvm_profile_merge_from_buffer(buffer, size)) return 2;
            return __llvm_profile_write_buffer(buffer) || write(1, buffer, size) != size;
        }""", *mode)
    program = link(clang, way, code, *mode)
    Path("buffer").write_bytes(run_profiled(PLAIN, program, text=False).stdout)
    assert clang.read("buffer")["work"] == 6
    assert file_names() == []
    assert not {"__llvm_profile_write_file", "prf_start"} & symbols(program)
    imported = {name.split("@")[0] for name in symbols(program, "--undefined-only")}
    assert not {"syscall", "open", "getenv", "__cxa_atexit", "malloc"} & imported


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_program_may_supply_the_calls_that_stock_has_dropped(clang, runtime):
    code = clang.compile("main.o", *COVERAGE, "--coverage", source("main.c", WORK + """
        static int own;
        void __gcov_flush(void) { own++; __gcov_dump(); __gcov_reset(); }
        int __llvm_orderfile_dump(void) { return ++own; }
        int __llvm_orderfile_write_file(void) { return ++own; }
        int main(void) {
            TIMES(2) work();
            __gcov_flush(), __llvm_orderfile_dump(), __llvm_orderfile_write_file();
            _exit(own);
        }"""))
    run_profiled(PLAIN, clang.link("app", code, *COVERAGE, "--coverage", runtime=runtime), status=3)
    assert gcov_calls(clang)["work"] == 2


@pytest.mark.parametrize("linker", LINKERS)
def test_under_the_configuration_file_a_program_may_have_its_own_gcov_dump(clang, linker):
    code = cached_object(clang, """void __gcov_dump(void) { write(1, "own", 3); }
        int main(void) { __gcov_dump(); }""", *COVERAGE)
    assert run_profiled(PLAIN, link(clang, "config", code, f"-fuse-ld={linker}")).stdout == "own"
    assert clang.read()["main"] == 1
