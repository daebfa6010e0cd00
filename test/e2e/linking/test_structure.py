"""What the archive's objects need from each other, and from libc."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from kit.commands import run, run_profiled
from kit.compilers import PGO
from kit.config import ARCHIVE, BUILD, FULL, ROOT, TOOLS
from kit.outputs import each_name
from kit.programs import source

# What each folder of src/ may include and call, beside itself and support/.
PORTS = {"os/linux", "os/darwin", "os/windows", "os/wasi", "os/bare"}
CORE = {"format", "counts", "profile"}
TOOL = {*CORE, "tool/common"}
MAY_USE = {
    "support": set(),
    "format": set(),
    "counts": {"format"},
    "profile": {"format", "counts"},
    "os": set(),
    "os/posix": {"os"},
    **dict.fromkeys(PORTS, {"os", "os/posix"}),
    "process": {"os", "format"},
    "file": {"os", "process"},
    "store": {*CORE, "os", "file"},
    "output": {*CORE, "os", "process", "file", "store"},
    "threads": {*CORE, "os/posix", "process", "file", "store", "output", "api/api.h"},
    "gcov": {"os", "process", "file"},
    "api": {*CORE, "output/client.h", "gcov/gcov.h", "api/object"},
    "api/object": {"api", "output/client.h", "os", "os/windows"},
    "tool": {*TOOL, "tool/run", "tool/run/rust"},
    "tool/common": CORE,
    "tool/merge": TOOL,
    "tool/binary": TOOL,
    "tool/mapping": {*TOOL, "tool/binary"},
    "tool/coverage": {*TOOL, "tool/merge", "tool/mapping", "tool/changes/changes.h",
                      "tool/binary/excerpt.h"},
    "tool/render": {*TOOL, "tool/coverage/coverage.h", "tool/coverage/source_text.h"},
    "tool/threads": {*TOOL, "threads/proof.h"},
    "tool/check": {*TOOL, "tool/merge", "tool/threads", "tool/binary"},
    "tool/report": {*TOOL, "tool/merge", "tool/binary", "tool/coverage", "tool/render"},
    "tool/changes": {*TOOL, "tool/coverage/source_text.h"},
    "tool/per_test": {*TOOL, "tool/merge", "tool/binary/cursor.h", "tool/run/linked/spool.h"},
    "tool/tests": {*TOOL, "tool/merge", "tool/changes", "tool/coverage", "tool/per_test/test_file.h",
                   "tool/report/inputs.h", "tool/report/options.h"},
    "tool/run": {*TOOL, "tool/per_test/collector.h", "tool/merge", "tool/run/linked", "tool/run/plugin",
                 "tool/run/rust/doctests.h", "tool/threads", "threads/watched.h"},
    "tool/run/rust": {*TOOL, "tool/run", "tool/run/linked/spool.h", "tool/run/plugin/name.h",
                      "tool/binary/excerpt.h"},
    "tool/run/linked": set(),
    "tool/run/plugin": {"tool/common/support.h", "tool/common/opt_out.h",
                        "tool/run/arguments.h", "tool/run/trial.h"},
}
SOURCES = [path.relative_to(ROOT / "src") for path in (ROOT / "src").rglob("*.[ch]")]

# Each of these is one more that a program can replace, or that an old libc can lack.
FROM_OUTSIDE = {
    "_GLOBAL_OFFSET_TABLE_", "__dso_handle", "__ehdr_start",  # the linker's
    "__cxa_atexit", "__errno_location", "__getauxval", "__register_atfork", "dl_iterate_phdr",
    "environ", "_dl_find_object",
    "__libc_current_sigrtmax", "__libc_current_sigrtmin", "sigaction",  # for dump_signal
    "fflush", "fileno", "ftello64", "fwrite", "pthread_setcancelstate",  # for the program's FILE
    "strerror", "strerrordesc_np",  # for messages
    "malloc",  # the program frees what __llvm_profile_get_filename returns
    "fork",  # for __gcov_fork
    "fstat",  # once confined, since the filter allows whichever call this libc makes
    "__libc_single_threaded",  # to know that a library's memory can go
    "getenv",  # programs supply GCOV_PREFIX and the profile's name by replacing it
    "setenv",  # only where the program manages its environment
    "__lsan_register_root_region", "__msan_unpoison", "libprofile_default_options",
}


def symbols(which, *files):
    """For each file, its global symbols of one kind."""
    found = {str(file): set() for file in files}
    for line in run("nm", "-A", "--extern-only", which, *files).stdout.splitlines():
        found[line.split(":")[0]].add(line.split()[-1])
    return found


@pytest.fixture(scope="module")
def uses():
    """For each source of the runtime, those whose objects it refers to."""
    root = BUILD / "CMakeFiles/libprofile_static.dir/src"
    objects = {f"{root / path}.o": path for path in SOURCES if Path(f"{root / path}.o").exists()}
    homes = {symbol: objects[path] for path, defined in symbols("--defined-only", *objects).items()
             for symbol in defined}
    graph = {objects[path]: {homes[symbol] for symbol in needed & homes.keys()}
             for path, needed in symbols("--undefined-only", *objects).items()}
    assert {str(path.parent) for path in graph if graph[path]} >= {*CORE, "store", "output", "gcov"}
    return graph


def test_no_objects_form_a_cycle(uses):
    assert sorted(TopologicalSorter(uses).static_order()) == sorted(uses)


def test_each_folder_includes_only_what_it_may():
    def allowed(user, header):
        folder = str(user.parent)
        return {header, str(Path(header).parent)} & {folder, "support", *MAY_USE[folder]}

    assert [(user, header) for user in SOURCES
            for header in re.findall(r'#include "(.*/.*\.h)"', (ROOT / "src" / user).read_text())
            if not allowed(user, header)] == []


def test_each_folder_calls_only_what_it_may(uses):
    """The ports define what os/ and support/host.h declare, so all may call them."""
    def allowed(folder, used):
        return used.startswith("os") or used in {folder, "support", *MAY_USE[folder]}

    assert [(user, used) for user in uses for used in uses[user]
            if not allowed(str(user.parent), str(used.parent))] == []


def test_no_folder_is_too_large_to_read():
    assert max(Counter(path.parent for path in SOURCES).values()) <= 24


def test_the_archive_needs_exactly_these_from_outside():
    [needed], [defined] = (symbols(which, ARCHIVE).values()
                           for which in ("--undefined-only", "--defined-only"))
    needed -= defined
    from_the_compiler = re.compile(r"__(start|stop)___llvm_|__llvm_")
    assert {name for name in needed if not from_the_compiler.match(name)} == FROM_OUTSIDE


def test_a_static_program_on_an_old_libc_needs_no_thread_library():
    listing = run("nm", "--undefined-only", ARCHIVE).stdout
    assert set(re.findall(r"(\w) pthread_", listing)) == {"w"}


if FULL:
    @each_name
    def test_the_archive_links_against_glibc_2_17(clang, name):
        root = TOOLS / "glibc-2.17/x86_64-conda-linux-gnu/sysroot"
        gcc = Path(run("gcc", "-print-libgcc-file-name").stdout.strip()).parent
        text = """#include <gnu/libc-version.h>
            void work(void) {}
            int main(void) {
                void (*volatile f)(void) = work;
                f(); __llvm_profile_write_file(); f();
                fputs(gnu_get_libc_version(), stdout);
            }"""
        loader = f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2,-rpath,{root}/lib64"
        app = clang.link("app", source("main.c", text), *PGO, f"--sysroot={root}", f"-B{gcc}",
                         f"-L{root}/usr/lib64", f"-L{root}/lib64", f"-L{gcc}", "-static-libgcc",
                         loader)
        for _ in range(2):
            result = run_profiled(name, app)
            assert (result.stdout, result.stderr) == ("2.17", "")
        calls, profile = 4 if "%m" in name else 2, clang.read()
        assert (profile["work"], profile.values()) == (calls, {"work": calls})
        said = run_profiled("/dev/null/p.profraw", app).stderr
        assert "Not a directory" in said
