"""Objects that nothing links, and those whose code is missing from a report."""

import os
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.compilers import CLANGS, COVERAGE, MCDC, Clang
from kit.tool import under_run, write_files
from report.reports import backdate, lcov, program, reported

FILES = {"main.c": "void used(void); int main(void) { used(); }\n",
         "used.c": "void used(void) {}\nstatic inline void idle(void) {}\n",
         "other.c": "void other(void) {}\n"}


OTHER = """extern int elsewhere;
int other(int n) {
    return n > 1 && elsewhere ? 1 : 2;
}
int alias(int) __attribute__((alias("other")));
static inline void unused(void) {}
"""
WITH_OTHER = {"main.c": {1: 1}, "used.c": {1: 1, 2: 0}, "other.c": {2: 0, 3: 0, 4: 0, 6: 0}}


def link_the_used():
    write_files(FILES | {"other.c": OTHER})
    program("app", "main.c", "used.c")


@pytest.mark.parametrize("lto", ["-flto", "-flto=thin"])
def test_bitcode_that_nothing_links_is_counted(lto):
    write_files(FILES | {"other.c": OTHER})
    clang = Clang(22)
    for name in ("used", "other"):
        clang.compile(f"{name}.o", f"{name}.c", lto, *COVERAGE)
    run(clang.tool("llvm-ar"), "rcs", "lib.a", "used.o", "other.o")
    program("app", "main.c", "lib.a", lto, "-fuse-ld=lld")
    assert reported("out", "app", "other.o") == WITH_OTHER
    os.remove("other.o")
    assert reported() == WITH_OTHER


def assert_bitcode_reports_as_machine_code(clang, source, *flags, lto="-flto"):
    cxx = source.endswith(".cc")
    clang.compile("unlinked.o", source, *flags, cxx=cxx)
    lines, whole = reported(), lcov()
    assert set(lines[source].values()) == {0}
    clang.compile("unlinked.o", source, *flags, *lto.split(), cxx=cxx)
    assert Path("unlinked.o").read_bytes()[:4] in (b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B")
    assert (reported(), lcov()) == (lines, whole)


@pytest.mark.parametrize("lto", ["-flto", "-flto=thin -fsplit-lto-unit -fwhole-program-vtables"],
                         ids=["full", "split"])
@pytest.mark.parametrize("version", CLANGS)
def test_the_bitcode_of_each_clang(version, lto):
    link_the_used()
    write_files({"big.cc": """
        #define BOTH(a, b) ((a) && (b))
        struct Base { virtual int f(int n) { return BOTH(n, n > 2); } virtual ~Base(); };
        Base::~Base() {}
        template <int N> int sum(Base &b) { return b.f(N) + sum<N - 1>(b); }
        template <> int sum<0>(Base &) { return 0; }
        const double table[] = {1.5, 2.5};
        const char *words[] = {"one", "two words"};
        extern "C" void *choose() { return nullptr; }
        #if __clang_major__ != 16 // which crashes when it splits the object
        void chosen() __attribute__((ifunc("choose")));
        #endif
        int all(Base &b) { return sum<200>(b) + table[b.f(0)]; }"""})
    flags = ["-O2", "-g", "-fvisibility=hidden", *(MCDC if version >= 18 else COVERAGE)]
    assert_bitcode_reports_as_machine_code(Clang(version), "big.cc", *flags, lto=lto)


@pytest.mark.parametrize("target", ["arm64-apple-macos11", "x86_64-windows-msvc", "s390x-linux-gnu",
                                    "wasm32"])
def test_the_bitcode_of_other_systems(target):
    link_the_used()
    write_files({"other.c": OTHER.replace("int alias", "// ")})
    assert_bitcode_reports_as_machine_code(Clang(22), "other.c", f"--target={target}", *COVERAGE)


def test_a_rust_library_of_bitcode():
    link_the_used()
    write_files({"lib.rs": "pub fn f() -> u8 {\n    1\n}\n"})
    run(need("rustc"), "--crate-type=rlib", "-Cinstrument-coverage", "-Clinker-plugin-lto", "lib.rs")
    assert reported()["lib.rs"] == {1: 0, 2: 0, 3: 0}


def test_bitcode_that_is_no_instrumented_object_is_passed_over():
    link_the_used()
    Clang(22).compile("plain.o", "other.c", "-flto")
    Clang(22).compile("other.o", "other.c", "-save-temps", *COVERAGE)
    os.remove("other.o")
    assert Path("other.bc").exists() and set(reported()) == {"main.c", "used.c"}


def test_damaged_bitcode_is_named():
    link_the_used()
    bitcode = Path(Clang(22).compile("other.o", "other.c", "-flto", *COVERAGE))
    bitcode.write_bytes(bitcode.read_bytes()[:1000])
    assert set(reported(warns=r"other\.o: has bitcode that is damaged")) == {"main.c", "used.c"}


def test_a_plain_object_is_named_though_an_archive_has_its_neighbours():
    write_files(FILES)
    clang = Clang(22)
    backdate(clang.compile("used.o", "used.c", *COVERAGE))
    clang.compile("other.o", "other.c")
    run(clang.tool("llvm-ar"), "rcs", "a.a", "used.o", "other.o")
    program("app", "main.c", "a.a")
    reported(warns=r"other\.c is missing from the report")


@pytest.mark.parametrize("flag", ["", "-ffreestanding", "-frecord-command-line"],
                         ids=["driver", "front_end", "own_record"])
def test_an_object_that_opted_out_is_not(flag):
    write_files(FILES)
    under_run(f"""clang-22 -c main.c used.c
                  clang-22 -c other.c -Werror -fno-profile-instr-generate {flag}
                  clang-22 *.o -o app && ./app""", "--coverage")
    backdate("main.o", "used.o")
    assert set(reported()) == {"main.c", "used.c"}
