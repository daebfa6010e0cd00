"""Rust's doctests, which rustdoc builds, runs and deletes."""

import os
import shutil
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.tool import libprofile, under_run, write_files
from per_test.asking import ask, each_test, who
from report.reports import reported

LIBRARY = """/// ```
/// assert_eq!(p::sign(-2), -1);
/// ```
pub fn sign(n: i32) -> i32 {
    if n < 0 {
        return -1; // negative
    }
    1 // positive
}
/// ```should_panic
/// fn helper() -> u8 { p::same(1) }
/// assert_eq!(helper(), p::same(2));
/// ```
/// ```no_run
/// p::never();
/// ```
/// ```compile_fail
/// p::absent();
/// ```
/// ```
/// assert_eq!(std::env::args().count(), 1);
/// ```
pub fn same<T>(value: T) -> T {
    value // generic
}
pub fn never() {} // never
#[test] fn up() { sign(1); }
"""
LINES = {"src/lib.rs": {4: 2, 5: 2, 6: 1, 7: 1, 8: 1, 9: 2, 23: 2, 24: 2, 25: 2, 26: 0, 27: 1}}
CARGO = {"CARGO_NET_OFFLINE": "true", "CARGO_TARGET_DIR": "target"}
DOCTESTS = "cargo test --doc -p p"


def write_crate(edition=2024, more=""):
    need("cargo")
    manifest = f'[package]\nname = "p"\nversion = "0.1.0"\nedition = "{edition}"\n{more}'
    write_files({"Cargo.toml": manifest, "src/lib.rs": LIBRARY})


# From 2024, rustdoc makes one program of them all.
@pytest.mark.parametrize("edition", [2024, 2021])
def test_what_they_ran_of_the_library_is_counted(edition):
    write_crate(edition)
    each_test("cargo test", env=CARGO)
    assert reported("out") == reported("out", "target") == LINES
    assert who("negative", "src/lib.rs") == who("generic", "src/lib.rs", "target") == [DOCTESTS]
    (unit_tests,) = who("positive", "src/lib.rs")
    assert "/deps/p-" in unit_tests
    assert who("never", "src/lib.rs") == []


def test_a_library_that_has_no_code_until_a_doctest_instantiates_it():
    write_crate()
    write_files({"src/lib.rs": """/// ```
        /// p::apply(p::same(1));
        /// ```
        pub fn apply<T>(value: T) -> Option<T> {
            Some(value).map(|value| {
                value
            })
        }
        #[inline(always)] pub fn same(n: u8) -> u8 { n }
        pub fn idle<T>() {}
        """})
    under_run("cargo test --doc", "--coverage", env=CARGO)
    assert reported("out") == {"src/lib.rs": {4: 1, 5: 1, 6: 1, 7: 1, 8: 1, 9: 1, 10: 0}}


def test_a_projects_own_linker_runner_and_flags_stay():
    write_crate()
    host = run("rustc", "--print=host-tuple").stdout.strip()
    write_files({
        "my-clang": '#!/bin/sh\necho link >>"$LOG"; exec clang-22 "$@"\n',
        "runner": '#!/bin/sh\necho run >>"$LOG"; exec "$@"\n',
        ".cargo/config.toml": f'[target.{host}]\nlinker = "./my-clang"\nrunner = "./runner"\n'
                              '[build]\nrustdocflags = ["--cfg=own"]\n',
        # The doctest is there only with the flag.
        "src/lib.rs": "/// ```\n/// p::f();\n/// ```\n#[cfg(own)] struct S;\npub fn f() {}\n"})
    for script in ("my-clang", "runner"):
        os.chmod(script, 0o755)
    under_run("cargo test --doc", "--coverage", env=CARGO | {"LOG": os.path.abspath("log")})
    assert Path("log").read_text() == "link\nrun\n"
    assert reported("out") == {"src/lib.rs": {5: 1}}


def test_the_name_runs_the_same_doctests_again():
    write_crate(2021, '[features]\ndefault = []\nextra = []\n')
    each_test("cargo test --doc --no-default-features --features extra sign", env=CARGO)
    (name,) = who("negative", "src/lib.rs")
    assert name == f"{DOCTESTS} --features=extra --no-default-features -- sign"
    assert "1 passed" in run("sh", "-c", name, env=CARGO).stdout


@pytest.mark.slow
def test_those_of_an_earlier_build_are_left_out():
    write_crate()
    each_test("cargo test --doc", env=CARGO)
    # Every function stays in its place.
    Path("src/lib.rs").write_text(LIBRARY.replace("n < 0", "n < 1"))
    each_test("cargo build; cargo test --lib", env=CARGO)
    assert reported("out", warns="was rebuilt")["src/lib.rs"][6] == 0
    assert who("negative", "src/lib.rs", says=f"{DOCTESTS} ran a binary that is gone") == [DOCTESTS]
    each_test("cargo test --doc", env=CARGO)
    assert reported("out", warns="was rebuilt") == LINES
    assert ask("src/lib.rs:6") == [DOCTESTS]


def test_the_mapping_goes_with_the_profiles():
    write_crate()
    under_run("cargo test --lib", "--coverage", env=CARGO)
    shutil.move("out", "first")
    under_run("cargo test --doc", "--coverage", env=CARGO)
    assert reported("first", "out", "target") == LINES
    assert reported("first")["src/lib.rs"][6] == 0
    (mapping,) = Path("out/doctests").iterdir()
    mapping.write_bytes(mapping.read_bytes()[:-1])
    damage, loss = libprofile("report", "first", "out", "target").stderr.splitlines()
    assert damage == f"libprofile: {mapping}: is cut short or damaged; skipped"
    assert "has a profile whose binary is gone" in loss
