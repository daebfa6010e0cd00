"""File names, the calls that write, and the messages that scripts search logs for."""

import os
import re
import stat
from pathlib import Path

import pytest
from kit.commands import KILLED, run, run_profiled
from kit.compilers import COVERAGE, OURS, PGO, RELOCATION, Clang, each_mode, each_runtime
from kit.environments import needs, once
from kit.outputs import PLAIN, POOL, file_names, profiles
from kit.programs import source
from kit.puppet import build_plugin, build_puppet, successes

BUILD_ID = "0123456789abcdef"


@pytest.fixture
def stock():
    return build_puppet(runtime="stock")


@pytest.mark.parametrize("flag, variable, steps, expected", [
    ("", "", "", "default.profraw"),
    ("=flag", "", "", "flag"),
    ("=flag", "variable", "", "variable"),
    ("=flag", "variable", "name=call", "call"),
    ("=flag", "variable", "name=call name", "default.profraw"),
])
def test_name_precedence(clang, flag, variable, steps, expected):
    build_puppet([f"-fprofile-instr-generate{flag}"])(variable, f"work=2 {steps} work=3")
    assert file_names(".") == [expected]
    assert clang.read(expected)["work"] == 5


@pytest.mark.parametrize("pattern", [
    "out/a/b/c/p", "out/%m", "out/%1m", "out/%h.x", "out/%b", "%t/x/%h-%m", "out//p", "out/a b",
])
@once
def test_patterns_expand_as_stocks_do(clang, pattern):
    seen = []
    for runtime in ("stock", "static"):
        # The same source, so that %m agrees.
        program = build_puppet([*COVERAGE, "-DSTOCK", f"-Wl,--build-id=0x{BUILD_ID}"], runtime)
        os.mkdir(runtime)
        result = program(pattern, "work=5 show-name show-prefix", cwd=runtime, env={"TMPDIR": "t"})
        (name,) = file_names(runtime)
        seen.append((name, result.stdout, clang.read(f"{runtime}/{name}")["work"]))
    assert seen[0] == seen[1] and seen[0][2] == 5


def test_process_id_and_pool_index(app):
    process = int(app("out/%p-%12m", "show-pid").stdout)
    assert re.fullmatch(rf"{process}-\d+_{process % 12}", *file_names())


def test_a_forked_child_has_its_own_process_id(app):
    assert sorted(app("out/%p", "show-pid fork{ show-pid } wait").stdout.split()) == file_names()


@pytest.mark.parametrize("name", ["%s%n%x", "100%", "%5q"])
def test_unknown_specifiers_stay(app, name):
    app(f"out/{name}", "")
    assert file_names() == [name]


@pytest.mark.parametrize("name", ["%m%m", "%c%c", "x" * 5000], ids=["pools", "lives", "long"])
def test_a_bad_pattern_falls_back_to_the_default(app, clang, name):
    assert app(name, "work=5", noisy=True).stderr.count("\n") == 1
    assert clang.read("default.profraw")["work"] == 5


def test_directory_mode(app):
    result = app("out/%m", "show-mode mode=700 show-mode name=a/b/p", umask=0)
    assert result.stdout.split() == [str(0o755), str(0o700)]
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in ("a", "a/b")] == [0o700, 0o700]


def test_a_pool_file_waits_for_the_first_write(app):
    with app.paused(POOL, "pause name=out/mine"):
        assert file_names() == []
    assert file_names() == ["mine"]


@pytest.mark.parametrize("name, count", [(PLAIN, 2), (POOL, 7)])
@needs("locks")
def test_a_second_run(app, clang, name, count):
    app(name, "work=5")
    app(name, "work=2")
    assert (clang.read()["work"], len(profiles())) == (count, 1)


@needs("locks")
def test_a_killed_run_leaves_no_stale_counts(app):
    app(PLAIN, "work=5")
    app(PLAIN, "kill", status=KILLED)
    assert Path(PLAIN).read_bytes() == b""


@pytest.mark.parametrize("name", [PLAIN, POOL])
@pytest.mark.parametrize("steps, count", [
    ("work=5 write work=2 _exit", 5),
    ("work=5 write write work=2", 7),
    ("work=5 dump work=2", 5),
    ("work=5 dump reset work=2", 7),
    ("work=5 write reset work=2 write reset work=1", 8),
    ("work=5 write set-dumped work=2", 5),
    ("work=5 reset work=2", 2),
])
def test_write_dump_and_reset(app, clang, name, steps, count):
    assert app(name, steps).stdout == successes(steps)
    assert clang.read()["work"] == count


def test_one_file_for_each_phase(app, clang):
    app(POOL, "name=one work=5 write reset name=two work=2")
    assert (clang.read("one")["work"], clang.read("two")["work"], file_names()) == (5, 2, [])


@pytest.mark.parametrize("name, merge, count", [(PLAIN, 0, 2), (PLAIN, 1, 7), (POOL, 0, 7)])
@each_mode
def test_file_object(clang, mode, name, merge, count):
    for calls in (5, 2):
        build_puppet(mode)(name, f"open=mine object={merge} a={calls}")
    assert (clang.read("mine")["via"], file_names()) == (count, [])
    assert clang.read("mine").values().get("target_a") == (count if mode == PGO else None)


def test_back_from_a_file_object_to_the_name(app, clang):
    app(PLAIN, "open=mine object=0 work=5 write no-object close reset work=2")
    assert (clang.read("mine")["work"], clang.read()["work"]) == (5, 2)


@each_runtime
@needs("locks")
def test_modules_share_a_plain_file_that_is_cleared_once(clang, runtime):
    program = build_puppet(runtime=runtime, library=runtime)
    visit = f"load={build_plugin(runtime=runtime)} plug=2 unload"
    for _ in range(2):
        program(PLAIN, f"work=5 write lib=3 {visit} {visit} work=1")
        profile = clang.read()
        assert [profile[f] for f in ("work", "lib_work", "plugin_work")] == [6, 3, 4]


@once
def test_clang_13_with_a_library_and_a_20_byte_build_id():
    flags = [*COVERAGE, "-DSTOCK", "-fuse-ld=lld", "-Wl,--build-id=sha1"]
    build_puppet(flags, "stock", 13, library="stock")("stock.profraw", "work=5 lib=3")
    refusal = run(Clang(13).tool("llvm-profdata"), "show", "stock.profraw", status=1)
    assert "malformed" in refusal.stderr
    for runtime in OURS:
        build_puppet(flags, runtime, 13, library=runtime)(PLAIN, "work=5 lib=3")
        profile = Clang(13).read()
        assert (profile["work"], profile["lib_work"]) == (5, 3)


def both_say(phrase, ours, theirs):
    for result in (ours, theirs):
        assert re.search(f"^{re.escape(phrase)}", result.stderr, re.MULTILINE), result.stderr
    assert ours.stderr.count("\n") == 1, ours.stderr


def test_message_for_an_unwritable_file(app, stock):
    Path("file").touch()
    both_say('LLVM Profile Error: Failed to write file "file/p": Not a directory',
             *(program("file/p", "", noisy=True) for program in (app, stock)))
    assert app("file/p", "write dump _exit", noisy=True).stdout == "-1\n-1\n"


def test_messages_are_capped(app):
    Path("file").touch()
    assert app("file/p", "write " * 100, noisy=True).stderr.count("\n") == 16


def test_message_for_a_missing_temporary_directory(app, stock, monkeypatch):
    monkeypatch.delenv("TMPDIR", raising=False)
    both_say("LLVM Profile Warning: Unable to get the TMPDIR environment variable, referenced in",
             *(program("%t/p", "", noisy=True) for program in (app, stock)))


def test_message_for_a_missing_build_id():
    flags = [*COVERAGE, "-Wl,--build-id=none"]
    both_say("LLVM Profile Warning: Unable to get binary ID for filename pattern %b.",
             *(build_puppet(flags, r)("%b", "", noisy=True) for r in ("static", "stock")))


def test_message_for_a_write_after_a_dump(app, stock):
    ours, theirs = (program(POOL, "dump write _exit", noisy=True) for program in (app, stock))
    phrase = "Profile data not written to file: already written."
    assert phrase in ours.stderr and phrase in theirs.stderr
    assert ours.stdout == theirs.stdout


def test_message_for_an_unknown_version(clang):
    main = source("main.c", "uint64_t __llvm_profile_raw_version = 10000; int main(void) {}")
    both_say("LLVM Profile Error: Runtime and instrumentation version mismatch : expected",
             *(run(clang.link(r, *COVERAGE, main, runtime=r)) for r in ("static", "stock")))


@needs("mappings")
def test_message_for_a_bad_profile_in_a_file_object(app, stock):
    junk = b"not a profile\n" * 100
    for program in (stock, app):
        Path("mine").write_bytes(junk)
        lines = program(POOL, "open=mine object=1", noisy=True).stderr.splitlines()
        assert lines[0].startswith("LLVM Profile Warning: Unable to merge profile data: "
                                   "source profile file is not compatible")
        assert lines[-1].startswith("LLVM Profile Error: Failed to write file")
    assert Path("mine").read_bytes() == junk


def test_message_for_merging_a_temporal_profile():
    flags = [*PGO, "-mllvm", "-pgo-temporal-instrumentation"]
    both_say("LLVM Profile Error: Temporal profiles do not support profile merging at runtime.",
             *(build_puppet(flags, r)(PLAIN, "buffer=copy merge=copy", noisy=True)
               for r in ("static", "stock")))


@needs("locks", "mappings")
def test_message_for_merging_without_mmap(app, stock, clang):
    settings = {"LLVM_PROFILE_NO_MMAP": 1, "LLVM_PROFILE_VERBOSE": 1}
    for program, name in ((stock, "stock/%m"), (app, POOL)):
        program(name, "work=5")
        result = program(name, "work=2", env=settings, noisy=True)
        assert "LLVM Profile Note: could not use mmap; using fread instead" in result.stderr
    assert clang.read()["work"] == 7


@needs("mappings")
def test_message_for_a_live_file_object_without_merging():
    ours, theirs = (build_puppet(COVERAGE + RELOCATION, r)(f"{r}%c", "open=mine object=0",
                                                                noisy=True)
                    for r in ("static", "stock"))
    for result in (ours, theirs):
        assert re.fullmatch(r"LLVM Profile Warning: __llvm_profile_set_file_object\(fd=\d+\) not "
                            r"supported in continuous sync mode when merging is disabled\n",
                            result.stderr)
        assert result.stdout == "1\n"


def test_a_module_with_no_counters_replaces_a_stale_file(app, clang):
    app(PLAIN, "work=5")
    program = clang.link("app", source("main.c", "int main(void) {}"))
    assert run_profiled(PLAIN, program).stderr == ""
    assert Path(PLAIN).stat().st_size > 0 and clang.read().counters == {}
