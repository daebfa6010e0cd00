"""`libprofile run`: what each compile and link gets, and what it must not get."""

import os
import re
import shutil
from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS
from kit.commands import need, run
from kit.compilers import CLANGS, LINKERS, Clang, uses_libprofile
from kit.outputs import file_names, profiles
from kit.tool import libprofile, under_run, write_files

each_flag = pytest.mark.parametrize("flag", ["--coverage", "--pgo"])
# The plugin meets a plain call in the driver, and any other in a front end of its own.
each_route = pytest.mark.parametrize("route", ["", "-fno-integrated-cc1", "-x c -m32"])


@pytest.fixture(autouse=True)
def sources(own_directory):
    write_files({"calm.c": SEVEN_CALLS})


@pytest.fixture
def cc(clang):
    return clang.tool("clang")


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


@each_route
@pytest.mark.parametrize("version", CLANGS)
def test_coverage_counters_are_atomic(version, route):
    command = " ".join(Clang(version).command())
    assert "lock" in under_run(f"{command} {route} -S calm.c -o -", "--coverage").stdout


@pytest.mark.parametrize("flag, flags", [
    ("--coverage", "-fprofile-update=single"), ("--coverage", "@single -fno-integrated-cc1"),
    ("--coverage", "--target=riscv32-linux-gnu"), ("--pgo", ""),
])
def test_counters_that_stay_plain(cc, flag, flags):
    Path("single").write_text("-fprofile-update=single")
    code = under_run(f"{cc} {flags} -S calm.c -o -", flag).stdout
    assert "__profc_work" in code and not re.search("lock|__atomic", code)


@pytest.mark.parametrize("build", [
    "for d in 'n et' disk; do (cd \"$d\" && $CC -g -c util.c); done; $CC main.c */util.o",
    "$CC main.c */util.c",
])
def test_static_functions_in_files_of_one_base_name_are_told_apart(clang, cc, build):
    util = "static int clamp(void) {{ return 0; }}\nint {}(void) {{ return clamp(); }}\n"
    write_files({"n et/util.c": util.format("net"), "disk/util.c": util.format("disk"),
                 "main.c": "int net(void); int main(void) { return net(); }"})
    under_run(f"{build} && ./a.out", "--coverage", env={"CC": cc})
    counts = clang.read()
    assert [counts[f"{Path(d).resolve()}/util.c:clamp"] for d in ("n et", "disk")] == [1, 0]


@pytest.mark.parametrize("flag, flags, starts", [
    ("--pgo", "", 1), ("--coverage", "", 2), ("--coverage", "-E", 1),
])
def test_a_plain_compile_starts_clang_no_more_often_than_it_must(cc, flag, flags, starts):
    under_run(f"{need('strace')} -fo calls -e trace=execve {cc} {flags} -c calm.c", flag)
    assert Path("calls").read_text().count("execve(") == starts


@each_flag
def test_code_is_spared_on_a_line_that_clang_puts_in_a_response_file(cc, flag):
    Path("long").write_text("".join(f"-I/a/long/folder/of/headers/{n}\n" for n in range(3000)))
    under_run(f"{cc} --target=bpf @long -c calm.c -o spared.o && "
              f"{cc} -fno-integrated-cc1 @long calm.c && ./a.out", flag)
    assert b"__llvm_prf_cnts" not in Path("spared.o").read_bytes()
    assert Clang(22).read()["work"] == 7


@each_flag
@pytest.mark.parametrize("version", [14, 22])
def test_a_trial_of_a_flag_gets_the_answer_that_it_would_without_run(version, flag):
    shutil.copy("calm.c", "conftest.c")
    Path("code.s").write_text(".text\n")
    lines = ["-Werror -c calm.c -Wl,-x", "-Werror=unused-command-line-argument -c calm.c -pie",
             "-c conftest.c -pie", "-Werror -m32 -c calm.c -pie", "-Werror -c code.s",
             "-Werror calm.c -mfloat-gprs=x", "-Werror calm.c -nostdinc++", "calm.c -nostdinc++"]
    script = "\n".join(
        f"{Clang(version).tool('clang')} {line} 2>said && echo ok; grep -c unused said || true"
        for line in lines)
    plain = run("sh", "-c", script).stdout
    assert plain.startswith("1\n1\nok\n1\n1\nok\n0\n") and under_run(script, flag).stdout == plain


@each_flag
@pytest.mark.parametrize("flags", [
    "-Xarch_host -fprofile-generate", "-fprofile-generate-cold-function-coverage",
    "-Xarch_host -fprofile-instr-generate -Xarch_host -fcoverage-mapping",
])
def test_flags_that_clash_with_ours_give_way(clang, cc, flag, flags):
    under_run(f"{cc} -Werror {flags} calm.c && ./a.out", flag)
    counts = clang.read()
    assert counts["work"] == 7 and (":ir" in counts.text) == (flag == "--pgo")


@pytest.mark.parametrize("flags", ["-fmemory-profile-use=absent", "-fprofile-sample-use=absent"])
def test_other_profiles_give_way_to_pgo(clang, cc, flags):
    under_run(f"{cc} -Werror {flags} calm.c && ./a.out", "--pgo")
    assert clang.read()["work"] == 7


def test_a_linker_that_a_configuration_file_names_gets_the_runtime(cc):
    Path("gold.cfg").write_text("--ld-path=/usr/bin/ld.gold")
    under_run("$CC -Werror -fprofile-generate -c calm.c && $CC -fprofile-generate calm.o",
              env={"CC": f"{cc} --config=./gold.cfg"})
    assert uses_libprofile("a.out") and "gold" in run("readelf", "-SW", "a.out").stdout


def test_a_link_through_clangs_linker_wrapper(clang, cc):
    need("clang-linker-wrapper-22")
    under_run(f"{cc} -c calm.c && timeout 20 {cc} --offload-link calm.o && ./a.out", "--coverage")
    assert clang.read()["work"] == 7 and uses_libprofile("a.out")


def test_a_step_after_the_link_is_not_taken_for_the_linker(cc):
    under_run(f"{cc} --target=arm64-apple-macos13 -g -fuse-ld=lld -nostdlib -Wl,-e,_main "
              "-fno-stack-protector calm.c -o app")
    assert os.path.getsize("app") and os.path.isdir("app.dSYM")


def test_a_linker_that_is_a_script_and_looks_for_the_next_does_not_find_us(clang, cc):
    write_files({"bin/ld": '#!/bin/sh\n[ -z "$CALLED" ] || exit 1; export CALLED=1\n'
                           'PATH=$(echo "$PATH" | sed "s|$PWD/bin:||") exec ld "$@"\n'})
    os.chmod("bin/ld", 0o755)
    under_run(f"{cc} -c calm.c && ld -r calm.o -o part.o && {cc} part.o && ./a.out", "--pgo",
              env={"PATH": f"{os.getcwd()}/bin:{os.environ['PATH']}"})
    assert clang.read()["work"] == 7


@each_flag
@pytest.mark.parametrize("flags", [
    *(f"-fuse-ld={linker} -Wl,--gc-sections" for linker in LINKERS), "-static -s",
    "-fuse-ld=lld -flto", "-flto", "-fuse-ld=gold -flto", "-Wl,--build-id=none",
])
def test_a_test_that_clears_its_environment_counts_in_the_same_file(clang, cc, flag, flags):
    os.mkdir("elsewhere")
    under_run(f"{cc} {flags} calm.c && ./a.out && cd elsewhere && env -i ../a.out", flag)
    assert clang.read()["work"] == 14 and file_names("elsewhere") == []
    (name,) = file_names()
    assert name.startswith(f"{os.uname().nodename}-{build_id('a.out')}-")


def test_the_default_destination_gives_way_to_the_projects_and_needs_its_folder(clang, cc):
    under_run(f"{cc} calm.c && {cc} -fprofile-instr-generate=own.profraw calm.c -o own", "--coverage")
    run("env", "-i", "./own")
    os.rmdir("out")
    run("env", "-i", "./a.out")
    assert [clang.read(name)["work"] for name in ("own.profraw", "default.profraw")] == [7, 7]


def test_the_build_id_does_not_depend_on_where_profiles_go(cc):
    for name in ("one", "two"):
        libprofile("run", "--coverage", "-o", f"{name}.out", "--", cc, "calm.c", "-o", name)
    assert build_id("one") == build_id("two")


def test_a_program_without_a_build_id_still_writes_to_the_folder(clang):
    program = clang.link("app", "calm.c", "-fprofile-instr-generate", "-Wl,--build-id=none")
    assert under_run(program).stderr == "" and clang.read()["work"] == 7


@pytest.mark.parametrize("link", ["$CC", "gcc"])
def test_the_hint_names_the_compiler_when_the_binary_no_longer_does(cc, link):
    under_run(f"$CC -c calm.c && {link} calm.o && objcopy -R .comment a.out", "--coverage",
              env={"CC": cc})
    said = under_run("./a.out", env={"LIBPROFILE_OPTIONS": "verbose=1"}).stderr
    assert "raw version 10 from the link-time hint" in said


def test_a_build_systems_trials_do_not_count(cc):
    os.makedirs("build/meson-private")
    under_run(f"cd build/meson-private && {cc} ../../calm.c -o sanity.exe && ./sanity.exe",
              "--coverage")
    assert profiles() == []


@pytest.mark.slow
def test_gos_cache_keeps_no_instrumented_object_for_an_ordinary_build(clang, cc):
    write_files({
        "app/go.mod": "module demo\ngo 1.19\n", "app/work.c": "void work(void) {}",
        "app/main.go": 'package main\n// void work(void);\nimport "C"\nfunc main() { C.work() }\n'})
    env = {"CC": cc, "CGO_ENABLED": "1", "GOFLAGS": "-buildvcs=false", "GOPROXY": "off",
           "GOTOOLCHAIN": "local", "GOCACHE": os.path.abspath("cache")}
    under_run(f"cd app && {need('go')} build && ./demo", "--pgo", env=env, timeout=300)
    assert clang.read()["work"] == 1
    run("go", "build", "-o", "../plain", cwd="app", env=env, timeout=300)
    assert b"__llvm_prf_cnts" not in Path("plain").read_bytes()


@pytest.mark.parametrize("flag, flags", [
    ([], "-Cinstrument_coverage"), ([], "-gC instrument-coverage=yes"), ([], "@flags"),
    ([], "--codegen=instrument-coverage -L. -l static=profiler"),
    (["--pgo"], "-Cinstrument-coverage -Cinstrument-coverage=off"), (["--coverage"], "-o app"),
])
def test_rustcs_arguments_are_read_as_rustc_reads_them(clang, flag, flags):
    write_files({"app.rs": "#[no_mangle] #[inline(never)] fn work() {}\nfn main() { work() }",
                 "flags": "--codegen\ninstrument_coverage\n"})
    run("ar", "rc", "libprofiler.a")
    need("rustc")
    under_run(f"rustc {flags} app.rs && env -i ./app", *flag)
    assert uses_libprofile("app") and clang.read()["work"] == 1
    assert build_id("app") in file_names()[0]


def test_a_rustc_that_is_a_script_and_calls_rustc_gets_our_flags_once(clang):
    write_files({"app.rs": "#[no_mangle] fn work() {}\nfn main() { work() }",
                 "script": '#!/bin/sh\nexec rustc "$@"\n'})
    os.chmod("script", 0o755)
    need("rustc")
    under_run("$RUSTC app.rs && ./app", "--coverage", env={"RUSTC": os.path.abspath("script")})
    assert clang.read()["work"] == 1


def test_a_workspaces_own_macro_counts(clang):
    write_files({
        "Cargo.toml": '[package]\nname="mac"\nversion="0.1.0"\nedition="2021"\n'
                      "[lib]\nproc-macro=true\n",
        "src/lib.rs": """use proc_macro::TokenStream;
            #[no_mangle] fn expand() {}
            #[proc_macro] pub fn seven(_: TokenStream) -> TokenStream {
                expand(); "7".parse().unwrap() }""",
        "tests/uses.rs": "#[test] fn expands() { assert_eq!(mac::seven!(), 7); }"})
    under_run(f"{need('cargo')} test --offline --test uses", "--coverage")
    assert clang.read()["expand"] == 1
