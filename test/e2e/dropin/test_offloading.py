"""The parts of stock's writer that offloading libraries and embedded programs call."""

from pathlib import Path

import pytest
from kit.commands import run_profiled
from kit.compilers import CLANGS, COVERAGE, PGO, RUNTIMES, STOCK_CLANGS, Clang, each_mode
from kit.config import FULL
from kit.outputs import LIVE, PLAIN, file_names
from kit.programs import build, build_main, cached_object
from kit.rawfile import RawFile, native_version

# A library stands for the device: the host writes a profile of sections that are not its own.
DEVICE = """
#define BOUNDS(name) *next++ = __llvm_profile_begin_##name(), *next++ = __llvm_profile_end_##name()
__attribute__((visibility("hidden"))) int __llvm_profile_runtime;
void idle(void) {}
void kernel(int n) { if (n) kernel(n - 1); }
uint64_t describe(const void **next) {
    BOUNDS(data), BOUNDS(counters), BOUNDS(names);
    return __llvm_profile_get_version();
}
"""
HOST = """
int __llvm_write_custom_profile(const char *, ...);
uint64_t describe(const void **);
void kernel(int);
static int save(const char *target, int with_version) {
    const void *s[6];
    const uint64_t word = describe(s), *const version = with_version ? &word : NULL;
#if __clang_major__ >= 23
    return __llvm_write_custom_profile(target, s[0], s[1], s[2], s[3], NULL, NULL, s[4], s[5],
                                       version);
#else
    return __llvm_write_custom_profile(target, s[0], s[1], s[2], s[3], s[4], s[5], version);
#endif
}
"""


def build_host(clang, body, runtime, host=COVERAGE, device=COVERAGE):
    library = build(clang, DEVICE, *device, "-shared", "-fPIC", name="device.so", runtime="stock")
    return build_main(clang, body, *host, library, before=HOST, runtime=runtime)


def read(clang, file):
    if native_version(clang) == 11:
        file = RawFile.load(file).save_as(10, "older.profraw")
    return clang.read(file)


@pytest.mark.parametrize("version", [version for version in CLANGS if version >= 22])
@pytest.mark.parametrize("device, with_version", [(COVERAGE, 0), (COVERAGE, 1), (PGO, 1)],
                         ids=["no-word", "same-word", "other-word"])
def test_another_modules_sections_give_stocks_profile(version, device, with_version):
    clang, texts = Clang(version), []
    for runtime in RUNTIMES:
        program = build_host(clang, f"""
            work();
            kernel(1);
            if (save("gpu", {with_version})) return 1;
            kernel(2);
            return save("gpu", {with_version});""", runtime, device=device)
        assert run_profiled(f"{runtime}/p.profraw", program).stderr == ""
        assert file_names(runtime) == ["gpu.p.profraw", "p.profraw"]
        profile, own = read(clang, f"{runtime}/gpu.p.profraw"), read(clang, f"{runtime}/p.profraw")
        assert (profile["describe"], profile["idle"], "work" in profile.counters) == (2, 0, False)
        assert sorted(profile.counters["kernel"]) == [3, 5]
        assert (own["work"], "kernel" in own.counters) == (1, False)
        texts.append(profile.text)
    assert texts[0] == texts[1] == texts[2]


if FULL:

    def test_uniform_counters_are_written_as_stock_writes_them():
        """Only code for a GPU has them, so the sections are made by hand, at a fixed address."""
        body = """
            struct { uint64_t record[9], counters[2], uniform[3]; char names[8]; } *const d =
                mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0);
            *d = (typeof(*d)){{1, 2, 72, 88, 0, 0, 0, 2}, {5, 6}, {7, 8, 9}, "\\3\\0abc"};
            return __llvm_write_custom_profile("gpu", d->record, d->record + 9, d->counters,
                d->counters + 2, d->uniform, d->uniform + 3, d->names, d->names + 5, NULL);"""
        written = set()
        for runtime in RUNTIMES:
            program = build_main(Clang(23), body, *COVERAGE, "-Wl,--build-id=none", runtime=runtime,
                                 before="int __llvm_write_custom_profile(const char *, ...);")
            assert run_profiled(f"{runtime}/p.profraw", program).stderr == ""
            written.add(Path(runtime, "gpu.p.profraw").read_bytes())
        [contents] = written
        assert b"".join(count.to_bytes(8, "little") for count in range(5, 10)) in contents


@pytest.mark.parametrize("name, first", [(PLAIN, "__llvm_profile_dump();"), (LIVE, "")],
                         ids=["dumped", "live"])
def test_nothing_is_written_after_a_dump_or_in_live_mode(clang, name, first):
    program = build_host(clang, f'{first} return save("gpu", 1);', "static")
    assert "Note: Profile data not written" in run_profiled(name, program).stderr
    assert len(file_names()) == 1


@pytest.mark.parametrize("runtime", RUNTIMES)
@each_mode
def test_a_library_finds_the_call_in_the_program(clang, runtime, mode):
    """So OpenMP's library does, by a weak reference."""
    library = build(clang, """
        int __llvm_write_custom_profile() __attribute__((weak));
        int missing(void) { return !__llvm_write_custom_profile; }
        """, "-shared", "-fPIC", name="offload.so", runtime=[])
    program = build_main(clang, "int missing(void); return missing();", *mode, library,
                         runtime=runtime)
    assert run_profiled(PLAIN, program, status=None).returncode == 0


PADDINGS = r"""
int __llvm_profile_get_padding_sizes_for_counters(PARAMETERS);
int __llvm_write_binary_ids(void *);
int main(void) {
    for (uint64_t n = 0; n < 9; n++) {
        uint64_t p[8] = {99, 99, 99, 99, 99, 99, 99, 99};
        __llvm_profile_get_padding_sizes_for_counters(ARGUMENTS);
        TIMES(8) printf("%lu ", p[i_]);
    }
    printf("%d", __llvm_write_binary_ids(NULL));
}
"""
# The sizes of records, counters, bitmap, uniform counters, names, vtables and their names.
SIZES = {7: "n, n + 1, 3 * n", 8: "48 * n, n + 1, 3 * n", 9: "64 * n, n + 1, 5 * n, 3 * n",
         10: "64 * n, n + 1, 5 * n, 3 * n, 24 * n, 7 * n",
         11: "72 * n, n + 1, 5 * n, 8 * n, 3 * n, 24 * n, 7 * n"}


@pytest.mark.parametrize("version", STOCK_CLANGS)
def test_padding_sizes_and_the_size_of_the_ids_are_stocks(version):
    clang = Clang(version)
    sizes = SIZES[native_version(clang)]
    places = ", ".join(f"p + {index}" for index in range(sizes.count(",") + 1))
    types = ", ".join(sorted(["uint64_t", "uint64_t *"] * (sizes.count(",") + 1)))
    code = cached_object(clang, PADDINGS, *COVERAGE, f"-DPARAMETERS={types}",
                         f"-DARGUMENTS={sizes}, {places}")
    for build_id, size in ("none", 0), ("0x" + "ab" * 16, 24):
        flag = f"-Wl,--build-id={build_id}"
        stock, ours = (run_profiled(PLAIN, clang.link("app", code, *COVERAGE, flag,
                                                      runtime=runtime)).stdout.split()
                       for runtime in ("stock", "static"))
        assert ours[:-1] == stock[:-1]
        assert int(ours[-1]) == RawFile.load(PLAIN).header["ids"] == size
        # Stock 13 may overlook the id.
        assert stock[-1] == ours[-1] or version == 13


def test_a_writer_for_the_ids_is_refused(clang):
    program = build_main(clang, "return __llvm_write_binary_ids(argv) != -1;",
                         before="int __llvm_write_binary_ids(void *);")
    assert run_profiled(PLAIN, program, status=None).returncode == 0


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_variant_flag_that_is_not_known_reaches_the_file(clang, runtime):
    word = cached_object(clang, "uint64_t __llvm_profile_raw_version = 10 | 1ULL << 54;",
                         name="word.o")
    program = build_main(clang, "TIMES(3) work();", *COVERAGE, word, runtime=runtime)
    for _ in range(2):
        assert run_profiled("out/%m.profraw", program).stderr == ""
    [file] = Path("out").iterdir()
    profile = RawFile.load(file)
    assert (profile.variant, profile.counters()[:8]) == (1 << 54, (6).to_bytes(8, "little"))
