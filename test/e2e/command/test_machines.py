"""Profiles and binaries of other machines. Real programs write them, and llvm-profdata judges."""

import os
import re
import shutil
import struct
from pathlib import Path

import pytest
from kit.cache import cached
from kit.cmake import installed
from kit.commands import need, run, run_profiled
from kit.compilers import COVERAGE, MCDC, PGO, Clang
from kit.config import FULL, ROOT
from kit.outputs import profiles
from kit.programs import source
from kit.rawfile import FIELDS, MAGIC, RawFile
from kit.tool import function_counts, libprofile

pytestmark = pytest.mark.slow

VTABLES = [*PGO, "-mllvm", "-enable-vtable-value-profiling"]
BYTES = [*COVERAGE, "-mllvm", "-enable-single-byte-coverage"]
KEEP = ["--keep-vtable-symbols"]

# `work` needs no libc. Each run takes other branches, and has its own counts and values.
WORK = """
struct Base { virtual int f() { return 0; } };
struct One : Base { int f() override { return 1; } };
struct Two : Base { int f() override { return 2; } };
extern "C" {
char from[64], to[64];
void often() {}
void seldom() {}
void never() {}
void call(void (*target)()) { target(); }
int dispatch(Base *base) { return base->f(); }
void copy(__SIZE_TYPE__ size) { __builtin_memcpy(to, from, size); }
int decide(int a, int b, int c) { return (a && b) || c; }
void work(int n) {
    One one; Two two;
    for (int i = 0; i < 300 * n; i++) call(i % 3 ? often : seldom);
    for (int i = 0; i < 5 * n; i++) dispatch(i % 5 ? (Base *)&one : &two), copy(n);
    decide(n > 1, n > 2, 0);
}
}
"""
MAIN = "int main(int, char **argv) { work(argv[1][0] - '0'); }"
FREESTANDING = """
#include <libprofile/libprofile.h>
extern "C" {
unsigned char sent[1 << 16];
static size_t size;
static int send(void *, const void *data, size_t count) {
    for (size_t i = 0; i < count; i++) sent[size++] = data ? ((const unsigned char *)data)[i] : 0;
    return 0;
}
size_t stream(int version) { return libprofile_stream(version, send, 0) ? 0 : size; }
}
"""
HOST = """
const fs = require("fs"), [program, name, n, version] = process.argv.slice(2);
const {exports: it} = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(program)));
it.work(+n);
const size = it.stream(+version);
fs.writeFileSync(name, new Uint8Array(it.memory.buffer, it.sent.value, size));
"""
CXX = ["-xc++", "-fno-rtti", "-fno-exceptions", f"-I{ROOT}/include"]
MACHINES = {"i686": "32-bit, little-endian", "s390x": "64-bit, big-endian"}
if FULL:  # for node
    MACHINES["wasm32"] = "32-bit, little-endian"


def link(machine, flags, directory):
    cc = Clang(22).tool("clang")
    if machine == "wasm32":
        triple = "wasm32-unknown-unknown"
        prefix = installed(CMAKE_TOOLCHAIN_FILE=ROOT / "cmake/toolchains/wasm.cmake",
                           CMAKE_C_COMPILER=cc)
        source(directory / "host.cpp", FREESTANDING, prelude=False)
        run(cc, f"--target={triple}", "-ffreestanding", "-c", f"-I{ROOT}/include", "host.cpp",
            ROOT / "test/cortex-m/memory.c", cwd=directory)
        rest = ["host.o", "memory.o", "-nostdlib", "-Wl,--no-entry",
                "-Wl,--export=work,--export=stream,--export=sent"]
    else:
        triple = f"{machine}-linux-gnu"
        prefix = installed(CMAKE_SYSTEM_NAME="Linux", CMAKE_SYSTEM_PROCESSOR=machine,
                           CMAKE_C_COMPILER=cc, CMAKE_C_COMPILER_TARGET=triple)
        rest = ["-u", "__llvm_profile_runtime"]
    source(directory / "work.cpp", WORK + MAIN * (machine != "wasm32"), prelude=False)
    run(cc, f"--target={triple}", *flags, *CXX, "work.cpp", "-xnone", *rest, "-noprofilelib",
        prefix / "lib/libprofile.a", "-o", "app", cwd=directory)


def write(machine, flags, name, n, version=10):
    """Runs ./MACHINE, which it builds, for one profile."""
    built = cached(("machine", machine, flags), lambda place: link(machine, flags, place))
    shutil.copy(built / "app", machine)
    Path(name).parent.mkdir(exist_ok=True)
    if machine == "wasm32":
        run(need("node"), source("host.js", HOST, prelude=False), machine, name, n, version)
    else:
        qemu = [need("qemu-s390x"), "-L", "/usr/s390x-linux-gnu"] if machine == "s390x" else []
        run_profiled(name, *qemu, f"./{machine}", n, options=f"raw_version={version}")
    return Path(name)


def write_with_stock(clang, flags, name, n):
    if not os.path.exists("stock"):
        run(clang.tool("clang"), *flags, *CXX, source("work.cpp", WORK + MAIN, prelude=False),
            "-o", "stock")
    run_profiled(name, "./stock", n)


def records(profile):
    return sorted(sorted(record.splitlines()) for record in profile.text.split("\n\n"))


def merged(clang, *inputs, arguments=()):
    assert libprofile("merge", "-o", "sum", *inputs).stderr == ""
    return clang.read("sum", arguments=arguments)


@pytest.fixture(params=MACHINES)
def machine(request):
    return request.param


@pytest.mark.parametrize("flags", [MCDC, VTABLES], ids=["mcdc", "pgo"])
def test_the_sum_is_that_of_llvm_profdata(clang, machine, flags):
    files = [write(machine, flags, f"out/{n}.profraw", n) for n in (1, 2, 3)]
    ours = merged(clang, "out", arguments=KEEP)
    assert records(ours) == records(clang.read(arguments=KEEP))
    assert (ours["often"], ours["seldom"], ours["never"]) == (1200, 600, 0)
    if flags is MCDC:
        assert "Bitmap" in ours.text
    else:
        assert ours.values().items() >= {"often": 1200, "seldom": 600, "3": 15}.items()
        assert machine == "wasm32" or ours.values()["_ZTV3One"] == 24
    Path("all").write_bytes(bytes(8).join(file.read_bytes() for file in files))
    assert records(merged(clang, "all", arguments=KEEP)) == records(ours)
    said = libprofile("check", "all").stdout
    assert re.match(r"all: 3 \w+ profiles of 1 module", said) and MACHINES[machine] in said


def test_every_raw_version(clang, machine):
    expected = records(clang.read(write(machine, PGO, "10", 2)))
    for version in (5, 6, 7, 8, 9, 11):
        file = write(machine, PGO, str(version), 2, version)
        assert f"raw version: {version}," in libprofile("check", file).stdout
        assert records(merged(clang, "--raw-version=10", file)) == expected
    expected = records(clang.read(write(machine, MCDC, "10", 3)))
    for version in (9, 11):
        file = write(machine, MCDC, str(version), 3, version)
        assert records(merged(clang, "--raw-version=10", file)) == expected


@pytest.mark.parametrize("version", [14, 16, 19, 22])
def test_stocks_i386_files(version):
    clang = Clang(version)
    for n in (1, 2):
        write_with_stock(clang, ["-m32", *PGO], f"out/{n}.profraw", n)
    ours = merged(clang, "out")
    assert records(ours) == records(clang.read()) and ours.values()["often"] == 600


def test_one_byte_counters_have_no_byte_order(clang):
    file = write("s390x", BYTES, "one", 1)
    ours = merged(clang, file)
    assert records(ours) == records(clang.read(file)) and (ours["often"], ours["never"]) == (1, 0)


@pytest.mark.parametrize("flags", [MCDC, PGO], ids=["mcdc", "pgo"])
def test_a_mix_of_machines(clang, flags):
    write_with_stock(clang, flags, "out/native.profraw", 1)
    for n, machine in enumerate(MACHINES, 1):
        write(machine, flags, f"out/{machine}.profraw", n)
    ours = merged(clang, "out")
    assert records(ours) == records(clang.read()) and ours["often"] == (1400 if FULL else 800)
    Path("all").write_bytes(b"".join(file.read_bytes() for file in profiles()))
    assert "mixes pointer widths or byte orders" in libprofile("check", "all", status=1).stdout
    assert records(merged(clang, "all")) == records(ours)


def test_damage(machine):
    data = write(machine, PGO, "good", 1).read_bytes()
    order = ">" if machine == "s390x" else "<"

    def changed(at, kind, value):
        packed = struct.pack(order + kind, value)
        return data[:at] + packed + data[at + len(packed):]

    def field(name):
        return 16 + 8 * FIELDS[10].split().index(name)

    first_record = 128 + struct.unpack_from(order + "Q", data, field("ids"))[0]
    names = data.index(b"\x78\xda") + 12
    pair = data.index(struct.pack(order + "IIB", 0, 1, 2), names)
    bad = {f"cut{size}": (data[:size], "is cut short") for size in range(6, len(data), 13)} | {
        "future": (changed(8, "Q", 99), "has raw version 99"),
        "many": (changed(field("records"), "Q", 1 << 40), "is cut short"),
        "kinds": (changed(field("last_kind"), "Q", 7), "is damaged"),
        "pointer": (changed(first_record + 16, "I", 1 << 30), "is damaged"),
        "names": (changed(names, "B", data[names] ^ 1), "is damaged, in its function names"),
        "sites": (changed(pair + 4, "I", 2), "is damaged"),
        "pairs": (changed(pair + 8, "B", 200), "is damaged"),
        "tail": (data + b"garbage!", f"is damaged: what follows byte {len(data)} "),
        "second": (data + data[:-9], f"is cut short: the profile at byte {len(data)} "),
    }
    os.mkdir("bad")
    for name, (contents, _) in bad.items():
        Path(f"bad/{name}.profraw").write_bytes(contents)
    said = libprofile("merge", "-o", "sum", "bad", "good").stderr
    checked = libprofile("check", "bad", status=1).stdout
    for name, (_, cause) in bad.items():
        assert f"/{name}.profraw {cause}" in said and f"/{name}.profraw: {cause}" in checked
    libprofile("merge", "-o", "alone", "good")
    assert RawFile.load("sum") == RawFile.load("alone")


def test_report_passes_temporal_profiles_on(clang, machine):
    temporal = [*PGO, "-mllvm", "-pgo-temporal-instrumentation"]
    write(machine, temporal, "out/foreign.profraw", 1)
    write_with_stock(clang, temporal, "out/native.profraw", 2)
    assert libprofile("report", "out").stderr == ""
    show = [clang.tool("llvm-profdata"), "show", "--temporal-profile-traces", "--all-functions",
            "--counts"]
    run(clang.tool("llvm-profdata"), "merge", "out", "-o", "expected")
    shown = run(*show, "report/pgo.profdata").stdout
    assert "Temporal Profile Traces (samples=2 seen=2)" in shown
    assert sorted(shown.splitlines()) == sorted(run(*show, "expected").stdout.splitlines())

    write(machine, MCDC, "out/coverage.profraw", 1)
    assert "another kind of instrumentation" in libprofile("report", "out", status=1).stderr


def test_a_correlated_profile_is_left_to_llvm_profdata(clang):
    flags = ["-m32", *PGO, "-g", "-mllvm", "-profile-correlate=debug-info", "-mllvm", "-disable-vp"]
    write_with_stock(clang, flags, "one", 1)
    said = libprofile("merge", "-o", "sum", "one", status=1).stderr
    assert "one is a correlated profile of another kind of machine" in said


@pytest.mark.parametrize("kind", ["coverage", "mcdc", "pgo", "bytes"])
def test_stocks_windows_files(clang, kind):
    """Stock 22 wrote these under wine, for a program that calls `work` seven times."""
    file = Path(__file__).with_name("windows") / f"{kind}.raw"
    times = [file] * (1 if kind == "bytes" else 50)  # enough to carry out of a counter's low byte
    ours = merged(clang, *times)
    assert records(ours) == records(clang.read(*times))
    assert max(ours.counters["work"]) == (1 if kind == "bytes" else 350)
    assert "profile of 1 module" in libprofile("check", file).stdout


def test_a_correlated_windows_profile_is_not_called_damaged():
    file = RawFile.load(Path(__file__).with_name("windows") / "coverage.raw")
    header = file.header | dict.fromkeys(["records", "names", "counters_delta", "names_delta"], 0)
    words = [MAGIC, 10, *(header[name] for name in FIELDS[10].split())]
    Path("one").write_bytes(struct.pack("<16Q", *words) + file.ids + file.counters())
    assert "is a correlated profile of another" in libprofile("check", "one", status=1).stdout


def test_report(machine):
    for n in (1, 2):
        write(machine, MCDC, f"out/{n}.profraw", n)
    for binaries in ([], [machine]):
        assert libprofile("report", "out", *binaries).stderr == ""
        assert function_counts().items() >= {"often": 600, "seldom": 300, "never": 0}.items()


@pytest.mark.parametrize("name, flags", [
    ("Windows (PE)", ["--target=x86_64-windows-msvc", "-Wl,-entry:main,-force:unresolved"]),
    ("Mach-O", ["--target=arm64-apple-macos11", "-Wl,-undefined,dynamic_lookup"]),
    ("WebAssembly", ["--target=wasm32", "-Wl,--no-entry,--export-all,--allow-undefined"]),
], ids=["pe", "macho", "wasm"])
def test_binaries_that_are_not_elf(clang, name, flags):
    os.mkdir("bin")
    source("main.c", """
        int main(void) { return 0; }
    """, prelude=False)
    cc = [clang.tool("clang"), *flags, "-fno-rtlib-defaultlib", "main.c"]
    linking = ["-nostdlib", "-noprofilelib", "-fuse-ld=lld"]
    run(*cc, *COVERAGE, *linking, "-o", "bin/app.bin")
    run(*cc, *linking, "-o", "bin/plain.bin")
    run(*cc, *COVERAGE, "-c", "-o", "bin/object.o")
    Path("cut").write_bytes(Path("bin/app.bin").read_bytes()[:300])
    for file in ("bin/app.bin", "bin/plain.bin", "cut"):
        assert libprofile("check", file, status=1).stdout.startswith(
            f"{file}: is a {name} binary, and check reads only ELF binaries\n")
    assert re.findall(r"^(\S+):", libprofile("check", "bin").stdout, re.M) == ["bin/app.bin"]
