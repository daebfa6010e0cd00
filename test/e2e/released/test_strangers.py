"""Two releases in one process do not meet, and each saves the counts of its own modules."""

import re
import shutil

import pytest
from kit.cache import cached
from kit.cmake import build_project, configure
from kit.commands import KILLED, run
from kit.compilers import OURS, PGO, shared_runtime, static_runtime, symbols
from kit.config import LIBRARIES, ROOT
from kit.gcov import build_gcov, gcov_calls, link_gcov
from kit.outputs import LIVE, each_name
from kit.programs import WORK, source
from kit.puppet import build_plugin, build_puppet

pytestmark = pytest.mark.slow


def next_release():
    """The libraries of today's sources with another ABI number and another shared layout."""
    def change(path, pattern, replacement):
        text, count = re.subn(pattern, replacement, path.read_text())
        assert count == 1
        path.write_text(text)

    def make(place):
        for name in "src", "include", "cmake":
            shutil.copytree(ROOT / name, place / name)
        shutil.copy(ROOT / "CMakeLists.txt", place)
        change(place / "src/support/abi.h", r"define PRF_ABI \d+", "define PRF_ABI 99")
        change(place / "src/process/process.h", r"\nstruct prf_process \{", r"\g<0> char new[64];")
        change(place / "src/output/client.h", r"\nstruct prf_module_info \{", r"\g<0> char new[64];")
        configure(place, place / "build", LIBPROFILE_COMMAND="OFF", LIBPROFILE_INSTALL="OFF")
        build_project(place / "build")

    return cached("next release", make) / "build" / "lib"


@pytest.fixture(params=OURS)
def runtimes(request):
    later = next_release()
    return request.param, (static_runtime(later) if request.param == "static"
                           else shared_runtime(later, later))


@each_name
def test_each_count_arrives_once(clang, runtimes, name):
    app, plugin = build_puppet(PGO, runtimes[0]), build_plugin(PGO, runtimes[1])
    app(name, f"work load={plugin} plug=2 write call=plugin_write plug unload load={plugin} plug work")
    assert (clang.read()["work"], clang.read()["plugin_work"]) == (2, 4)


def test_live_counts_survive_a_fork_and_a_kill(clang, runtimes):
    app, plugin = build_puppet(PGO, runtimes[0]), build_plugin(PGO, runtimes[1])
    app(LIVE, f"load={plugin} work plug fork{{ work=2 plug=4 kill }} wait kill", status=KILLED)
    assert (clang.read()["work"], clang.read()["plugin_work"]) == (3, 5)


def test_gcov_dump_reaches_both(clang, runtimes):
    library = build_gcov(clang, "void other(void) {}", "-shared", runtime=runtimes[1], name="lib")
    text = WORK + "void other(void); int main(void) { work(); other(); __gcov_dump(); _exit(0); }"
    code = clang.compile("main.o", source("main.c", text), "--coverage")
    run(link_gcov(clang, "main", code, library, runtime=runtimes[0]))
    assert (gcov_calls(clang)["work"], gcov_calls(clang, "lib.gcda")["other"]) == (1, 1)


def test_the_shared_libraries_have_no_symbol_in_common():
    first, second = (symbols(directory / name, "--defined-only", "--dynamic") for directory, name
                     in [(LIBRARIES, "libprofile.so.2"), (next_release(), "libprofile.so.99")])
    assert first and first.isdisjoint(second)
