"""The link lines, the kinds of executable, and shared objects."""

import os
import shutil

import pytest
from kit.commands import run, run_profiled
from kit.compilers import CLANGS, COVERAGE, LINKERS, OURS, PGO, Clang, each_mode, each_runtime
from kit.config import ARCHIVE, LIBRARIES
from kit.outputs import PLAIN, POOL, file_names, profiles
from kit.programs import source
from kit.puppet import build_plugin, build_puppet

MAIN = """
__attribute__((noinline)) void target(void) { __asm__ volatile(""); }
void (*volatile pointer)(void) = target;
void unused(void) {}
int main(void) { for (int i = 0; i < 5; i++) pointer(); }
"""
VARIANTS = {
    "pie": ["-fPIE", "-pie"],
    "non-pie": ["-fno-pie", "-no-pie"],
    "gc": ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"],
    "lto": ["-O2", "-flto", "-Wl,--gc-sections"],
    "thin-lto": ["-O2", "-flto=thin"],
    "static": ["-static", "-Wl,--gc-sections"],
    "static-pie": ["-fPIE", "-static-pie"],
}
# gold cannot make a static PIE.
LINKS = [(linker, variant, runtime)
         for linker in LINKERS for variant in VARIANTS for runtime in OURS
         if not (variant.startswith("static") and runtime == "shared")
         and (linker, variant) != ("gold", "static-pie")]


def check(clang, program, mode, options=""):
    """The note proves that the profile is ours and not stock's."""
    for _ in range(2):
        assert "Wrote raw" in run_profiled(POOL, program, options=f"verbose=1:{options}").stderr
    profile = clang.read()
    assert (profile["target"], profile.values()) == (10, {"target": 10} if mode == PGO else {})


@each_mode
@pytest.mark.parametrize("linker, variant, runtime", LINKS)
def test_executables(clang, linker, variant, runtime, mode):
    check(clang, clang.link("app", *mode, *VARIANTS[variant], f"-fuse-ld={linker}",
                            source("main.c", MAIN, prelude=False), runtime=runtime), mode)


@pytest.mark.parametrize("version", CLANGS)
def test_in_stocks_place_under_a_resource_directory(version):
    clang = Clang(version)
    os.makedirs("resources/lib/linux")
    shutil.copy(ARCHIVE, "resources/lib/linux/libclang_rt.profile-x86_64.a")
    code = clang.compile("main.o", *COVERAGE, source("main.c", MAIN, prelude=False))
    program = clang.link("app", *COVERAGE, code, "-resource-dir", "resources", runtime="stock")
    check(clang, program, COVERAGE, "raw_version=10" if version == 23 else "")


@pytest.mark.parametrize("linker", LINKERS)
def test_the_shared_library_under_as_needed(clang, linker):
    program = clang.link("app", *COVERAGE, f"-fuse-ld={linker}", "-Wl,--as-needed",
                         source("main.c", MAIN, prelude=False), runtime="shared")
    assert "[libprofile.so.2]" in run(clang.tool("llvm-readelf"), "-d", program).stdout
    check(clang, program, COVERAGE)


@pytest.mark.parametrize("own, theirs", [(a, b) for a in OURS for b in OURS])
@pytest.mark.parametrize("linker", LINKERS)
def test_linked_opened_and_closed_objects(clang, linker, own, theirs):
    flags = [*COVERAGE, f"-fuse-ld={linker}"]
    program = build_puppet(flags, own, library=theirs)
    load = f"load={build_plugin(flags, theirs)}"
    for name, files in ((PLAIN, 1), (POOL, 3)):
        for steps in (f"{load} plug=2", f"{load} plug=2 unload", f"{load} plug unload {load} plug"):
            shutil.rmtree("out", ignore_errors=True)
            program(name, f"work=5 lib=3 {steps}")
            profile = clang.read()
            assert [profile[f] for f in ("work", "lib_work", "plugin_work")] == [5, 3, 2]
            assert len(profiles()) == files


@each_runtime
def test_a_plugin_is_written_when_a_plain_host_closes_it(clang, runtime):
    host = clang.link("host", source("host.c", """
        int main(int argc, char **argv) {
            TIMES(3) {
                void *plugin = dlopen(argv[1], RTLD_NOW);
                ((void (*)(void))dlsym(plugin, "plugin_work"))();
                dlclose(plugin);
            }
            _exit(0);
        }"""), runtime="stock")
    run_profiled(POOL, host, build_plugin(runtime=runtime))
    assert clang.read()["plugin_work"] == 3


@each_runtime
def test_a_module_exports_none_of_the_api(clang, runtime):
    symbols = run(clang.tool("llvm-nm"), "-D", "--defined-only", "-j",
                  build_plugin(runtime=runtime)).stdout.split()
    assert "plugin_work" in symbols
    assert [s for s in symbols if s.startswith(("__llvm_profile", "libprofile", "prf_"))] == []


def test_the_archive_is_a_true_archive():
    assert ARCHIVE.read_bytes().startswith(b"!<arch>\n")
    assert (LIBRARIES / "libprofile.so.2").read_bytes().startswith(b"\x7fELF")


@each_runtime
@pytest.mark.parametrize("linker", LINKERS)
def test_a_program_that_defines_the_runtime_symbol(clang, linker, runtime):
    program = clang.link("app", *COVERAGE, f"-fuse-ld={linker}", source("main.c", """
        int __llvm_profile_runtime;
        void work(void) {}
        int main(int argc, char **argv) {
            TIMES(2) work();
            if (strchr(argv[1], 'i')) __llvm_profile_initialize_file();
            if (strchr(argv[1], 'r')) __llvm_profile_register_write_file_atexit();
            if (strchr(argv[1], 'w')) __llvm_profile_write_file();
            TIMES(3) work();
        }"""), runtime=runtime)
    assert (run_profiled(PLAIN, program, "-").stderr, file_names()) == ("", [])
    for name, calls, count in ((PLAIN, "iw", 2), (PLAIN, "ir", 5), ("out/p%c.profraw", "i", 5)):
        assert run_profiled(name, program, calls).stderr == ""
        assert clang.read()["work"] == count
