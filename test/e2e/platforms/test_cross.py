"""Linux on other processors, and musl. The host's llvm-profdata checks every count."""

import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from kit.cmake import installed, pkg_config
from kit.commands import need, run, run_profiled
from kit.compilers import COVERAGE, DEBIAN_CLANGS, PGO, Clang
from kit.gcov import gcov_calls
from kit.outputs import LIVE, PLAIN, POOL, profiles
from kit.ports import INNER_CALLS
from kit.programs import source

pytestmark = pytest.mark.slow

FUNCTIONS = """
void often(void) {}
void seldom(void) {}
void (*volatile call)(void);
char from[64], to[64];
volatile size_t size = 5;
void work(void) {
    TIMES(10) { call = i_ < 7 ? often : seldom; call(); }
    TIMES(4) memcpy(to, from, size);
}
"""
VALUES = {"often": 7, "seldom": 3, "5": 4}


@dataclass
class Target:
    name: str
    prefix: Path
    flags: list
    runner: list

    def link(self, text, *flags, clang=Clang(22), package="libprofile", objects=()):
        source("main.c", text)
        run(clang.tool("clang"), *self.flags, *flags, "-c", "main.c", f"-I{self.prefix}/include")
        runtime = pkg_config(self.prefix, package)
        if self.name.startswith("musl"):
            runtime.remove("-noprofilelib")
            run("musl-gcc", *["-static"] * (self.name == "musl-static"), *objects, "main.o",
                *runtime, "-o", "main", f"-Wl,-rpath,{self.prefix}/lib")
        else:
            run(clang.tool("clang"), *self.flags, *objects, "main.o", *runtime, "-o", "main",
                f"-Wl,-rpath,{self.prefix}/lib")

    def run(self, name, *arguments, **options):
        result = run_profiled(name, *self.runner, "./main", *arguments, **options)
        # qemu reports a signal that ends its program.
        assert "LLVM Profile" not in result.stderr


def make_target(name):
    if name.startswith("musl"):
        prefix = installed(CMAKE_C_COMPILER=need("musl-gcc"))
        return Target(name, prefix, ["-fPIE", "-nostdlibinc", "-isystem/usr/include/x86_64-linux-musl"],
                      [])
    processor, _, page_size = name.partition("-")
    triple = f"{processor}-linux-gnu"
    prefix = installed(CMAKE_SYSTEM_NAME="Linux", CMAKE_SYSTEM_PROCESSOR=processor,
                       CMAKE_C_COMPILER=Clang(22).tool("clang"), CMAKE_C_COMPILER_TARGET=triple)
    runner = [] if processor == "i686" else [need(f"qemu-{processor}"), "-L", f"/usr/{triple}"]
    if page_size:
        runner += ["-p", page_size]
    return Target(name, prefix, [f"--target={triple}"], runner)


@pytest.fixture(params=["i686", "aarch64", "s390x", "musl", "musl-static"])
def target(request):
    return make_target(request.param)


@pytest.mark.parametrize("version", DEBIAN_CLANGS)
@pytest.mark.parametrize("flags", [COVERAGE, PGO], ids=["coverage", "pgo"])
def test_files_and_pools(target, version, flags):
    target.link(FUNCTIONS + "int main(void) { work(); }", *flags, clang=Clang(version))
    # Older readers cannot name the call targets in a profile of the other byte order.
    converts = target.name == "s390x" and flags is PGO and version < 19
    clang = Clang(22 if converts else version)
    for name, runs in ("plain.profraw", 1), ("out/%m.profraw", 3):
        for _ in range(3):
            target.run(name, options="raw_version=10" if converts else None)
        (file,) = profiles() or [name]
        profile = clang.read(file)
        assert (profile["often"], profile["seldom"]) == (7 * runs, 3 * runs)
        if flags is PGO:
            assert profile.values() == {value: count * runs for value, count in VALUES.items()}


@pytest.mark.parametrize("flags", [COVERAGE, PGO], ids=["coverage", "pgo"])
def test_mixed_versions_and_shared_counters(clang, target, flags):
    weak = "__attribute__((weak)) void shared(void) {}\n"
    texts = {13: weak, 14: FUNCTIONS + weak, 22: weak + "void work(void);"
             "int main(void) { work(); shared(); }"}
    for version, text in texts.items():
        Clang(version).compile(f"{version}.o", source("part.c", text), *target.flags, *flags, "-fPIC")
    target.link("", *flags, objects=["14.o", "22.o", "13.o"])
    for _ in range(2):
        target.run("out/%m.profraw")
    profile = clang.read()
    assert (profile["often"], profile["shared"], profile["main"]) == (14, 2, 2)
    assert profile.values() == {value: 2 * count for value, count in VALUES.items() if flags is PGO}


def test_buffers(clang, target):
    target.link(FUNCTIONS + """
        int main(void) {
            work();
            const uint64_t size = __llvm_profile_get_size_for_buffer();
            char *const unaligned = (char *)malloc(size + 1) + 1;
            if (__llvm_profile_write_buffer(unaligned)) return 1;
            if (!__llvm_profile_merge_from_buffer(unaligned, 200)) return 2;
            if (__llvm_profile_merge_from_buffer(unaligned, size)) return 3;
            return write(creat("buffer.profraw", 0644), unaligned, size) != size;
        }
    """, *PGO)
    target.run("out/a.profraw")
    assert clang.read("buffer.profraw").values() == VALUES
    assert clang.read().values() == {value: 2 * count for value, count in VALUES.items()}
    assert clang.read()["often"] == 14


def test_stocks_inner_calls_with_their_fixed_parameters(clang, target):
    target.link(INNER_CALLS + "int main(void) { return inner_calls(); }", *COVERAGE)
    target.run(PLAIN)
    assert clang.read()["inner_calls"] == 1


@pytest.mark.parametrize("raw_version, reader", [(7, 13), (8, 16)])
def test_conversion(target, raw_version, reader):
    target.link(FUNCTIONS + "int main(void) { work(); }", *PGO)
    target.run("out/a.profraw", options=f"raw_version={raw_version}")
    profile = Clang(reader).read()
    assert (profile["often"], profile["seldom"], profile.values()["5"]) == (7, 3, 4)
    assert sum(profile.values().values()) == sum(VALUES.values())


@pytest.mark.parametrize("name", ["i686", "aarch64", "aarch64-65536", "s390x", "musl",
                                  "musl-static"])
@pytest.mark.parametrize("flags", [[], ["-mllvm", "-runtime-counter-relocation"]],
                         ids=["mapped", "relocated"])
def test_live_mode_survives_a_kill(clang, name, flags):
    target = make_target(name)
    target.link(FUNCTIONS + "int main(void) { work(); kill(getpid(), SIGKILL); }",
                *COVERAGE, *flags)
    for _ in range(2):
        target.run("out/%m%c.profraw", status=-signal.SIGKILL)
    assert (clang.read()["often"], clang.read()["seldom"]) == (14, 6)


@pytest.mark.parametrize("name", ["i686", "aarch64", "s390x", "musl"])
def test_shared_runtime(clang, name):
    target = make_target(name)
    target.link(FUNCTIONS + "int main(void) { work(); }", *PGO, package="libprofile-shared")
    target.run("out/a.profraw")
    assert clang.read().values() == VALUES


each_package = pytest.mark.parametrize("package", ["libprofile", "libprofile-shared"])


def link_musl_with_libraries(flags, package, ending=""):
    """The program calls `linked` twice, and `loaded` once in each of three loads."""
    target = make_target("musl")
    for name in "linked", "loaded":
        target.link(f"void {name}(void) {{}}", *flags, "-fPIC", package=package,
                    objects=["-shared"])
        Path("main").rename(f"{name}.so")
    target.link("""void linked(void);
        int main(void) {
            TIMES(2) linked();
            TIMES(3) {
                void *library = dlopen("./loaded.so", RTLD_NOW);
                ((void (*)(void))dlsym(library, "loaded"))();
                dlclose(library);
            }""" + ending + "}", *flags, package=package, objects=["./linked.so"])
    return target


@each_package
@pytest.mark.parametrize("name, runs", [(PLAIN, 1), (POOL, 2), (LIVE, 2)])
def test_libraries_on_musl(clang, package, name, runs):
    killed = name == LIVE
    target = link_musl_with_libraries(COVERAGE, package, "raise(SIGKILL);" * killed)
    for _ in range(2):
        target.run(name, status=-signal.SIGKILL * killed)
    profile = clang.read()
    assert [profile[each] for each in ("main", "linked", "loaded")] == [runs, 2 * runs, 3 * runs]


@each_package
def test_gcov_on_musl(clang, package):
    target = make_target("musl")
    target.link(FUNCTIONS + "int main(void) { work(); }", "--coverage", package=package)
    for _ in range(2):
        target.run(PLAIN)
    assert (gcov_calls(clang)["often"], gcov_calls(clang)["seldom"]) == (14, 6)


@pytest.mark.parametrize("version", [13, 14, 16])
def test_i386_keeps_the_last_function(version):
    """With these compilers the last record lacks its 4 bytes of tail padding."""
    clang, target = Clang(version), make_target("i686")
    target.link("""
        void first(void) {}
        void last(void);
        int main(void) {
            first();
            TIMES(5) last();
            const char *const begin = __llvm_profile_begin_data();
            const char *const end = __llvm_profile_end_data();
            if (end - begin != 3 * 40 - 4) return 1;
            if (__llvm_profile_get_num_data(begin, end) != 3) return 2;
            if (__llvm_profile_get_data_size(begin, end) != (__clang_major__ < 14 ? 3 : 120))
                return 3;
            static char buffer[4096];
            const uint64_t size = __llvm_profile_get_size_for_buffer();
            return __llvm_profile_write_buffer(buffer) ||
                   __llvm_profile_check_compatibility(buffer, size) ||
                   __llvm_profile_merge_from_buffer(buffer, size);
        }
        void last(void) {}
    """, *COVERAGE, clang=clang)
    for _ in range(2):
        target.run("out/%m.profraw")
    assert (clang.read()["first"], clang.read()["last"]) == (4, 20)
