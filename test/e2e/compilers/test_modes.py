"""Every instrumentation mode, on every compiler that has it, against stock."""

import re
import struct
from dataclasses import dataclass
from hashlib import md5
from pathlib import Path

import pytest
from kit.commands import run, run_profiled
from kit.compilers import CLANGS, COVERAGE, MCDC, PGO, STOCK_CLANGS, Clang
from kit.config import FULL
from kit.outputs import profiles
from kit.programs import source
from kit.rawfile import RawFile
from kit.sample import (
    LIBRARY, ONE_RUN, THREE_RUNS, calls, collect, compile_sample, expected_calls, index, link, read,
)

OPTIMISED_PGO = [*PGO, "-O2"]


def llvm(*options):
    return [word for option in options for word in ("-mllvm", option)]


def since(first, last=99):
    return [version for version in CLANGS if first <= version <= last]


@dataclass
class Mode:
    flags: list
    versions: list
    result: str = "counts"  # or "covered", for one-byte counters
    stock_merges: bool = True
    binary_option: str = ""  # how llvm-profdata is told where the records are


DEBUG_INFO = [*OPTIMISED_PGO, "-g", *llvm("-disable-vp")]
BLOCKS = [*OPTIMISED_PGO, *llvm("-pgo-block-coverage")]
ENTRIES = [*PGO, *llvm("-pgo-function-entry-coverage")]
SINGLE_BYTE = [*COVERAGE, *llvm("-enable-single-byte-coverage")]
TEMPORAL = [*OPTIMISED_PGO, *llvm("-pgo-temporal-instrumentation")]
BINARY = llvm("-profile-correlate=binary")
INSTRUMENTATIONS = {
    "mcdc": Mode(MCDC, since(18)),
    "single-byte": Mode(SINGLE_BYTE, since(19), "covered"),
    # Stock 18 and 19 crash when they merge block coverage that has value sites.
    "block": Mode([*BLOCKS, *llvm("-disable-vp")], since(18), "covered"),
    "function-entry": Mode(ENTRIES, since(14), "covered"),
    "entry": Mode([*OPTIMISED_PGO, *llvm("-pgo-instrument-entry")], since(12)),
    "loop-entry": Mode([*OPTIMISED_PGO, *llvm("-pgo-instrument-loop-entries")], since(20)),
    "front-end-values": Mode([*COVERAGE, *llvm("-enable-value-profiling")], CLANGS),
    "debug-info-old": Mode([*DEBUG_INFO, *llvm("-debug-info-correlate")], since(14, 17),
                           stock_merges=False, binary_option="--debug-info"),
    "debug-info": Mode([*DEBUG_INFO, *llvm("-profile-correlate=debug-info")], since(18),
                       binary_option="--debug-info"),
    "binary-coverage": Mode([*COVERAGE, *BINARY], since(18, 22), binary_option="--binary-file"),
    "binary-pgo": Mode([*OPTIMISED_PGO, *BINARY, *llvm("-disable-vp")], since(18, 22),
                       binary_option="--binary-file"),
    "debug-info-for-profiling": Mode([*OPTIMISED_PGO, "-g", "-fdebug-info-for-profiling"], CLANGS),
    "discriminators": Mode([*OPTIMISED_PGO, "-g", "-fdebug-info-for-profiling",
                            *llvm("-enable-fs-discriminator")], since(13)),
    "asan": Mode([*OPTIMISED_PGO, "-fsanitize=address"], STOCK_CLANGS),
    "tsan": Mode([*COVERAGE, "-fsanitize=thread"], STOCK_CLANGS),
}


def covered(counts):
    return {name: min(count, 1) for name, count in counts.items()}


def check_mode(clang, mode):
    objects = compile_sample(clang, mode.flags)
    runtimes = ["static"] + ["stock"] * clang.has_stock
    programs = {runtime: link(clang, runtime, *objects, *mode.flags) for runtime in runtimes}
    for runs in ONE_RUN, THREE_RUNS:
        found = {}
        for runtime, program in programs.items():
            merges = runtime != "stock" or mode.stock_merges
            files = collect(program, runs, "%m.profraw" if merges else "{}.profraw")
            assert len(files) == (1 if merges else len(runs))
            arguments = [f"{mode.binary_option}={program}"] if mode.binary_option else []
            found[runtime] = read(clang, files, arguments)
        counts = expected_calls(runs)
        assert calls(found["static"]) == (counts if mode.result == "counts" else covered(counts))
        if clang.has_stock:
            assert found["static"].text == found["stock"].text
    return found["static"]


@pytest.mark.parametrize(
    "name, version",
    [(name, version) for name, mode in INSTRUMENTATIONS.items() for version in mode.versions]
)
def test_mode(name, version):
    check_mode(Clang(version), INSTRUMENTATIONS[name])


def link_both(clang, objects, flags, cxx=False):
    return [link(clang, runtime, *objects, *flags, cxx=cxx) for runtime in ("static", "stock")]


@pytest.mark.parametrize("version", CLANGS)
def test_context_sensitive_pgo(version):
    clang = Clang(version)
    program = link(clang, "static", *compile_sample(clang, OPTIMISED_PGO), *PGO)
    first_round = index(clang, collect(program, THREE_RUNS))
    flags = ["-O2", f"-fprofile-use={first_round}", "-fcs-profile-generate"]
    assert ":csir\n" in check_mode(clang, Mode(flags, CLANGS)).text


@pytest.mark.parametrize("version", since(18, 22))
def test_mcdc_vectors_of_different_runs_make_pairs(version):
    clang = Clang(version)
    program = link(clang, "static", *compile_sample(clang, MCDC), *MCDC)
    for runs, percent in [(ONE_RUN, "0.00"), (THREE_RUNS, "66.67")]:
        merged = index(clang, collect(program, runs))
        shown = run(clang.tool("llvm-cov"), "show", "-show-mcdc", program, "-instr-profile", merged)
        assert re.findall(r"MC/DC Coverage for Decision: ([\d.]+)%", shown.stdout) == [percent]


@pytest.mark.parametrize("version", since(18))
def test_block_coverage_merges_with_value_sites(version):
    clang = Clang(version)
    program = link(clang, "static", *compile_sample(clang, BLOCKS), *BLOCKS)
    profile = read(clang, collect(program, THREE_RUNS))
    assert calls(profile) == covered(expected_calls(THREE_RUNS))


RESETTING = LIBRARY + """
int main(void) {
    often();
    decide(1, 1, 0);
    __llvm_profile_reset_counters();
    only_in_run_1();
    seldom();
    decide(0, 0, 0);
    return 0;
}
"""


@pytest.mark.parametrize(
    "flags, version",
    [
        pytest.param(flags, version, id=f"{name}-{version}")
        for name, flags, first in [
            ("entry", ENTRIES, 14), ("block", BLOCKS, 18), ("mcdc", MCDC, 18),
            ("byte", SINGLE_BYTE, 19), ("temporal", TEMPORAL, 18),
        ]
        for version in since(first)
    ],
)
def test_reset_means_not_run(flags, version):
    clang = Clang(version)
    objects = [clang.compile("main.o", source("main.c", RESETTING), *flags)]
    ours, stock = (read(clang, collect(p, ONE_RUN)) for p in link_both(clang, objects, flags))
    assert (ours["often"], ours["never"], ours["seldom"]) == (0, 0, 1)
    assert ours.text == stock.text


@pytest.mark.slow
def test_pages_of_zero_bytes_are_covered_and_untouched_pages_are_not(clang):
    count = 5 * 4096
    text = "".join(f"void f{i}(void) {{}}\n" for i in range(count))
    text += "void (*const all[])(void) = {" + ",".join(f"f{i}" for i in range(count)) + "};"
    text += """int main(int argc, char **argv) {
        int first, last;
        sscanf(argv[1], "%d-%d", &first, &last);
        for (int i = first; i < last; i++) all[i]();
    }"""
    program = clang.link("program", source("main.c", text), *ENTRIES)
    spans = {"none": range(0), "pages": range(9000), "few": range(20000, 20010)}
    for order in ["none", "pages", "few"], ["pages", "few", "none"], ["few"]:
        files = collect(program, [f"{spans[name].start}-{spans[name].stop}" for name in order])
        hit = {name for name, counters in read(clang, files).counters.items() if counters[0]}
        assert hit == {"main"} | {f"f{i}" for name in order for i in spans[name]}


@pytest.mark.parametrize("version", since(19))
def test_sampling(version):
    clang = Clang(version)
    flags = [*OPTIMISED_PGO, *llvm("-sampled-instrumentation")]
    programs = link_both(clang, compile_sample(clang, flags), flags)
    for runs in [3000], [3000, 4000, 5000]:
        ours, stock = (read(clang, collect(program, runs)) for program in programs)
        assert 0 < ours["often"] < expected_calls(runs)["often"] / 10
        assert ours.text == stock.text


@pytest.mark.parametrize("version", since(18))
@pytest.mark.parametrize("extra", [[], llvm("-pgo-block-coverage")], ids=["counts", "bytes"])
def test_temporal_runs_each_keep_their_trace(version, extra):
    clang = Clang(version)
    flags = [*TEMPORAL, *extra]
    ours, stock = link_both(clang, compile_sample(clang, flags), flags)
    for runs in ONE_RUN, THREE_RUNS:
        files = collect(ours, runs, warning="Temporal profiles do not support profile merging")
        assert len(files) == len(runs)
        text = read(clang, files).text
        assert "\nmain,only_in_run_1,call,often,seldom,copy,decide,\n" in text
        # Stock refuses to merge these. The order of the traces follows the file names.
        stocks = read(clang, collect(stock, runs, "{}.profraw")).text
        assert sorted(text.splitlines()) == sorted(stocks.splitlines())


VIRTUAL = """
struct Shape { virtual int sides() = 0; };
struct Square : Shape { int sides() override; };
struct Triangle : Shape { int sides() override; };
int Square::sides() { return 4; }
int Triangle::sides() { return 3; }
__attribute__((noinline)) int ask(Shape *shape) { return shape->sides(); }
int main(int, char **argv) {
    Square square;
    Triangle triangle;
    TIMES(7 * atoi(argv[1])) ask(&square);
    TIMES(2 * atoi(argv[1])) ask(&triangle);
}
"""


@pytest.mark.parametrize("version", since(19))
def test_vtable_values(version):
    clang = Clang(version)
    flags = [*OPTIMISED_PGO, *llvm("-enable-vtable-value-profiling")]
    objects = [clang.compile("main.o", source("main.cc", VIRTUAL), *flags, cxx=True)]
    programs = link_both(clang, objects, flags, cxx=True)
    moving = clang.link("moving", "main.cc", "-fPIE", "-pie", *flags, cxx=True)
    for runs in ONE_RUN, THREE_RUNS:
        ours, stock, moved = (
            read(clang, collect(program, runs), ["--keep-vtable-symbols"])
            for program in [*programs, moving]
        )
        assert ours.values()["_ZTV6Square"] == 7 * sum(runs)
        assert ours.values()["_ZTV8Triangle"] == 2 * sum(runs)
        assert ours.text == stock.text == moved.text


FUZZED = LIBRARY + """
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
    TIMES(size) call(often);
    return 0;
}
"""


@pytest.mark.parametrize("version", STOCK_CLANGS)
def test_libfuzzer(version):
    clang = Clang(version)
    flags = [*COVERAGE, "-fsanitize=fuzzer"]
    objects = [clang.compile("main.o", source("main.c", FUZZED), *flags)]
    programs = link_both(clang, objects, flags, cxx=True)
    total = 0
    for size in 3, 5, 9:
        Path("input").write_bytes(bytes(size))
        total += size
        for program in programs:
            run_profiled(f"{program}.out/%m.profraw", program, "-detect_leaks=0", "input")
        ours, stock = (read(clang, profiles(f"{program}.out")) for program in programs)
        assert ours["often"] == total
        assert ours.text == stock.text


ORDERED = LIBRARY + """
int main(void) { seldom(); often(); seldom(); return __llvm_orderfile_dump(); }
"""


def test_order_file_follows_the_name_while_a_file_object_is_set():
    text = """int main(void) {
        __llvm_profile_set_file_object(fopen("object", "w"), 0);
        __llvm_profile_set_filename("named");
        return __llvm_orderfile_dump();
    }"""
    run(Clang(14).link("app", source("main.c", text), "-O1", "-forder-file-instrumentation"))
    assert Path("named.order").read_bytes()[:8] == md5(b"main").digest()[:8]


def test_order_file_replaces_a_longer_one():
    Path("p.profraw.order").write_bytes(b"x" * (2 << 20))
    app = Clang(14).link("app", source("main.c", ORDERED), "-O1", "-forder-file-instrumentation")
    run(app, env={"LLVM_PROFILE_FILE": "p.profraw"})
    assert Path("p.profraw.order").stat().st_size == 1 << 20


@pytest.mark.parametrize("version", since(11, 20))
def test_order_file(version):
    clang = Clang(version)
    flags = ["-forder-file-instrumentation"]
    if version >= 16:
        flags += llvm("-enable-order-file-instrumentation")
    objects = [clang.compile("main.o", source("main.c", ORDERED), "-O1", *flags)]
    written = {}
    for runtime in ["static"] + ["stock"] * clang.has_stock:
        run_profiled(f"{runtime}.profraw", link(clang, runtime, *objects, *flags))
        written[runtime] = Path(f"{runtime}.profraw.order").read_bytes()
    hashes = [md5(name).digest()[:8] for name in (b"main", b"seldom", b"often")]
    assert written["static"] == b"".join(hashes).ljust(1 << 20, b"\0")
    if clang.has_stock:
        # Stock writes only the first half of the compiler's buffer.
        assert written["stock"] == written["static"][: 1 << 19]


if FULL:

    def test_binary_correlation_of_clang_23_has_stocks_counters():
        """The records stay in the binary, in a layout that llvm-profdata 22 cannot read."""
        clang = Clang(23)
        flags = [*OPTIMISED_PGO, *BINARY, *llvm("-disable-vp")]
        programs = link_both(clang, compile_sample(clang, flags), flags)
        for runs in ONE_RUN, THREE_RUNS:
            ours, stock = (RawFile.load(*collect(program, runs)) for program in programs)
            assert ours.version == stock.version == 11
            assert struct.pack("<Q", expected_calls(runs)["often"]) in ours.counters()
            assert ours.counters() == stock.counters()
