"""From `run --pgo`, by way of `report`, to `run --pgo-use`."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.compilers import Clang
from kit.tool import libprofile, under_run, write_files

C_PROJECT = {
    "app.c": "__attribute__((noinline)) static int hot(int n) { return n % 97 ? n : 3; }\n"
             "int main(void) { volatile int n; for (int i = 0; i < 1000; i++) n = hot(i); }\n",
    "other.c": "int main(int count, char **words) { return count > 1 && words[1][0]; }\n",
    "Makefile": "CFLAGS = -O1 -Werror\nall: app other app.ll\n"
                "app.ll: app.c\n\t$(CC) $(CFLAGS) -S -emit-llvm $<\n",
}
CRATE = {
    "Cargo.toml": '[package]\nname="app"\nversion="0.1.0"\nedition="2021"\n',
    ".cargo/config.toml": '[build]\nrustflags=["--emit=llvm-ir"]\n',
    "src/main.rs": """use std::hint::black_box;
        #[inline(never)] fn hot(x: u64) -> u64 { if x % 97 == 0 { black_box(x) / 3 } else { x } }
        fn main() { black_box((0..black_box(1000)).map(hot).sum::<u64>()); }""",
}
PROFILE = "report/pgo.profdata"


def calls_of_hot(file):
    code = Path(file).read_text()
    found = re.search(r"^define .*hot.*!prof (!\d+)", code, re.M)
    return found and int(re.search(rf'^{found[1]} = .*entry_count", i64 (\d+)', code, re.M)[1])


def use(*command, profile=PROFILE, **more):
    return libprofile("run", "--pgo-use", profile, "--", *command, **more)


def train(compiler):
    write_files(C_PROJECT)
    under_run(f"make CC={compiler} app && ./app && rm app", "--pgo")


@pytest.mark.parametrize("version", [14, 22])
def test_a_round_under_make_with_the_line_that_report_prints(version):
    compiler = Clang(version).tool("clang")
    train(compiler)
    printed = libprofile("report", "-o", "it's here", "out").stdout
    (line,) = re.findall(r"libprofile (run --pgo-use .*) COMMAND", printed)
    assert "libprofile:" not in libprofile(*shlex.split(line), "make", f"CC={compiler}").stderr
    assert calls_of_hot("app.ll") == 1000
    assert "not instrumented" in libprofile("check", "app").stdout
    assert not os.path.exists("profiles")
    assert "clean it first" in libprofile(*shlex.split(line), "make", f"CC={compiler}").stderr


def test_a_trial_gets_no_warning_about_the_profile(clang):
    train(clang.tool("clang"))
    libprofile("report", "out")
    shutil.copy("other.c", "conftest.c")
    for flags in (["-c"], []):
        assert "warning" not in use(clang.tool("clang"), "-O1", *flags, "conftest.c").stderr


@pytest.mark.slow
def test_a_round_under_cargo_with_no_cleaning():
    write_files(CRATE)
    build = [need("cargo"), "build", "--release", "--offline"]

    def state():
        (code,) = Path("target/release/deps").glob("app-*.ll")
        return calls_of_hot(code), b"__llvm_prf_cnts" in Path("target/release/app").read_bytes()

    run(*build)
    under_run("cargo run --release --offline", "--pgo")
    assert state() == (None, True)
    libprofile("report", "out")
    assert "warning" not in use(*build).stderr and state() == (1000, False)
    assert "Compiling" not in use(*build).stderr
    under_run("cargo run --release --offline", "--pgo")
    libprofile("report", "-o", "second", "out")
    use(*build, profile="second/pgo.profdata")
    assert state() == (2000, False)
    run(*build)
    assert state() == (None, False)


def test_a_file_that_cannot_serve_is_refused_before_the_command_starts(clang):
    cc = clang.tool("clang")
    train(cc)
    libprofile("report", "out")
    libprofile("run", "--coverage", "--", "sh", "-c", f"{cc} app.c && ./a.out")
    run(clang.tool("llvm-profdata"), "merge", "profiles", "-o", "coverage")
    os.mkfifo("pipe")
    Path("cut").write_bytes(Path(PROFILE).read_bytes()[:60])
    for profile, compiler, cause in [
        ("absent", cc, "No such file"), ("out", cc, "is a folder"), ("app.c", cc, "not a profile"),
        ("pipe", cc, "not a profile"), (next(Path("out").iterdir()), cc, "is a raw profile"),
        ("coverage", cc, "for coverage"), ("cut", cc, "cut short"),
        (PROFILE, Clang(14).tool("clang"), "too new for"),
    ]:
        said = use("touch", "started", profile=profile, env={"CC": compiler}, status=1).stderr
        assert cause in said and not os.path.exists("started")
    use("make", f"CC={cc}", env={"CC": Clang(14).tool("clang")})
    assert "name the profile" in libprofile("run", "--pgo-use", "--", "make", status=2).stderr


def test_rustc_does_not_build_without_a_profile_that_is_too_new(clang):
    train(clang.tool("clang"))
    libprofile("report", "out")
    contents = bytearray(Path(PROFILE).read_bytes())
    contents[8] = 99
    Path(PROFILE).write_bytes(contents)
    write_files(CRATE)
    need("rustc")
    assert "too new for" in use("rustc", "src/main.rs", status=1).stderr
    assert not os.path.exists("main")
