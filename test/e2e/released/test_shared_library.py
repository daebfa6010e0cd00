"""Programs that were linked against release 1.0's libprofile.so.1, on today's."""

import os
import stat
from hashlib import md5
from pathlib import Path

import pytest
from kit.commands import run, run_profiled
from kit.compilers import PGO, Clang, symbols
from kit.config import LIBRARIES
from kit.gcov import build_gcov, gcov_calls
from kit.outputs import PLAIN, POOL, each_name
from kit.programs import WORK, build, build_main, many_functions, many_sites
from kit.puppet import build_puppet, successes
from kit.rawfile import RawFile
from kit.released import released_libraries, released_runtime

SONAME = "libprofile.so.1"


@pytest.fixture
def upgraded():
    return released_runtime("upgraded")


def exports(directory):
    return symbols(directory / SONAME, "--defined-only", "--dynamic")


def test_every_export_is_still_there():
    released = exports(released_libraries())
    assert len(released) == 42 and released - exports(LIBRARIES) == set()


@pytest.mark.parametrize("kind", ["shared", "upgraded"])
def test_the_intended_library_is_loaded(kind):
    directory = LIBRARIES if kind == "upgraded" else released_libraries()
    loaded = run("ldd", build_puppet(runtime=released_runtime(kind)).path).stdout
    assert f"{SONAME} => {directory / SONAME} " in loaded


@each_name
@pytest.mark.parametrize("steps, count", [
    ("a=5 write a=2", 7),
    ("a=5 dump reset a=2", 7),
    ("a=9 reset a=2 write set-dumped", 2),
    ("a=9 reset-all a=2 write-all _exit", 2),
    ("a=5 buffer=copy merge=copy", 10),
    ("a=5 write fork{ a=2 } wait", 7),
    ("a=5 live-on a=2 live-off a=1", 8),
])
def test_counts_and_values(upgraded, clang, name, steps, count):
    for _ in range(2):
        assert build_puppet(PGO, upgraded)(name, steps).stdout == successes(steps)
    profile, total = clang.read(), count * (1 if name == PLAIN else 2)
    assert (profile["via"], profile.values()["target_a"]) == (total, total)


def test_names_directories_and_file_objects(upgraded, clang):
    steps = ("work=1 show-mode mode=700 show-mode name=a/b/p%c show-name show-prefix show-live "
             "write reset live-off name=c show-live work=2 open=mine object=1 write no-object "
             "reset work=4")
    said = build_puppet(runtime=upgraded)(POOL, steps).stdout.split()
    assert said == [str(0o755), str(0o700), "a/b/p", "a/b/", "1", "0", "0", "0", "0"]
    assert [clang.read(file)["work"] for file in ("a/b/p", "mine", "c")] == [1, 2, 4]
    assert stat.S_IMODE(os.stat("a/b").st_mode) == 0o700


OTHER_CALLS = r"""
#include <assert.h>
#define P(name) __llvm_profile_##name
#define BOUNDS(name) P(begin_##name)(), P(end_##name)()
#define SECTIONS BOUNDS(data), BOUNDS(counters), BOUNDS(bitmap), BOUNDS(names)
uint64_t P(get_size_for_buffer_internal)();
int P(write_buffer_internal)();
int __llvm_profile_runtime;
char from[9], to[9], buffer[1 << 20];
void target(void) {}
void via(void (*function)(void)) { function(); }
void copy(long size) { memcpy(to, from, size); }
static int to_file(void *file, const void *data, size_t size) {
    return fwrite(data, 1, size, file) != size;
}
int main(void) {
    lprofSetMaxValsPerSite(8);
    P(set_page_size)(4096);
    P(initialize)();
    assert(libprofile_is_instrumented() && P(get_magic)() == 0xff6c70726f667281);
    assert((uint32_t)P(get_version)() == 10 && P(counter_entry_size)() == 8);
    assert(P(get_num_data)(BOUNDS(data)) == 5 && P(get_data_size)(BOUNDS(data)) == 5 * 64);
    assert(P(get_num_counters)(BOUNDS(counters)) * 8 == P(get_counters_size)(BOUNDS(counters)));
    TIMES(5) via(target);
    TIMES(3) copy(4);
    const char *record = P(begin_data)();
    while (__llvm_get_function_addr(record) != via) record = P(iterate_data)(record);
    P(instrument_target_value)((uintptr_t)target, (void *)record, 0, 100);

    size_t size = P(get_size_for_buffer_internal)(SECTIONS, BOUNDS(vtables), BOUNDS(vtabnames));
    assert(!P(write_buffer_internal)(buffer, SECTIONS));
    assert(!to_file(fopen("internal", "wb"), buffer, size));
    assert(!libprofile_write_buffer(buffer, sizeof buffer, &size));
    assert(!to_file(fopen("buffer", "wb"), buffer, size));
    assert(!libprofile_check_buffer(buffer, size) && !P(check_compatibility)(buffer, size));
    assert(libprofile_check_buffer(buffer, 200) == LIBPROFILE_TRUNCATED);
    assert(!libprofile_stream(0, to_file, fopen("stream", "wb")));
    assert(!libprofile_set_raw_version(8));
    P(recursive_mkdir)((char[]){"made/for/file"});
    puts(libprofile_status_text(LIBPROFILE_TRUNCATED));
}
"""


def test_the_other_calls(upgraded, clang):
    app = build(clang, OTHER_CALLS, *PGO, "-Wl,-z,now", "-Wl,--build-id=none", runtime=upgraded)
    result = run_profiled(PLAIN, app)
    assert (result.stdout, result.stderr) == ("the profile is cut short\n", "")
    assert Path("made/for").is_dir() and RawFile.load(PLAIN).version == 8
    for profile in *map(clang.read, ["internal", "buffer", "stream"]), Clang(16).read():
        assert (profile["via"], profile.values()) == (5, {"target": 105, "4": 3})


def test_value_nodes_beyond_the_compilers(upgraded, clang):
    flags = [*PGO, "-mllvm", "-vp-static-alloc=false"]
    app = build_main(clang, "TIMES(8) all_sites(pads[i_ % 4]);", *flags,
                     before=many_functions(4) + many_sites(1000), runtime=upgraded)
    assert run_profiled(POOL, app).stderr == ""
    assert clang.read().values() == {f"pad{number}": 2000 for number in range(4)}


def test_timestamps(upgraded, clang):
    build_puppet([*PGO, "-mllvm", "-pgo-temporal-instrumentation"], upgraded)(PLAIN, "other work")
    assert "\nmain,other,work,\n" in clang.read().text


def test_order_file(upgraded):
    app = build_main(Clang(14), "return __llvm_orderfile_dump();", "-O1",
                     "-forder-file-instrumentation", runtime=upgraded)
    run_profiled("p", app)
    assert Path("p.order").read_bytes()[:16] == md5(b"main").digest()[:8] + bytes(8)


def test_gcov(upgraded, clang):
    app = build_gcov(clang, WORK + """void llvm_delete_reset_function_list(void);
        int main(int argc, char **argv) {
            TIMES(100) work();
            __gcov_reset();
            work();
            __gcov_dump();
            TIMES(2) work();
            if (!fork()) { TIMES(4) work(); execl("/bin/true", "true", (char *)0); }
            wait(NULL);
            llvm_delete_reset_function_list();
            __gcov_reset();
            TIMES(8) work();
        }""", runtime=upgraded)
    for runs in (1, 2):
        assert run(app).stderr == ""
        assert gcov_calls(clang)["work"] == 15 * runs
