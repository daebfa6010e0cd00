"""Live mode under each way of linking, and what its alignment must leave alone."""

import shutil
from pathlib import Path

import pytest
from kit.cache import cached
from kit.cmake import installed
from kit.commands import KILLED, need, run, run_profiled
from kit.compilers import (
    CLANGS, COVERAGE, LINKERS, MCDC, OURS, PGO, RELOCATION, RUNTIMES, Clang, each_runtime,
    static_runtime,
)
from kit.config import ARCHIVE, FULL, TOOLS
from kit.outputs import LIVE, PLAIN, POOL, file_names, pad_counts, profiles
from kit.programs import build, cached_object, many_functions

# Both processes change the variables. One that lay in a shared page would show it.
MAIN = """
int second(int, int);
int near_data = 1, near_bss;
__attribute__((section("neighbour"))) int near_section = 1;
int first(int a, int b) { return a && b; }
int main(int argc, char **argv) {
    if (!fork()) { near_data = near_bss = near_section = 9; _exit(0); }
    wait(NULL);
    for (int i = 0; i < 5; i++) first(i & 1, i & 2), second(i & 1, i & 2);
    if (*(volatile int *)&near_data + *(volatile int *)&near_bss + near_section != 2) return 1;
    if (argc > 1) raise(SIGKILL);
}
"""
SECOND = "int second(int a, int b) { return a || b; }\n"


def objects(flags, version=22):
    clang, flags = Clang(version), [*flags, "-fPIC"]
    return [cached_object(clang, MAIN, *flags),
            cached_object(clang, SECOND, *flags, name="second.o", prelude=False)]


def link(clang, order, main, second, *flags, runtime="static"):
    ours = RUNTIMES[runtime]
    inputs = {
        "last": [main, second, *ours],
        "first": [*ours, main, second],
        "whole": ["-noprofilelib", "-Wl,--whole-archive", ARCHIVE, "-Wl,--no-whole-archive",
                  main, second],
        "between": [main, *ours, second],
        "first-too": [*ours, main, *ours, second],
    }[order]
    run(*clang.command(), *flags, *inputs, "-o", "app")
    return "./app"


def decisions(profile):
    return [block.split("\n\n")[0] for block in profile.text.split("# Bitmap Byte Values:\n")[1:]]


def check_live(clang, program):
    """Two killed runs must leave what two ordinary ones do."""
    for _ in range(2):
        assert run_profiled(LIVE, program, "die", status=KILLED).stderr == ""
        run_profiled("ordinary/%m.profraw", program)
    live, ordinary = clang.read(), clang.read(*profiles("ordinary"))
    assert (live["first"], live["second"]) == (10, 10)
    assert live.counters["first"] == ordinary.counters["first"]
    assert decisions(live) == decisions(ordinary) and len(decisions(live)) == 2
    assert all(int(byte, 16) for bitmap in decisions(live) for byte in bitmap.split())


VARIANTS = {
    "pie": ([], ["-pie"]),
    "non-pie": ([], ["-no-pie"]),
    "gc": (["-ffunction-sections", "-fdata-sections"], ["-Wl,--gc-sections"]),
    "lto": (["-flto"], ["-flto"]),
    "thin-lto-gc": (["-flto=thin"], ["-flto=thin", "-Wl,--gc-sections"]),
}


@each_runtime
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("linker", LINKERS)
def test_no_flag(clang, linker, variant, runtime):
    compiling, linking = VARIANTS[variant]
    check_live(clang, link(clang, "last", *objects(MCDC + compiling), f"-fuse-ld={linker}",
                           *linking, runtime=runtime))


@pytest.mark.parametrize("linker", LINKERS)
def test_static_executable(clang, linker):
    check_live(clang, link(clang, "last", *objects(MCDC), f"-fuse-ld={linker}", "-static",
                           "-Wl,--gc-sections"))


@pytest.mark.parametrize("lto", [[], ["-flto"]], ids=["plain", "lto"])
@each_runtime
@pytest.mark.parametrize("linker", LINKERS)
def test_shared_object(clang, linker, runtime, lto):
    main, second = objects(MCDC + lto)
    flags = [f"-fuse-ld={linker}", "-Wl,--gc-sections", *lto]
    library = clang.link("libsecond.so", second, "-shared", *flags, runtime=runtime)
    check_live(clang, clang.link("app", main, library, *flags, runtime=runtime))


@pytest.mark.parametrize("order", ["first", "whole", "first-too"])
@pytest.mark.parametrize("linker", LINKERS)
def test_runtime_before_the_objects(clang, linker, order):
    check_live(clang, link(clang, order, *objects(MCDC), f"-fuse-ld={linker}"))


if FULL:

    @pytest.mark.parametrize("flags", [[], ["-Wl,--gc-sections"]], ids=["plain", "gc"])
    @pytest.mark.parametrize("order", ["last", "first"])
    def test_gold_of_binutils_2_34(clang, order, flags):
        gold = TOOLS / "binutils-2.34/bin/x86_64-conda-linux-gnu-ld.gold"
        check_live(clang, link(clang, order, *objects(MCDC), f"--ld-path={gold}", *flags))

    def old_tool(name):
        return need(TOOLS / f"binutils-2.34/bin/x86_64-conda-linux-gnu-{name}")

    @pytest.mark.parametrize("order", ["last", "first", "between"])
    @pytest.mark.parametrize("linker", [*LINKERS, "old ld.bfd", "old ld.gold"])
    @pytest.mark.slow
    def test_a_build_by_binutils_2_34(clang, linker, order):
        tools = cached("old assembler", lambda place: (place / "as").symlink_to(old_tool("as")))
        folder = installed(CMAKE_C_COMPILER=need("gcc"), CMAKE_C_FLAGS=f"-B{tools}") / "lib"
        (main, second), ours = objects(MCDC), static_runtime(folder)
        inputs = {"last": [main, second, *ours], "first": [*ours, main, second],
                  "between": [main, *ours, second, folder / "libprofile/page_end.o"]}[order]
        # The old GNU ld cannot read today's shared libc.
        flags = ([f"-fuse-ld={linker}"] if linker in LINKERS
                 else [f"--ld-path={old_tool(linker[4:])}", "-static"])
        check_live(clang, clang.link("app", *inputs, *flags, "-Wl,--gc-sections", runtime=[]))


@pytest.mark.parametrize("flags", [RELOCATION, ["-fprofile-continuous"]], ids=["mllvm", "flag"])
@pytest.mark.parametrize("order", ["last", "first", "whole", "between"])
@pytest.mark.parametrize("linker", LINKERS)
def test_relocated_counters_in_any_order(clang, linker, order, flags):
    check_live(clang, link(clang, order, *objects(MCDC + flags), f"-fuse-ld={linker}"))


@pytest.mark.parametrize("linker", LINKERS)
def test_relocated_and_plain_objects_together(clang, linker):
    main, second = objects(MCDC + RELOCATION)[0], objects(MCDC)[1]
    check_live(clang, link(clang, "last", main, second, f"-fuse-ld={linker}"))


@pytest.mark.parametrize("extra, order", [([], "last"), (RELOCATION, "between")],
                         ids=["no-flag", "relocated"])
@pytest.mark.parametrize("version", CLANGS)
def test_every_compiler_with_every_linker(clang, version, extra, order):
    main, second = objects(COVERAGE + extra + ["-ffunction-sections"], version)
    for runs, linker in enumerate(LINKERS, 1):
        # Before clang 13, only the bounds of a section keep it from lld's collector.
        keep = ["-Wl,-z,nostart-stop-gc"] if linker == "lld" and version < 13 else []
        program = link(clang, order, main, second, f"-fuse-ld={linker}", "-Wl,--gc-sections", *keep)
        assert run_profiled(LIVE, program, "die", status=KILLED,
                            options="raw_version=10" if version == 23 else None).stderr == ""
        assert Clang(version).read()["second"] == 5 * runs


@pytest.mark.parametrize("linker, flag", [
    ("bfd", "--sort-section=alignment"), ("bfd", "--sort-section=name"), ("bfd", "-znorelro"),
    ("gold", "--sort-section=name"), ("gold", "--icf=all"), ("lld", "--sort-section=alignment"),
    ("lld", "--shuffle-sections=*=-1"), ("lld", "--shuffle-sections=*=1"),
    ("lld", "--shuffle-sections=*=2"), ("lld", "--shuffle-sections=*=3"),
    ("mold", "--reverse-sections"),
])
def test_linkers_that_reorder_sections(clang, linker, flag):
    """Live mode may have to stand down, but no count is lost and no neighbour is mapped."""
    program = link(clang, "last", *objects(MCDC), f"-fuse-ld={linker}", f"-Wl,{flag}")
    assert run_profiled("out/%m.profraw", program).stderr == ""
    message = run_profiled(LIVE, program).stderr
    assert message.count("\n") == message.count("writing at exit instead") <= 1
    assert (clang.read()["first"], clang.read()["second"]) == (10, 10)


@pytest.mark.parametrize("flag", ["-fuse-ld=lld -Wl,--shuffle-sections=*=",
                                  "-fuse-ld=mold -Wl,--shuffle-sections="], ids=["lld", "mold"])
@pytest.mark.parametrize("count", [3, 3000])
def test_counters_that_are_shuffled_into_the_padding(clang, count, flag):
    text = many_functions(count) + f"""
    __attribute__((no_profile_instrument_function)) int main(void) {{
        for (int i = 0; i < {count}; i++) for (int n = 0; n <= i; n++) pads[i]();
        uint64_t sum = 0, *counter = (uint64_t *)__llvm_profile_begin_counters();
        while (counter < (uint64_t *)__llvm_profile_end_counters()) sum += *counter++;
        return sum != {sum(range(count + 1))};
    }}"""
    code = cached_object(clang, text, *COVERAGE)
    for seed in range(1, 9):
        program = clang.link("app", code, *f"{flag}{seed}".split())
        for _ in range(2):
            assert run_profiled(f"{seed}/%m.profraw", program).stderr == ""
        profile = clang.read(*profiles(str(seed)))
        assert [profile[f"pad{i}"] for i in range(count)] == [2 * (i + 1) for i in range(count)]


def test_the_continuous_flag_needs_no_variable(clang):
    program = link(clang, "last", *objects(COVERAGE + ["-fprofile-continuous"]))
    run(program, "die", status=KILLED)
    assert clang.read("default.profraw")["first"] == 5


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_shared_page_is_never_mapped(clang, linker):
    program = link(clang, "between", *objects(MCDC), f"-fuse-ld={linker}")
    message = run_profiled(LIVE, program).stderr
    assert message.startswith("LLVM Profile Warning: Cannot keep counters live")
    assert message.count("\n") == 1
    assert clang.read()["second"] == 5


def test_mold_needs_no_particular_order(clang):
    check_live(clang, link(clang, "between", *objects(MCDC), "-fuse-ld=mold"))


@pytest.mark.parametrize("name", [PLAIN, POOL])
@pytest.mark.parametrize("count", [1, 3000])
@pytest.mark.parametrize("linker, flags", [("mold", []), ("lld", RELOCATION)], ids=["mold", "bias"])
def test_going_live_amid_the_objects_repeats_no_count(clang, linker, flags, count, name):
    """The padding then becomes part of the profile, which moves the counters after it."""
    main = many_functions(count) + """void all_fars(void);
        int main(int argc, char **argv) {
            TIMES(100) all_pads(), all_fars();
            __llvm_profile_write_file();
            libprofile_checkpoint(NULL);
            TIMES(10) all_pads(), all_fars();
            __llvm_profile_enable_continuous_mode();
            all_pads(), all_fars();
            if (libprofile_checkpoint("interval")) return 1;
            if (argc > 1) raise(SIGKILL);
        }"""
    parts = [cached_object(clang, text, *COVERAGE, *flags)
             for text in (main, many_functions(count, "far"))]
    program = link(clang, "between", *parts, f"-fuse-ld={linker}")
    for arguments, status in ([], 0), (["die"], KILLED):
        shutil.rmtree("out", ignore_errors=True)
        assert run_profiled(name, program, *arguments, status=status).stderr == ""
        for profile, calls in (clang.read(), 111), (clang.read("interval"), 11):
            assert {profile[f"{side}{i}"] for side in ("pad", "far") for i in range(count)} == {calls}


ON, OFF = (f"__llvm_profile_{verb}_continuous_mode();" for verb in ("enable", "disable"))
SAVE, RESET = "__llvm_profile_write_file();", "__llvm_profile_reset_counters();"
USE_FILE = '__llvm_profile_set_file_object(fopen("out/file.profraw", "w+b"), 1);'
TO_BUFFER = """size_t size = __llvm_profile_get_size_for_buffer();
    char *buffer = malloc(size);
    __llvm_profile_write_buffer(buffer);"""
MERGE = "if (__llvm_profile_merge_from_buffer(buffer, size)) return 1;"


@pytest.mark.parametrize("steps", [
    f"{USE_FILE} f(); {SAVE} {RESET} {ON} f(); f(); {OFF}",
    f"{USE_FILE} f(); {SAVE} {RESET} if (!fork()) {{ {ON} f(); _exit(0); }} wait(NULL); f();",
    f"""f(); {SAVE} __llvm_profile_set_filename("other/%m"); {ON} f(); f();
        __llvm_profile_set_filename("{POOL}");""",
    f"f(); {TO_BUFFER} {ON} {MERGE} f();",
], ids=["file", "file-and-child", "pool-left", "buffer"])
def test_the_layouts_with_and_without_padding_are_one_modules(clang, steps):
    main = f"int second(int, int); void f(void) {{ second(0, 1); }} int main(void) {{ {steps} }}"
    program = link(clang, "between", cached_object(clang, main, *MCDC), objects(MCDC)[1],
                   "-fuse-ld=mold")
    assert run_profiled(POOL, program).stderr == ""
    assert (clang.read()["f"], clang.read()["second"]) == (3, 3)


@pytest.mark.parametrize("script", [
    "__llvm_prf_cnts : { *(__llvm_prf_cnts*) } __llvm_prf_bits : { *(__llvm_prf_bits*) }",
    "__llvm_prf_cnts : { *(__llvm_prf_cnts) *(__llvm_prf_cnts_end) }",
    "__llvm_prf_cnts : { *(__llvm_prf_cnts_end) *(__llvm_prf_cnts) *(__llvm_prf_cnts_end_page) }",
    """__llvm_prf_cnts : { *(__llvm_prf_cnts) } .a : { *(__llvm_prf_cnts_end) *main.o(.data) }
       .b : { *(__llvm_prf_cnts_end_page) }""",
], ids=["pattern", "one-inside", "around", "data-between"])
@pytest.mark.parametrize("flags", [COVERAGE, MCDC], ids=["coverage", "mcdc"])
@pytest.mark.parametrize("order", ["last", "first", "between"])
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_linker_scripts_that_place_our_sections(clang, linker, order, flags, script):
    Path("script").write_text(f"SECTIONS {{ {script} }} INSERT AFTER .data;")
    program = link(clang, order, *objects(flags), f"-fuse-ld={linker}", "-Wl,-T,script")
    for name in PLAIN, POOL, POOL, LIVE:
        message = run_profiled(name, program).stderr
        assert message.count("\n") == message.count("writing at exit instead") <= (name == LIVE)
    assert (clang.read()["first"], clang.read()["second"]) == (20, 20)


@pytest.mark.parametrize("count", [510, 511, 512, 1023])
@pytest.mark.parametrize("lto", [[], ["-flto"]], ids=["plain", "lto"])
def test_counters_that_end_near_a_page_boundary(clang, count, lto):
    # With all_pads, `count` counters come before main's.
    text = many_functions(count - 1) + "int main(void) { all_pads(); _exit(0); }"
    program = build(clang, text, *COVERAGE, *lto, "-fuse-ld=lld")
    assert run_profiled(LIVE, program).stderr == ""
    assert pad_counts(clang.read()) == {1} and clang.read()["all_pads"] == 1


@pytest.mark.parametrize("mode", [MCDC, PGO, MCDC + ["-flto"]], ids=["coverage", "pgo", "lto"])
@pytest.mark.parametrize("linker", LINKERS)
def test_an_ordinary_run_writes_what_stock_does(clang, linker, mode):
    def outcome(order, runtime):
        shutil.rmtree("out", ignore_errors=True)
        flags = [*mode, f"-fuse-ld={linker}", "-Wl,--build-id=sha1"]
        run_profiled("out/%m.profraw", link(clang, order, *objects(mode), *flags, runtime=runtime))
        return file_names(), profiles()[0].stat().st_size, clang.read().text

    stock = outcome("last", "stock")
    assert outcome("whole", "static") == stock
    for order in ("last", "first", "between"):
        for runtime in OURS:
            assert outcome(order, runtime) == stock, (order, runtime)
