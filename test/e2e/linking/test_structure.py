"""What the archive's objects need from each other, and from libc."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from kit.commands import run, run_profiled
from kit.compilers import PGO
from kit.config import ARCHIVE, BUILD, FULL, ROOT, TOOLS
from kit.outputs import each_name
from kit.programs import source

# A layer may use those of its own rank and below.
RANKS = {"format": 0, "core": 1, "os": 1, "guest": 2, "file": 3, "store": 4, "output": 5}
OWN_MEMCPY = "core/own_memory.c"  # stands in for libc, and so is below all
GCOV_MAY_USE = {"format", "core", "os", "guest", "file", "gcov"}

# Each of these is one more that a program can replace, or that an old libc can lack.
FROM_OUTSIDE = {
    "_GLOBAL_OFFSET_TABLE_", "__dso_handle", "__ehdr_start",  # the linker's
    "__cxa_atexit", "__errno_location", "__getauxval", "__register_atfork", "dl_iterate_phdr",
    "environ",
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
    """For each object of the runtime, as "layer/name", the objects that it refers to."""
    root = BUILD / "CMakeFiles/libprofile_static.dir/src"
    # A build directory keeps the objects of sources that are gone.
    objects = {str(path): f"{path.parent.name}/{path.stem}" for path in root.glob("*/*.o")
               if (ROOT / "src" / path.parent.name / path.stem).exists()}
    homes = {symbol: objects[path] for path, defined in symbols("--defined-only", *objects).items()
             for symbol in defined}
    graph = {objects[path]: {homes[symbol] for symbol in needed & homes.keys()}
             for path, needed in symbols("--undefined-only", *objects).items()}
    assert {name.split("/")[0] for name in graph if graph[name]} == {*RANKS, "gcov"}
    return graph


def test_no_objects_form_a_cycle(uses):
    assert sorted(TopologicalSorter(uses).static_order()) == sorted(uses)


def test_no_layer_uses_a_later_one(uses):
    def allowed(user, used):
        if "gcov" in (user, used):
            return user == "gcov" and used in GCOV_MAY_USE
        return RANKS[used] <= RANKS[user]

    assert [(user, used) for user in uses for used in uses[user] - {OWN_MEMCPY}
            if not allowed(user.split("/")[0], used.split("/")[0])] == []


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
