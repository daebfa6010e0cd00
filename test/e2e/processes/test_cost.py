"""Costs that must stay bounded. They are counted, never timed."""

import re
import shutil
from hashlib import md5
from pathlib import Path

import pytest
from kit.commands import need, run_profiled
from kit.compilers import COVERAGE
from kit.environments import needs, once
from kit.outputs import LIVE_PLAIN, PLAIN, POOL, pad_counts, profiles
from kit.programs import (
    build_main, cached_build, cached_object, many_functions, megabytes_of_counters,
)

ROTATION = r"""
void all_wides(void), all_pads(void);
void rotate(const char *pattern, int from, int to, void (*count)(void), int resets) {
    for (int round = from; round < to; round++) {
        char name[64];
        count();
        sprintf(name, pattern, round);
        __llvm_profile_set_filename(name);
        if (__llvm_profile_write_file()) _exit(1);
        if (resets) __llvm_profile_reset_counters();
        if (round < to - 1) unlink(__llvm_profile_get_filename());
    }
}
void show(const char *command) {
    char line[200];
    sprintf(line, "cd /proc/%d && %s", getpid(), command);
    system(line);
}
"""


@pytest.mark.parametrize("pattern", ["out/%d.profraw", "out/%d-%%m.profraw", "out/%d%%c.profraw"])
@pytest.mark.parametrize("resets", [0, 1])
@needs("proc")
def test_rotation_pins_no_removed_file(clang, pattern, resets):
    body = """rotate(argv[1], 0, 300, work, atoi(argv[2])); show("cat maps && ls -l fd");"""
    app = build_main(clang, body, before=ROTATION)
    result = run_profiled("/dev/null" if "c" not in pattern else PLAIN, app, pattern, resets)
    assert "[stack]" in result.stdout and ".profraw (deleted)" not in result.stdout
    assert result.stderr == ""
    assert clang.read(*Path("out").glob("299*"))["work"] == (1 if resets else 300)


@once
def test_rotation_keeps_only_the_counters_that_ran(clang):
    large = cached_object(clang, megabytes_of_counters() + many_functions(2100), *COVERAGE)
    body = """TIMES(2) {
            rotate("out/%d.profraw", 25 * i_, 25 * i_ + 25, all_wides, 0);
            show("grep RssAnon status");
        }"""
    printed = run_profiled(PLAIN, build_main(clang, body, *COVERAGE, large, before=ROTATION)).stdout
    early, late = map(int, re.findall(r"(\d+) kB", printed))
    assert (late - early) / 25 < 100  # KiB for each name, of the megabytes that the counters take
    assert pad_counts(clang.read("out/49.profraw"), "wide") == {50}


@needs("mappings", "locks")
def test_a_large_pool_is_mapped_in_step_with_the_page_tables(clang):
    large = cached_object(clang, megabytes_of_counters() + many_functions(2100), *COVERAGE)
    app = build_main(clang, "all_wides();", *COVERAGE, large, before="void all_wides(void);")
    for _ in range(2):
        run_profiled(POOL, need("strace"), "-e", "trace=mmap", "-o", "calls", app)
    *_, address = re.findall(r"MAP_SHARED, .* = (0x\w+)", Path("calls").read_text())
    assert int(address, 16) % (2 << 20) == 0
    assert pad_counts(clang.read(), "wide") == {2}


@once
def test_a_tiny_program_makes_at_most_32_system_calls(clang):
    def calls(app):
        for _ in range(2):
            run_profiled("p.profraw", need("strace"), "-o", "calls", app)
        return len(Path("calls").read_text().splitlines())

    bare = calls(build_main(clang, "work();", "-O0", name="bare", runtime="stock"))
    assert 0 < calls(build_main(clang, "work();")) - bare <= 32
    assert clang.read("p.profraw")["work"] == 1


def make_modules(clang, count):
    """Copies of one library, in each of which the function has another name."""
    def marks(number):
        name = f"module{number:04}".encode()
        return name, md5(name).digest()[:8]

    text = "__attribute__((constructor, visibility(\"hidden\"))) void module0000(void) {}"
    first = cached_build(clang, text, "-fprofile-instr-generate", "-shared", "-fPIC", "-s",
                         "-mllvm", "-enable-name-compression=false", runtime="shared").read_bytes()
    for number in range(count):
        contents = first
        for old, new in zip(marks(0), marks(number)):
            contents = contents.replace(old, new)
        Path(f"{number}.so").write_bytes(contents)


@pytest.mark.parametrize("name", [PLAIN, LIVE_PLAIN], ids=["exit", "live-fork"])
@once
def test_1000_modules_on_one_name_cost_four_times_what_250_do(clang, name):
    body = """TIMES(atoi(argv[1])) {
            char path[32];
            sprintf(path, "./%ld.so", i_);
            if (!dlopen(path, RTLD_NOW)) return 1;
        }
        if (__llvm_profile_is_continuous_mode_enabled() && fork()) wait(NULL);
        work();"""
    app, costs = build_main(clang, body, runtime="shared"), []
    make_modules(clang, 1000)
    for count in 250, 1000:
        shutil.rmtree("out", ignore_errors=True)
        assert run_profiled(name, need("strace"), "-fc", "-o", "calls", app, count).stderr == ""
        calls = Path("calls").read_text().splitlines()[-1].split()[3]
        (path,) = profiles()
        costs.append((int(calls), path.stat().st_size))
        profile = clang.read()
        assert [profile[f"module{number:04}"] for number in range(count)] == [1] * count
        assert profile["work"] == (1 if name == PLAIN else 2)
    for few, many in zip(*costs):
        assert 3 * few < many < 4.2 * few, costs
