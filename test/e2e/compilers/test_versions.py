"""Recognising a module's raw version, and writing any other."""

import re
import struct
from pathlib import Path

import pytest
from kit.commands import run, run_profiled
from kit.compilers import CLANGS, COVERAGE, LINKERS, PGO, Clang
from kit.config import FULL
from kit.outputs import profiles
from kit.programs import source
from kit.rawfile import RawFile, native_version
from kit.sample import (
    JOBS, LIBRARY, MAIN, ONE_RUN, THREE_RUNS, calls, collect, compile_sample, expected_calls, link,
    read,
)
from kit.tool import libprofile

READERS = {7: 13, 8: 14, 10: 22} | ({5: 12, 9: 18} if FULL else {})
HINT = ["-include", "libprofile/hint.h"]
MISMATCH = "LLVM Profile Error: Runtime and instrumentation version mismatch"


def written_version(program, options=None):
    return RawFile.load(*collect(program, ONE_RUN, options=options)).version


def strip(program):
    run(Clang(22).tool("llvm-strip"), "--remove-section=.comment", program)
    return program


@pytest.mark.parametrize("version", CLANGS)
def test_coverage_builds_are_recognised(version):
    clang = Clang(version)
    native = native_version(clang)
    objects = compile_sample(clang, COVERAGE)
    for runtime in "static", "shared":
        program = link(clang, runtime, *objects)
        assert written_version(program) == native
        run("strip", program)
        assert written_version(program) == native
        # With no .comment section, a tie goes to the commoner version.
        assert written_version(strip(program)) == {5: 7, 9: 10}.get(native, native)
        assert written_version(program, f"raw_version={native}") == native


@pytest.mark.parametrize("others", [1, 985, 1000, 1012, 1023, 70000])
def test_the_compiler_is_found_anywhere_in_a_long_comment(clang, others):
    program = strip(link(clang, "static", *compile_sample(clang, COVERAGE)))
    Path("comment").write_text("x" * (others - 1) + "\0clang version 18.1.3\0")
    run("objcopy", "--add-section", ".comment=comment", program)
    assert written_version(program) == 9


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("version, older", [(22, 18), (19, 18), *([(13, 12)] if FULL else [])])
def test_a_prebuilt_object_of_an_older_compiler_does_not_decide(version, older, linker):
    clang = Clang(version)
    text = "int vendor(void) { return 0; }"
    if not FULL:
        text += f'__asm__(".ident \\"clang version {older}.1.3\\"");'
    vendor = Clang(older if FULL else version).compile("vendor.o", source("vendor.c", text, False))
    objects = compile_sample(clang, COVERAGE)
    for inputs in [vendor, *objects], [*objects, vendor]:
        program = link(clang, "static", *inputs, f"-fuse-ld={linker}")
        assert calls(clang.read(*collect(program, ONE_RUN))) == expected_calls(ONE_RUN)
        assert re.search(rf"raw version: +{native_version(clang)},",
                         libprofile("check", program).stdout)


def test_the_newest_compiler_wins_from_the_far_end_of_a_long_comment(clang):
    program = strip(link(clang, "static", *compile_sample(clang, COVERAGE)))
    Path("comment").write_text("clang version 18.1.3\0" + "x" * 5000 + "\0clang version 22.1.0\0")
    run("objcopy", "--add-section", ".comment=comment", program)
    assert written_version(program) == 10


def test_the_compiler_is_found_among_more_sections_than_the_header_can_count(clang):
    Path("many.s").write_text("".join(f'.section .x{i},""\n.byte 1\n' for i in range(66_000))
                              + '.ident "clang version 18.1.3"\n')
    objects = compile_sample(clang, [*COVERAGE, "-fno-ident"])
    program = link(clang, "static", *objects, "many.s", "-fuse-ld=lld")
    assert written_version(program) == 9
    assert re.search(r"raw version: +9,", libprofile("check", program).stdout)


@pytest.mark.parametrize("version", CLANGS)
def test_the_hint_or_the_version_symbol_survives_stripping(version):
    clang = Clang(version)
    for flags in [*COVERAGE, *HINT], [*JOBS["pgo"]]:
        for runtime in "static", "shared":
            objects = compile_sample(clang, [*flags, "-fno-ident"])
            program = strip(link(clang, runtime, *objects, "-Wl,--gc-sections"))
            [file] = collect(program, ONE_RUN)
            assert RawFile.load(file).version == native_version(clang)
            assert calls(read(clang, [file])) == expected_calls(ONE_RUN)


@pytest.mark.parametrize("version", CLANGS)
def test_the_hint_serves_a_program_with_no_file_code(version):
    clang = Clang(version)
    text = "int __llvm_profile_runtime; int main(void) { return __llvm_profile_get_version(); }"
    native = native_version(clang)
    for hint, expected in (HINT, native), ([], {5: 7, 9: 10}.get(native, native)):
        run(clang.link("main", source("main.c", text), *COVERAGE, *hint), status=expected)


@pytest.mark.parametrize(
    "version, flags, evidence",
    [(22, PGO, "the compiler's version symbol"), (14, COVERAGE, "its records"),
     (22, COVERAGE, "its .comment section"), (22, COVERAGE + HINT, "the link-time hint")],
)
def test_verbose_gives_the_reason(version, flags, evidence):
    clang = Clang(version)
    program = link(clang, "static", *compile_sample(clang, flags))
    said = run_profiled("out/p.profraw", program, 1, options="verbose=1").stderr
    assert f"raw version {native_version(clang)} from {evidence}\n" in said


@pytest.mark.parametrize("number", [4, 12, 10000])
def test_an_unknown_version_gets_an_error(clang, number):
    word = source("word.c", f"unsigned long long __llvm_profile_raw_version = {number};", False)
    program = link(clang, "static", *compile_sample(clang, COVERAGE), word)
    [message] = run_profiled("out/%m.profraw", program, 1).stderr.splitlines()
    assert message.startswith(MISMATCH) and message.endswith(f"but get {number}")
    assert not profiles()


def test_modules_of_different_versions_share_a_process_and_a_file():
    old, new = Clang(14), Clang(22)
    library = old.link("library.so", source("library.c", LIBRARY), *COVERAGE, "-shared", "-fPIC")
    program = new.link("main", source("main.c", MAIN), library, *COVERAGE)
    assert {RawFile.load(file).version for file in collect(program, ONE_RUN)} == {8, 10}
    profile = new.read(*collect(program, ONE_RUN, "one.profraw", "raw_version=10"))
    assert calls(profile) == expected_calls(ONE_RUN) and profile["main"] == 1


def read_as(raw, file):
    """Each way to have llvm-profdata read a file of that version."""
    loaded = RawFile.load(file)
    assert loaded.version == raw
    for target in {6: [5, 7], 11: [10]}.get(raw, [raw]):
        if target in READERS:
            path = file if target == raw else loaded.save_as(target, "renumbered.profraw")
            yield Clang(READERS[target]).read(path)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("version", CLANGS)
def test_every_compiler_can_write_and_merge_every_version(version, job):
    clang = Clang(version)
    program = link(clang, "static", *compile_sample(clang, JOBS[job]), "-Wl,--build-id=sha1")
    native = read(clang, collect(program, THREE_RUNS))
    assert calls(native) == expected_calls(THREE_RUNS)
    for raw in sorted([*READERS, 6, 11]):
        [file] = collect(program, THREE_RUNS, options=f"raw_version={raw}")
        readings = [(profile.counters, profile.values()) for profile in read_as(raw, file)]
        assert readings and all(found == (native.counters, native.values()) for found in readings)


BUFFERED = LIBRARY + """
int main(int argc, char **argv) {
    if (argc > 1 && libprofile_set_raw_version(6)) return 1;
    TIMES(5) call(often);
    static char buffer[1 << 16];
    uint64_t size = __llvm_profile_get_size_for_buffer();
    if (__llvm_profile_write_buffer(buffer)) return 2;
    if (__llvm_profile_check_compatibility(buffer, size)) return 3;
    if (__llvm_profile_merge_from_buffer(buffer, size)) return 4;
    FILE *file = fopen("buffer.profraw", "wb");
    fwrite(buffer, 1, size, file);
    return fclose(file);
}
"""


@pytest.mark.parametrize("version", CLANGS)
def test_version_6_buffers_are_written_checked_and_merged(version):
    program = Clang(version).link("main", source("main.c", BUFFERED), *JOBS["pgo"])
    for arguments, options in (["by-call"], None), ([], "raw_version=6"):
        assert run_profiled("file.profraw", program, *arguments, options=options).stderr == ""
        for file, count in ("buffer.profraw", 5), ("file.profraw", 10):
            assert {(p["often"], p.values()["often"]) for p in read_as(6, file)} == {(count, count)}


def test_version_6_has_the_documented_header(clang):
    build_id = bytes(range(1, 21))
    objects = compile_sample(clang, COVERAGE)
    program = link(clang, "static", *objects, f"-Wl,--build-id=0x{build_id.hex()}")
    [file] = collect(program, ONE_RUN, options="raw_version=6")
    assert file.read_bytes()[72:120] == struct.pack("<3Q", 1, 32, 20) + build_id + bytes(4)


@pytest.mark.parametrize(
    "flags, raw, written, warning",
    [([*COVERAGE, "-fcoverage-mcdc"], 8, 8, "cannot hold MC/DC bitmap data"),
     ([*PGO, "-mllvm", "-pgo-instrument-loop-entries"], 8, 8, "loop entry"),
     ([*PGO, "-mllvm", "-pgo-function-entry-coverage"], 7, 10, "writing version 10")],
)
def test_a_version_says_what_it_cannot_hold(clang, flags, raw, written, warning):
    program = link(clang, "static", *compile_sample(clang, flags))
    result = run_profiled("out/p.profraw", program, 1, options=f"raw_version={raw}")
    [message] = result.stderr.splitlines()
    assert message.startswith("LLVM Profile Warning: ") and warning in message
    [profile] = read_as(written, "out/p.profraw")
    assert (profile["only_in_run_1"], profile["never"]) == (1, 0)


@pytest.mark.parametrize("version", [version for version in CLANGS if 13 <= version < 23])
def test_binary_ids_are_written_and_padded(version):
    clang = Clang(version)
    objects = compile_sample(clang, COVERAGE)
    for size in 0, 3, 8, 20:
        build_id = bytes(range(1, size + 1))
        option = "-Wl,--build-id=" + (f"0x{build_id.hex()}" if size else "none")
        [file] = collect(link(clang, "static", *objects, option), THREE_RUNS)
        expected = struct.pack("<Q", size) + build_id + bytes(-size % 8) if size else b""
        assert RawFile.load(file).ids == expected
        assert calls(clang.read(file)) == expected_calls(THREE_RUNS)
        # llvm-profdata 13 does not expect the padding when it lists ids.
        if size and (version > 13 or size % 8 == 0):
            shown = run(clang.tool("llvm-profdata"), "show", "--binary-ids", file).stdout
            assert build_id.hex() in shown.split()


@pytest.mark.parametrize("runtime", ["stock", "static", "shared"])
def test_the_set_up_that_stock_13_calls_malformed(runtime):
    clang = Clang(13)
    flags = [*COVERAGE, "--ld-path=" + Clang(22).tool("ld.lld"), "-Wl,--build-id=sha1"]
    library = clang.link("library.so", source("library.c", LIBRARY), *flags, "-shared", "-fPIC",
                         runtime=runtime)
    program = clang.link("main", source("main.c", MAIN), library, *flags, runtime=runtime)
    [file] = collect(program, ONE_RUN, "shared.profraw")
    if runtime == "stock":
        result = run(clang.tool("llvm-profdata"), "merge", file, "-o", "merged", status=1)
        assert "malformed" in result.stderr
    else:
        profile = clang.read(file)
        assert calls(profile) == expected_calls(ONE_RUN) and profile["main"] == 1
        assert Path(file).stat().st_size % 8 == 0
