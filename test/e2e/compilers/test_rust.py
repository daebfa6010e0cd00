"""Rust on stable, by the commands in docs/rust.md."""

import re
import shutil
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.compilers import COVERAGE, Clang
from kit.config import ARCHIVE, ROOT
from kit.outputs import profiles
from kit.programs import source

PAGE = (ROOT / "docs" / "rust.md").read_text()
RECIPE, CHECK, MIXED = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
SETTINGS = RECIPE.replace("cargo test\n", "")

MANIFEST = """[package]
name = "sample"
version = "0.1.0"
edition = "2021"
"""
LIBRARY = """
#[no_mangle]
#[inline(never)]
pub extern "C" fn work() { std::hint::black_box(0); }

#[test]
fn unit() { for _ in 0..3 { work() } }
"""
INTEGRATION = """
#[test]
fn integration() { for _ in 0..4 { sample::work() } }
"""


@pytest.fixture(autouse=True)
def crate(own_directory):
    need("cargo")
    for name, text in [("Cargo.toml", MANIFEST), ("src/lib.rs", LIBRARY),
                       ("tests/integration.rs", INTEGRATION)]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def shell(script, status=0, **env):
    settings = {"LIBPROFILE_DIR": ARCHIVE.parent, "CARGO_NET_OFFLINE": "true",
                "CARGO_TARGET_DIR": "target", "RUST_TEST_THREADS": 1}
    return run("sh", "-ec", script, env=settings | env, status=status, timeout=300)


def read(clang):
    """Each record's name and counters. A name recurs, as each crate hashes a function anew."""
    text = clang.read(*profiles("profiles")).text
    pattern = r"^(.+)\n# Func Hash:\n\d+\n# Num Counters:\n\d+\n# Counter Values:\n((?:\d+\n)+)"
    return [(name, values.split()) for name, values in re.findall(pattern, text, re.MULTILINE)]


def calls(records, function):
    return sum(int(counters[0]) for name, counters in records if name == function)


@pytest.mark.parametrize("flag", ["-Cinstrument-coverage", "-Cprofile-generate"])
def test_the_recipe_links_libprofile_and_counts_as_rustcs_runtime_does(clang, flag):
    ours = SETTINGS.replace("-Cinstrument-coverage", flag)
    # Symbol names depend on the flags, so both builds get the same, and only the archive differs.
    Path("lib").mkdir()
    found = {}
    for runtime in "ours", "rustc":
        if runtime == "ours":
            shutil.copy(ARCHIVE, "lib")
        else:
            Path("lib/libprofile.a").write_text("!<arch>\n")
        assert "LLVM Profile" not in shell(ours + "cargo test", LIBPROFILE_DIR="lib").stderr
        first = read(clang)
        shell(ours + CHECK, status=0 if runtime == "ours" else 1, LIBPROFILE_DIR="lib")
        found[runtime] = first, read(clang)
        assert [calls(records, "work") for records in found[runtime]] == [7, 14]
        shutil.rmtree("profiles")
        shutil.rmtree("target")
    assert found["ours"] == found["rustc"]


def test_the_recipe_as_printed(clang):
    assert shell(RECIPE + CHECK).stdout.count("Wrote raw version 10") >= 2
    assert calls(read(clang), "work") == 14


def test_the_recipe_serves_build_scripts_doctests_and_cdylibs(clang):
    Path("Cargo.toml").write_text(MANIFEST + '[lib]\ncrate-type = ["rlib", "cdylib"]\n')
    Path("build.rs").write_text("fn main() {}")
    Path("src/lib.rs").write_text("/// ```\n/// sample::work();\n/// ```" + LIBRARY)
    shell(RECIPE)
    # The doctest links and runs, but rustdoc gives it no start-up code.
    assert calls(read(clang), "work") == 3 + 4
    shell(SETTINGS + "cargo build")
    assert "prf_this_binary" in run("nm", "target/debug/libsample.so").stdout


def test_a_c_library_of_another_llvm_gives_files_for_one_reader(clang):
    Clang(14).link("libold.so", source("old.c", "void old(void) {}"), *COVERAGE, "-shared", "-fPIC")
    Path("tests/integration.rs").write_text(INTEGRATION + """
        #[link(name = "old")]
        extern "C" { fn old(); }
        #[test]
        fn calls_c() { for _ in 0..5 { unsafe { old() } } }
    """)
    shell(SETTINGS + MIXED, LIBRARY_PATH=Path.cwd(), LD_LIBRARY_PATH=Path.cwd())
    assert (calls(read(clang), "work"), calls(read(clang), "old")) == (7, 5)
