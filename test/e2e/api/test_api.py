"""The libprofile_* calls. Those for all modules are tested with the scope option."""

import struct
from pathlib import Path

import pytest
from kit.commands import run
from kit.compilers import COVERAGE, PGO, Clang, each_runtime
from kit.config import FULL
from kit.programs import source

COMMON = """
#include <assert.h>
void target(void) {}
void via(void (*function)(void)) { function(); }
static int to_file(void *file, const void *data, size_t size) {
    return fwrite(data, 1, size, file) != size;
}
"""
READERS = {7: 13, 8: 16, 10: 22, **({5: 12, 9: 18} if FULL else {})}


def execute(clang, text, flags=PGO, runtime="static"):
    return run(clang.link("app", *flags, source("main.c", COMMON + text), runtime=runtime))


@each_runtime
def test_stream_in_each_version(clang, runtime):
    execute(clang, """
        int main(void) {
            TIMES(5) via(target);
            for (int version = 0; version < 14; version++) {
                char name[8];
                sprintf(name, "v%d", version);
                int known = version == 0 || (version >= 5 && version <= 11);
                assert(libprofile_stream(version, to_file, fopen(name, "wb")) ==
                       (known ? LIBPROFILE_OK : LIBPROFILE_UNKNOWN_VERSION));
            }
        }""", runtime=runtime)
    for version in (0, *range(5, 12)):
        assert struct.unpack_from("<I", Path(f"v{version}").read_bytes(), 8) == (version or 10,)
    for version, reader in READERS.items():
        profile = Clang(reader).read(f"v{version}")
        assert (profile["via"], profile.values()["target"]) == (5, 5)
    assert Path("v12").read_bytes() == b""


def test_a_sink_that_fails_is_not_called_again(clang):
    execute(clang, """
        static int fail_at(void *left, const void *data, size_t n) { return --*(int *)left <= 0; }
        int main(void) {
            via(target);
            for (int calls = 1;; calls++) {
                int left = calls;
                enum libprofile_status status = libprofile_stream(0, fail_at, &left);
                if (left > 0) return status != LIBPROFILE_OK || calls < 3;
                assert(status == LIBPROFILE_SINK_FAILED && left == 0);
            }
        }""")


def test_a_version_that_cannot_hold_the_counters(clang):
    execute(clang, """
        int main(void) {
            assert(libprofile_stream(7, to_file, stdout) == LIBPROFILE_CANNOT_CONVERT);
        }""", flags=[*PGO, "-mllvm", "-pgo-function-entry-coverage"])


@each_runtime
def test_write_buffer_respects_its_capacity(clang, runtime):
    execute(clang, """
        static char buffer[8192], blank[8192];
        int main(void) {
            size_t needed, size;
            TIMES(5) via(target);
            assert(libprofile_write_buffer(NULL, 0, &needed) == LIBPROFILE_NO_ROOM);
            assert(libprofile_write_buffer(buffer, needed - 1, &size) == LIBPROFILE_NO_ROOM);
            assert(size == needed && !memcmp(buffer, blank, sizeof buffer));
            memset(buffer, 'x', sizeof buffer);
            assert(libprofile_write_buffer(buffer, needed, &size) == LIBPROFILE_OK);
            assert(size == needed && buffer[size] == 'x');
            return to_file(fopen("copy", "wb"), buffer, size);
        }""", runtime=runtime)
    assert clang.read("copy").values()["target"] == 5


def test_set_raw_version(clang):
    execute(clang, """
        int main(void) {
            static uint32_t buffer[4096];
            via(target);
            assert(libprofile_set_raw_version(6) == LIBPROFILE_OK);
            assert(libprofile_set_raw_version(12) == LIBPROFILE_UNKNOWN_VERSION);
            assert(!libprofile_write_buffer(buffer, sizeof buffer, NULL) && buffer[2] == 6);
            assert(libprofile_set_raw_version(0) == LIBPROFILE_OK);
            assert(!libprofile_write_buffer(buffer, sizeof buffer, NULL) && buffer[2] == 10);
            return libprofile_set_raw_version(8);
        }""")
    assert Clang(16).read(*Path().glob("*.profraw"))["via"] == 1


def test_why_a_buffer_is_refused(clang):
    checker = source("check.c", COMMON + """
        #define CASE(name) if (status == LIBPROFILE_##name) printf(#name);
        int main(int argc, char **argv) {
            static char buffer[65536];
            via(target);
            if (argc == 1) return libprofile_stream(0, to_file, stdout);
            enum libprofile_status status =
                libprofile_check_buffer(buffer, read(0, buffer, sizeof buffer));
            CASE(OK) CASE(NOT_A_PROFILE) CASE(TRUNCATED) CASE(UNKNOWN_VERSION) CASE(OTHER_MODE)
            CASE(OTHER_MODULE) CASE(DAMAGED)
        }""")
    program = clang.link("app", *PGO, checker)
    own = run(program, text=False).stdout
    extra = source("extra.c", "void extra(void) {}")
    value_block = own.rindex(struct.pack("<IIII", 40, 1, 0, 1))
    buffers = {
        "OK": own,
        "NOT_A_PROFILE": b"x" * len(own),
        "TRUNCATED": own[:200],
        "UNKNOWN_VERSION": own[:8] + b"\x63" + own[9:],
        "OTHER_MODE": run(clang.link("mode", *COVERAGE, checker), text=False).stdout,
        "OTHER_MODULE": run(clang.link("module", *PGO, checker, extra), text=False).stdout,
        "DAMAGED": own[:value_block + 8] + b"\x63" + own[value_block + 9:],
    }
    for status, buffer in buffers.items():
        assert run(program, "check", input=buffer, text=False).stdout.decode() == status


def test_every_status_has_its_own_text(clang):
    lines = execute(clang, """
        int main(void) { TIMES(LIBPROFILE_SINK_FAILED + 2) puts(libprofile_status_text(i_)); }
        """).stdout.splitlines()
    assert len(set(lines)) == 13 and all(lines)


@each_runtime
@pytest.mark.parametrize("own, theirs", [(COVERAGE, []), ([], PGO)], ids=["program", "library"])
def test_is_instrumented_speaks_for_its_own_module(clang, runtime, own, theirs):
    code = source("lib.c", "int ask(void) { return libprofile_is_instrumented(); }")
    library = clang.link("lib.so", *theirs, "-shared", "-fPIC", code, runtime=runtime)
    result = execute(clang, """
        int ask(void);
        int main(void) { printf("%d %d", libprofile_is_instrumented(), ask()); }
        """, flags=[*own, "-Wl,--no-as-needed", library], runtime=runtime)
    assert result.stdout == f"{int(bool(own))} {int(bool(theirs))}"


def test_the_headers_serve_cxx(clang):
    main = source("main.cpp", """
        extern "C" const char *libprofile_default_options() { return "verbose=1"; }
        int main() { return !libprofile_is_instrumented() || __llvm_profile_write_file(); }""")
    assert "Wrote raw version" in run(clang.link("app", *COVERAGE, main, cxx=True)).stderr
