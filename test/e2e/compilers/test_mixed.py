"""Objects of different raw versions in one module."""

import itertools
import re
from pathlib import Path

import pytest
from kit.commands import need, run, run_profiled
from kit.compilers import COVERAGE, LINKERS, MCDC, PGO, RUNTIMES, Clang
from kit.config import FULL
from kit.outputs import LIVE, PLAIN, POOL, profiles
from kit.programs import cached_object, source
from kit.rawfile import RawFile, native_version
from kit.sample import JOBS, LIBRARY, MAIN, THREE_RUNS, calls, collect, expected_calls, index, read

PAIRS = [(13, 14), (13, 22), (16, 19)] + [(12, 22), (14, 18), (22, 23), (13, 23)] * FULL
THIRD = """void often(void), (*volatile chosen)(void) = often;
__attribute__((noinline)) void third(void) { chosen(); }
__attribute__((constructor)) void early(void) { TIMES(7) third(); }
"""
# Three runs of the sample: 6 in all of each thing that one run does once.
VALUES = {"often": 300, "seldom": 120, "3": 6, "16": 12, "65": 24, "513": 48}


def compiled(version, text, flags, name):
    return cached_object(Clang(version), text, *flags, "-fPIC", name=name)


def sample(main, library, flags):
    return [compiled(main, MAIN, flags, "main.o"), compiled(library, LIBRARY, flags, "library.o")]


def three_objects(flags):
    return [*sample(22, 14, flags), compiled(13, THIRD, flags, "third.o")]


def assert_three_objects_ran_thrice(profile, job):
    assert calls(profile) == expected_calls(THREE_RUNS) | {"often": 321}
    assert profile["third"] == 21
    assert profile.values() == (VALUES | {"often": 321} if job == "pgo" else {})


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("old, new", PAIRS)
def test_the_profile_has_the_newest_version(old, new, job):
    clang = Clang(new)
    for versions in (old, new), (new, old):
        for objects in itertools.permutations(sample(*versions, JOBS[job])):
            [file] = collect(clang.link("app", *objects), THREE_RUNS)
            assert RawFile.load(file).version == native_version(clang)
            profile = read(clang, [file])
            assert calls(profile) == expected_calls(THREE_RUNS)
            assert profile.values() == (VALUES if job == "pgo" else {})


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("linker", LINKERS)
def test_three_versions_in_every_order(clang, linker, job):
    ways = itertools.cycle([["-pie"], ["-no-pie"], ["-Wl,--gc-sections"]])
    for objects, way in zip(itertools.permutations(three_objects(JOBS[job])), ways):
        app = clang.link("app", *objects, f"-fuse-ld={linker}", *way)
        [file] = collect(app, THREE_RUNS)
        assert_three_objects_ran_thrice(clang.read(file), job)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_every_kind_of_file(clang, runtime, job):
    app = clang.link("app", *three_objects(JOBS[job]), runtime=runtime)
    for name, options, reader in [("{}.profraw", None, 22), ("%m%c.profraw", None, 22),
                                  ("%m.profraw", "raw_version=8", 14),
                                  ("%m.profraw", "raw_version=7", 13)]:
        files = collect(app, THREE_RUNS, name, options)
        assert_three_objects_ran_thrice(Clang(reader).read(*files), job)
    sparse = clang.read(*collect(app, THREE_RUNS, options="sparse=1"))
    assert (sparse["often"], sparse["third"], sparse["only_in_run_2"]) == (321, 21, 1)


def test_site_pointers_that_are_left_to_the_runtime(clang):
    flags = [*JOBS["pgo"], "-mllvm", "-vp-static-alloc=false"]
    app = clang.link("app", *three_objects(flags))
    assert_three_objects_ran_thrice(clang.read(*collect(app, THREE_RUNS)), "pgo")


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("linker", LINKERS)
def test_objects_after_the_runtime(clang, linker, job):
    main, *others = three_objects(JOBS[job])
    app = clang.link("app", main, f"-fuse-ld={linker}", runtime=RUNTIMES["static"] + others)
    assert_three_objects_ran_thrice(clang.read(*collect(app, THREE_RUNS)), job)


def test_an_inline_function_that_both_compilers_emit(clang):
    inline = 'extern "C" { inline void both() {} void other(); }\n'
    texts = [inline + "int main() { both(); other(); }", inline + "void other() { both(); }"]
    objects = [Clang(version).compile(f"{version}.o", source(f"{version}.cc", text, False),
                                      *COVERAGE, cxx=True) for version, text in zip([14, 22], texts)]
    for order in itertools.permutations(objects):
        assert clang.read(*collect(clang.link("app", *order), THREE_RUNS))["both"] == 6


def test_both_compilers_use_a_profile_in_the_older_version(clang):
    app = clang.link("app", *sample(22, 14, JOBS["pgo"]))
    merged = index(Clang(14), collect(app, THREE_RUNS, options="raw_version=8"))
    for version, text, entries in (22, MAIN, 3), (14, LIBRARY, 300):
        code = run(*Clang(version).command(), "-O2", f"-fprofile-use={merged}", "-S", "-emit-llvm",
                   source("use.c", text), "-o", "-").stdout
        assert f'!"function_entry_count", i64 {entries}}}' in code


def test_a_live_file_survives_a_kill(clang):
    main = compiled(22, "void often(void); int main(void) { TIMES(4) often(); raise(SIGKILL); }",
                    COVERAGE, "main.o")
    library = compiled(14, LIBRARY, COVERAGE, "library.o")
    app = clang.link("app", main, library)
    for _ in range(2):
        run_profiled(LIVE, app, status=-9)
    assert clang.read()["often"] == 8


@pytest.mark.parametrize("job", JOBS)
def test_buffers(clang, job):
    text = """void often(void), call(void (*)(void));
    int main(void) {
        static char buffer[1 << 17];
        TIMES(5) call(often);
        const uint64_t size = __llvm_profile_get_size_for_buffer();
        if (size > sizeof buffer || __llvm_profile_write_buffer(buffer)) return 1;
        __llvm_profile_reset_counters();
        TIMES(3) if (__llvm_profile_merge_from_buffer(buffer, size)) return 2;
        return write(creat("buffer.profraw", 0600), buffer, size) != size;
    }"""
    app = clang.link("app", compiled(14, LIBRARY, JOBS[job], "library.o"),
                     compiled(22, text, JOBS[job], "main.o"))
    assert run_profiled(PLAIN, app).stderr == ""
    for file, count in ("buffer.profraw", 5), (PLAIN, 15):
        profile = clang.read(file)
        assert profile["often"] == count
        assert profile.values() == ({"often": count} if job == "pgo" else {})


@pytest.mark.parametrize("new", [22] + [18] * FULL)
def test_llvm_cov_reports_lines_and_conditions(new):
    clang, reports = Clang(new), []
    for version in 14, new:
        app = clang.link("app", compiled(version, MAIN, COVERAGE, "main.o"),
                         compiled(new, LIBRARY, MCDC, "library.o"))
        merged = index(clang, collect(app, THREE_RUNS))
        reports.append(run(clang.tool("llvm-cov"), "show", app, f"-instr-profile={merged}",
                           "--show-mcdc", "--name=decide", "--name=main").stdout)
    counts = [re.findall(r"^ +\d+\| +(\d+)\|", report, re.MULTILINE) for report in reports]
    assert counts[0] == counts[1] and "3" in counts[0]
    assert "MC/DC Coverage for Decision: 66.67%" in reports[0]


@pytest.mark.parametrize("rust_flag, flags", [("-Cinstrument-coverage", COVERAGE),
                                              ("-Cprofile-generate", PGO)])
def test_rust_with_c_from_an_older_clang(clang, rust_flag, flags):
    Path("lib.rs").write_text('#![no_std] #[no_mangle] pub extern "C" fn rust_work() {}')
    run(need("rustc"), rust_flag, "-Cpanic=abort", "--crate-type=lib", "--emit=obj", "lib.rs")
    main = compiled(14, "void rust_work(void); int main(void) { rust_work(); rust_work(); }", flags,
                    "main.o")
    for objects in itertools.permutations([main, "lib.o"]):
        profile = clang.read(*collect(clang.link("app", *objects), THREE_RUNS))
        assert (profile["main"], profile["rust_work"]) == (3, 6)


@pytest.mark.parametrize(
    "flags, extra",
    [(COVERAGE, "-enable-single-byte-coverage"), (PGO, "-pgo-temporal-instrumentation"),
     (PGO, "-pgo-instrument-loop-entries")],
)
def test_a_flag_that_may_be_one_objects_alone_gets_an_error(clang, flags, extra):
    app = clang.link("app", source("main.c", MAIN), *flags, "-mllvm", extra,
                     compiled(14, LIBRARY, flags, "library.o"))
    [message] = run_profiled(POOL, app, 1).stderr.splitlines()
    assert message.startswith("LLVM Profile Error: ") and "mixes objects" in message
    assert not profiles()
