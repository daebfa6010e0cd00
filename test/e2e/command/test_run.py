"""`libprofile run`: what it passes on, and the links that it must change or leave alone."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS, native
from kit.commands import need, run
from kit.compilers import CLANGS, COVERAGE, LINKERS, Clang, symbols, uses_libprofile
from kit.config import ROOT
from kit.outputs import profiles
from kit.programs import source
from kit.tool import LIBPROFILE, function_counts, libprofile, under_run, write_files

KILLED_AFTER_SEVEN = "int raise(int);" + SEVEN_CALLS.replace("return n != 7", "raise(9)")
INDIRECT = "void (*volatile target)(void);\nvoid call(void) { if (target) target(); }\n"
each_flag = pytest.mark.parametrize("flag", ["--coverage", "--pgo"])


@pytest.fixture(autouse=True)
def sources(own_directory):
    source("main.c", KILLED_AFTER_SEVEN, prelude=False)
    source("calm.c", SEVEN_CALLS, prelude=False)
    source("indirect.c", INDIRECT, prelude=False)


@pytest.fixture
def cc(clang):
    return clang.tool("clang")


def test_help_and_version():
    header = (ROOT / "include/libprofile/libprofile.h").read_text()
    numbers = ".".join(re.findall(r"LIBPROFILE_VERSION_[A-Z]+ (\d+)", header))
    assert libprofile("--version").stdout == f"libprofile {numbers}\n"
    for command in ("run", "report", "check", "merge"):
        assert f"\n  {command} " in libprofile("--help").stdout
        assert libprofile(command, "--help").stdout.startswith(f"usage: libprofile {command} ")
        assert f"usage: libprofile {command}" in libprofile(command, status=2).stderr
        assert "--wrong" in libprofile(command, "--wrong", status=2).stderr
    assert 'no command "wrong"' in libprofile("wrong", status=2).stderr
    assert "choose one" in libprofile("run", "--pgo", "--coverage", "true", status=2).stderr


def test_it_ends_as_the_command_did():
    under_run("exit 42", status=42)
    under_run("kill -SEGV $$", status=-signal.SIGSEGV)
    assert libprofile("run", "absent", status=127).stderr == (
        "libprofile: cannot run absent: No such file or directory\n")
    for line in (["CC=clang", "true"], ["make check"]):
        assert "sh -c" in libprofile("run", *line, status=127).stderr
    libprofile("run", "./main.c", status=126)
    assert libprofile("run", "cat", "-n", input="text").stdout == "     1\ttext"


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_signals_are_passed_on(name):
    os.mkdir("scratch")
    child = ("import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals());"
             "print(flush=True); sys.exit(signal.sigwait(signal.valid_signals()))")
    with subprocess.Popen([LIBPROFILE, "run", "--", need("python3"), "-c", child],
                          env=os.environ | {"TMPDIR": os.path.abspath("scratch")},
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.send_signal(signal.Signals[f"SIG{name}"])
    assert process.returncode == signal.Signals[f"SIG{name}"]
    assert os.listdir("scratch") == []


def test_a_signal_arrives_once_whether_it_is_sent_to_the_group_or_to_run_alone():
    """Real-time signals are queued, and the lowest comes first."""
    child = """if True:
        import os, signal
        first, last = signal.SIGRTMIN, signal.SIGRTMIN + 1
        signal.pthread_sigmask(signal.SIG_BLOCK, [first, last])
        for target in [0, os.getppid(), 0, 0, os.getppid()]:
            os.kill(target, first)
            os.kill(os.getppid(), last)
            signal.sigwait([last])
            print(len(list(iter(lambda: signal.sigtimedwait([first], 0), None))))"""
    result = run(need("setsid"), "-w", LIBPROFILE, "run", "--", need("python3"), "-c", child)
    assert result.stdout.split() == ["1"] * 5


def test_built_tests_run_with_no_writable_tmpdir(clang):
    program = clang.link("app", "calm.c", *COVERAGE)
    assert under_run(program, env={"TMPDIR": "/proc/self"}).stderr == ""
    assert clang.read()["work"] == 7


def test_the_users_variables_are_kept(clang, cc):
    source("needs.c", "_Static_assert(MINE == 1, \"\");", prelude=False)
    env = {"CCC_OVERRIDE_OPTIONS": "# +-DMINE=1", "LIBPROFILE_OPTIONS": "raw_version=8"}
    under_run(f"{cc} main.c needs.c && ! ./a.out", "--coverage", env=env)
    assert Clang(14).read()["work"] == 7


def test_one_run_inside_another(clang, cc):
    under_run(f"{LIBPROFILE} run -o inner -- sh -c '{cc} main.c && ! ./a.out'", "--coverage")
    assert clang.read(*profiles("inner"))["work"] == 7


def test_awkward_names_everywhere(cc):
    name = "it's 100%c \"a\" b:c $d"
    shutil.copytree(native(), f"prefix {name}", symlinks=True)
    command = Path(f"prefix {name}/bin/libprofile").absolute()
    os.mkdir(name)
    os.rename("main.c", f"{name}/main.c")
    env = {"TMPDIR": os.path.abspath(f"prefix {name}")}
    result = run(command, "run", "--coverage", "-o", name, "--", "sh", "-c",
                 f"TMPDIR=/tmp {cc} main.c -o 'the app' && ! './the app'", cwd=name, env=env)
    assert "libprofile:" not in result.stderr
    run(command, "report", "-o", f"report {name}", name, cwd=name)
    assert function_counts(f"{name}/report {name}") == {"main": 1, "work": 7}


@pytest.mark.parametrize("version", CLANGS)
def test_each_clang(version):
    command = " ".join(Clang(version).command())
    under_run(f"{command} main.c && ! ./a.out", "--coverage")
    libprofile("report", "out")
    assert function_counts() == {"main": 1, "work": 7}


@pytest.mark.parametrize("flags", [
    *(f"-fuse-ld={linker}" for linker in LINKERS), "-static", "-fuse-ld=lld -flto",
    "-fuse-ld=lld-22 -flto=thin", "--ld-path=/usr/bin/ld.gold", "-fuse-ld=/usr/bin/ld.gold",
    "-fsanitize=address", "-fprofile-generate", "-B/usr/bin", "-resource-dir=without-stock",
])
def test_link_flags(clang, cc, flags):
    under_run(f"{cc} {flags} main.c && ! ./a.out", "--coverage")
    assert clang.read()["work"] == 7
    run(cc, *flags.split(), "main.c", "-o", "plain")
    linkers = [re.findall(r"LLD \d+|mold|gold", run("readelf", "-Sp.comment", "-W", binary).stdout)
               for binary in ("a.out", "plain")]
    assert linkers[0] == linkers[1]


def test_a_linker_that_is_absent_does_not_seem_to_be_there(cc):
    assert "invalid linker name" in under_run(f"{cc} --ld-path=/absent calm.c", status=1).stderr
    assert not os.path.exists("a.out")


@pytest.mark.slow
def test_a_line_so_long_that_it_goes_through_a_response_file(clang, cc):
    Path("arguments").write_text(f"-Wl,-L,'/no such/{'x' * 200}'\n" * 12000)
    under_run(f"{cc} @arguments main.c -o 'a \"b' && ! './a \"b'", "--coverage")
    assert clang.read()["work"] == 7


@each_flag
@pytest.mark.parametrize("ar", ["ar rc", "ar rcT"])
def test_gcc_links_what_clang_compiled(clang, cc, flag, ar):
    under_run(f"{cc} -c main.c indirect.c && {ar} libx.a main.o indirect.o && "
              "gcc -Wl,-u,call -L. -lx && ! ./a.out && "
              f"gcc -c calm.c && {ar} own.a calm.o && gcc own.a -o own", flag)
    assert clang.read()["work"] == 7
    assert not uses_libprofile("own")


@each_flag
def test_a_partial_link_leaves_the_runtime_to_the_last(clang, cc, flag):
    under_run(f"{cc} -r main.c indirect.c -o part.o && {cc} part.o && ! ./a.out", flag)
    assert clang.read()["work"] == 7
    assert "__llvm_profile_write_file" not in symbols("part.o")


@pytest.mark.parametrize("flag", [[], ["--coverage"], ["--pgo"]], ids=str)
@pytest.mark.parametrize("version", [14, 22])
def test_calls_that_are_not_ordinary_links_work_as_before(version, flag):
    source("header.h", "int declared(void);", prelude=False)
    source("code.s", ".text\n", prelude=False)
    source("bare.c", 'void _start(void) { __asm__("syscall" : : "a"(60), "D"(0)); }', prelude=False)
    lines = [
        "--version", "-E -P calm.c", "-MM calm.c", "-fsyntax-only calm.c", "-c code.s",
        "-x c-header header.h -o header.pch", "-c -fno-profile-instr-generate calm.c",
        "-c -fprofile-instr-generate -fcoverage-mapping calm.c",
        "-nostdlib -static bare.c indirect.c && ./a.out",
        "-nostartfiles bare.c indirect.c && ./a.out",
        "-shared -fPIC -nostdlib -Wl,-z,defs indirect.c",
    ]
    cc = Clang(version).tool("clang")
    script = f"{cc} -v\n" + "\n".join(f"{cc} -Werror {line} || exit 1" for line in lines)
    plain, ours = run("sh", "-c", script), under_run(script, *flag)
    assert ours.stdout == plain.stdout
    assert ours.stderr.split("libprofile: no profile")[0] == plain.stderr


@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("flags", ["", "-fno-coverage-mapping"])
def test_a_file_can_opt_out(version, flags):
    cc = Clang(version).tool("clang")
    under_run(f"{cc} -c -fno-profile-instr-generate {flags} indirect.c && "
              f"{cc} calm.c indirect.o && ./a.out", "--coverage")
    assert Clang(version).read().counters.keys() == {"main", "work"}


def test_another_machines_program_keeps_stock_and_still_counts(clang, cc):
    result = under_run(f"{cc} -m32 calm.c && ./a.out", "--coverage")
    assert "kept the stock runtime" in result.stderr
    assert clang.read()["work"] == 7


def test_a_cross_link_finds_its_own_linker(cc):
    under_run(f"{cc} --target=aarch64-linux-gnu -static calm.c", "--coverage")
    run(need("qemu-aarch64"), "a.out")


FOREIGN = [
    "--target=wasm32 -nostdlib", "-target bpf -O2 -c", "@target -c",
    "--target=thumbv7m-none-eabi -nostdlib -fuse-ld=lld", "-m16 -c", "-mcmodel=kernel -fno-pic -c",
    "--target=x86_64-windows-msvc -nostdlib -fuse-ld=lld -Wl,-entry:call,-subsystem:console,-Brepro",
    "--target=arm64-apple-macos11 -nostdlib -fuse-ld=lld -shared -Wl,-no_uuid",
]


@each_flag
@pytest.mark.parametrize("version", [14, 22])
def test_code_that_does_not_run_on_linux_is_built_as_before(version, flag):
    cc = Clang(version).tool("clang")
    Path("target").write_text("--target=bpfel-unknown-none")
    source("start.c", "volatile int n; void call(void) { n++; } void _start(void) { call(); }",
           prelude=False)
    lines = [f"{cc} -Werror {flags} start.c -o built{i}" for i, flags in enumerate(FOREIGN)]
    run("sh", "-ec", "\n".join(lines))
    before = {path: path.read_bytes() for path in Path().glob("built?")}
    lines += [f"{cc} --driver-mode=cl /WX /c start.c", f"{cc} main.c && ! ./a.out"]
    assert "libprofile" not in under_run("\n".join(lines), flag).stderr
    assert [path for path in before if path.read_bytes() != before[path]] == []
    assert Clang(version).read()["work"] == 7


def test_firmware_that_the_project_instruments_stays_so(cc):
    under_run(f"{cc} --target=thumbv7m-none-eabi -fprofile-instr-generate -c calm.c", "--coverage")
    assert b"__llvm_prf_cnts" in Path("calm.o").read_bytes()


@pytest.mark.parametrize("script", [
    "$CC -c indirect.c && ld -e call indirect.o",
    "$CC -ffreestanding -c indirect.c && /usr/bin/ld -e call indirect.o",
    "$CC --target=riscv64-linux-gnu -fuse-ld=lld -nostdlib -Wl,-e,call indirect.c",
])
def test_pgo_code_links_where_there_is_no_runtime(cc, script):
    under_run(script, "--pgo", env={"CC": cc})
    assert "call" in symbols("a.out")


@each_flag
def test_a_link_that_declines_stock_still_counts(clang, cc, flag):
    under_run(f"{cc} -noprofilelib main.c indirect.c && ! ./a.out", flag)
    assert clang.read()["work"] == 7


@each_flag
@pytest.mark.parametrize("link", ["musl-gcc", "musl-gcc -static", "$CC -static -B$MUSL -L$MUSL"])
def test_a_program_for_another_libc_still_works(cc, flag, link):
    need("musl-gcc")
    result = under_run(f"$CC -c calm.c indirect.c && {link} calm.o indirect.o && ./a.out", flag,
                       env={"CC": cc, "MUSL": "/usr/lib/x86_64-linux-musl"})
    assert "another libc" in result.stderr


def test_a_program_that_is_not_instrumented_is_not_touched(cc):
    run(cc, "calm.c", "-o", "plain")
    under_run(f"{cc} calm.c -o ours")
    assert Path("ours").read_bytes() == Path("plain").read_bytes()


def test_gcov_builds_get_the_runtime(clang, cc):
    under_run(f"{cc} --coverage -c calm.c && {cc} --coverage calm.o && ./a.out")
    assert re.search(r"runtime: +libprofile", libprofile("check", "a.out").stdout)
    listing = run(clang.tool("llvm-cov"), "gcov", "-t", "calm.gcda").stdout
    assert re.search(r"^ +7: +2:", listing, re.M)


@pytest.mark.parametrize("script, flag, cause", [
    ("true", ["--coverage"], "clean it first"),
    ("gcc calm.c && ./a.out", ["--coverage"], "CC=clang"),
    ("$CC calm.c && ./a.out", [], "--coverage"),
    ("$CC calm.c", ["--coverage"], "Run the tests"),
    ("$CC --coverage calm.c && ./a.out", [], ".gcda"),
])
def test_it_says_why_there_is_no_profile(cc, script, flag, cause):
    (message,) = under_run(script, *flag, env={"CC": cc}).stderr.splitlines()
    assert message.startswith("libprofile: no profile was written to out.") and cause in message


def test_runs_add_up_and_an_old_profile_is_not_taken_for_a_new_one(clang):
    program = clang.link("app", "main.c", *COVERAGE)
    for _ in range(2):
        assert "libprofile:" not in under_run(f"! {program}").stderr
    assert clang.read()["work"] == 14
    assert "no profile was written" in under_run("true").stderr


def test_old_profiles_are_read_only_where_their_time_would_not_show_a_change(clang, tmp_path):
    killed = clang.link("app", "main.c", *COVERAGE)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        for folder in (tmp_path / "out", Path(memory)):
            under = [LIBPROFILE, "run", "-o", folder, "--"]
            run(*under, killed, status=-signal.SIGKILL)
            (pool,) = folder.iterdir()
            os.utime(pool, (1, 1))
            said = run(need("strace"), "-ye", "trace=read", *under, "true").stderr
            assert "no profile was written" in said
            on_tmpfs = run("stat", "-fc%T", folder).stdout == "tmpfs\n"
            assert bool(re.search(rf"\nread.*{pool.name}", said)) == on_tmpfs
            assert run(*under, killed, status=-signal.SIGKILL).stderr == ""


def test_a_profile_that_changes_within_one_tick_of_the_clock_is_noticed(clang):
    program = clang.link("app", "calm.c", *COVERAGE)
    under_run(program)
    script = f"touch -r out/* time; {program}; touch -r time out/*"
    os.utime(*Path("out").iterdir())
    assert under_run(script).stderr == ""


@each_flag
def test_a_rust_program_without_libc_is_built_as_before(flag):
    Path("bare.rs").write_text("""#![no_std]
        #![no_main]
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
        #[no_mangle] extern "C" fn _start() -> ! {
            unsafe { core::arch::asm!("syscall", in("rax") 60, in("rdi") 42, options(noreturn)) }
        }""")
    need("rustc")
    under_run("rustc -Cpanic=abort -C link-arg=-nostartfiles bare.rs && ./bare", flag, status=42)


@pytest.mark.parametrize("version", [14, 22])
def test_rust_with_c_of_any_raw_version(version):
    write_files({
        "Cargo.toml": '[package]\nname = "mixed"\nversion = "0.1.0"\nedition = "2021"\n',
        "work.c": "void work(void) {}",
        "build.rs": """fn main() {
            let script = "$CC -fPIC -c work.c -o $OUT_DIR/work.o && echo cargo:rustc-link-arg=$OUT_DIR/work.o";
            assert!(std::process::Command::new("sh").args(["-c", script]).status().unwrap().success());
        }""",
        "src/main.rs": """extern "C" { fn work(); }
            #[no_mangle] fn in_rust() { unsafe { work() } }
            fn main() { in_rust() }""",
    })
    result = under_run(f"{need('cargo')} run", "--coverage", env={"CC": Clang(version).tool("clang")})
    assert "LLVM Profile" not in result.stderr
    libprofile("report", "out")
    assert (function_counts()["in_rust"], function_counts()["work"]) == (1, 1)
