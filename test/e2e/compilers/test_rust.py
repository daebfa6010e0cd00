"""Rust on stable, by the commands in docs/rust.md."""

import os
import re
import shutil
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.compilers import COVERAGE, Clang
from kit.config import ARCHIVE, ROOT, TOOLS
from kit.outputs import profiles
from kit.programs import source
from kit.tool import LIBPROFILE, function_counts, libprofile, under_run, write_files

PAGE = (ROOT / "docs" / "rust.md").read_text()
COMMAND, RECIPE, CHECK, LLVM_COV, MIXED = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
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
    write_files({"Cargo.toml": MANIFEST, "src/lib.rs": LIBRARY,
                 "tests/integration.rs": INTEGRATION})


def shell(script, status=0, **env):
    settings = {"LIBPROFILE_DIR": ARCHIVE.parent, "CARGO_NET_OFFLINE": "true",
                "CARGO_TARGET_DIR": "target", "RUST_TEST_THREADS": 1,
                "PATH": f"{LIBPROFILE.parent}:{os.environ['PATH']}:{TOOLS}/cargo-llvm-cov/bin"}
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
    ours = SETTINGS.replace("-Cinstrument-coverage", flag).replace("%c", "")
    # Symbol names depend on the flags, so both builds get the same, and only the archive differs.
    shutil.copytree(ARCHIVE.parent / "libprofile", "lib/libprofile", symlinks=True)
    found = {}
    for runtime in "ours", "rustc":
        if runtime == "ours":
            shutil.copy(ARCHIVE, "lib")
        else:
            Path("lib/libprofile.a").write_text("!<arch>\n")
        assert "LLVM Profile" not in shell(ours + "cargo test", LIBPROFILE_DIR="lib").stderr
        first = read(clang)
        shell(ours + "cargo test\n" + CHECK, status=int(runtime != "ours"), LIBPROFILE_DIR="lib")
        found[runtime] = first, read(clang)
        assert [calls(records, "work") for records in found[runtime]] == [7, 14]
        shutil.rmtree("profiles")
        shutil.rmtree("target")
    assert found["ours"] == found["rustc"]


def write_workspace():
    """Three crates, C from build.rs, a shared library, a doctest, and a test that aborts."""
    write_files({
        "Cargo.toml": MANIFEST + '[lib]\ncrate-type = ["rlib", "cdylib"]\n'
                      '[dependencies]\ninner = { path = "inner" }\n[workspace]\n',
        "src/lib.rs": "/// ```\n/// sample::work();\n/// ```" + LIBRARY + """
            extern "C" { fn in_c(); }
            pub fn others() { inner::in_inner(); unsafe { in_c() } }
        """,
        "inner/Cargo.toml": MANIFEST.replace("sample", "inner") + "[lib]\ntest = false\n",
        "inner/src/lib.rs": "#[no_mangle] #[inline(never)] pub fn in_inner() { "
                            "std::hint::black_box::<fn()>(|| ())(); }",
        "native.c": "void in_c(void) {}\n",
        "build.rs": """fn main() {
            let script = "$CC $CFLAGS -fPIC -c native.c -o $OUT_DIR/native.o && \\
                          ar rc $OUT_DIR/libnative.a $OUT_DIR/native.o";
            let status = std::process::Command::new("sh").args(["-c", script]).status();
            assert!(status.unwrap().success());
            println!("cargo:rustc-link-search={}", std::env::var("OUT_DIR").unwrap());
            println!("cargo:rustc-link-lib=static=native");
        }""",
        "tests/last.rs": "#[test] fn aborts() { sample::others(); sample::others(); "
                         "std::process::abort() }",
    })


WORKSPACE_CALLS = {"work": 7, "in_inner": 2, "in_c": 2}
TESTS_FAILED = 101


def workspace_calls(clang):
    records = read(clang)
    return {name: calls(records, name) for name in WORKSPACE_CALLS}


@pytest.mark.parametrize("version, c_is_shared", [(14, False), (14, True), (19, False), (22, False)])
def test_the_command_on_a_workspace(version, c_is_shared):
    write_workspace()
    if c_is_shared:
        script = Path("build.rs").read_text().replace("static=", "dylib=")
        shared = '"$CC -shared -fPIC native.c -o $OUT_DIR/libnative.so";'
        Path("build.rs").write_text(re.sub(r'"\$CC .*?";', shared, script, flags=re.S))
    run_line, report_line = COMMAND.splitlines()
    said = shell(run_line, status=TESTS_FAILED, CC=Clang(version).tool("clang")).stderr
    assert "LLVM Profile" not in said and "libprofile:" not in said and "warning" not in said
    assert "error: 1 target failed" in said
    shell(report_line + " && " + CHECK)
    assert (function_counts()["in_inner"], function_counts()["in_c"]) == (2, 2)
    assert "build.rs" not in Path("report/coverage.lcov").read_text()


def test_the_command_for_pgo(clang):
    write_workspace()
    said = shell("libprofile run --pgo cargo test --no-fail-fast", status=TESTS_FAILED,
                 CC=clang.tool("clang")).stderr
    assert "LLVM Profile" not in said and "error: 1 target failed" in said
    assert workspace_calls(clang) == WORKSPACE_CALLS
    (flag,) = re.findall(r"-Cprofile-use=.*", libprofile("report", "profiles").stdout)
    assert "warning" not in shell("cargo build", RUSTFLAGS=flag, CC="gcc").stderr


def test_the_command_keeps_cargos_settings_and_its_ordinary_build(clang):
    write_files({
        ".cargo/config.toml": '[build]\nrustflags = ["--cfg", "configured"]\n',
        "src/lib.rs": LIBRARY + '#[cfg(all(test, not(configured)))] compile_error!("lost");',
        "wrapper": '#!/bin/sh\necho "$@" >>wrapped; exec "$@"\n',
    })
    os.chmod("wrapper", 0o755)
    shell("cargo test")
    shell("libprofile run --coverage cargo test", RUSTC_WRAPPER=os.path.abspath("wrapper"))
    assert calls(read(clang), "work") == 7
    assert "--crate-name sample" in Path("wrapped").read_text()
    assert "Compiling" not in shell("cargo test").stderr
    # A training build has the ordinary one's symbols, and so its file names.
    assert "Compiling" in shell("libprofile run --pgo -o pgo cargo test").stderr
    assert "Compiling" in shell("cargo test").stderr
    assert not list(Path().glob("*.profraw"))


@pytest.mark.parametrize("linker", ["", "-Clinker-features=-lld", "-Clinker=clang-22"])
def test_the_command_reaches_a_rustc_that_is_called_directly(clang, linker):
    Path("main.rs").write_text("fn main() { lib::work(); lib::work(); std::process::abort() }")
    rustc = f"rustc -Cinstrument-coverage --edition=2021 {linker}"
    under_run(f"{rustc} --crate-type=lib src/lib.rs && {rustc} main.rs --extern lib=liblib.rlib && "
              "! ./main")
    assert clang.read()["work"] == 2


def test_the_recipe_keeps_any_number_of_crates_and_c_live(clang):
    write_workspace()
    said = shell(RECIPE, status=TESTS_FAILED, CC=clang.tool("clang"), CFLAGS=" ".join(COVERAGE))
    assert "LLVM Profile" not in said.stderr
    assert workspace_calls(clang) == WORKSPACE_CALLS
    assert set(re.findall(r"live mode: +(.*)", shell(CHECK).stdout)) == {"yes"}


def test_the_recipe_for_cargo_llvm_cov(clang):
    need(shutil.which("cargo-llvm-cov") or TOOLS / "cargo-llvm-cov/bin/cargo-llvm-cov")
    write_workspace()
    said = shell(LLVM_COV, CC=clang.tool("clang"), CFLAGS=" ".join(COVERAGE),
                 LLVM_COV=clang.tool("llvm-cov"), LLVM_PROFDATA=clang.tool("llvm-profdata"))
    assert "LLVM Profile" not in said.stderr
    assert (function_counts(".")["in_inner"], function_counts(".")["in_c"]) == (2, 2)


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
