"""`libprofile run` folds each live file that no process is using when the command ends."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.compilers import CLANGS, COVERAGE, Clang
from kit.outputs import file_names, profiles
from kit.tool import LIBPROFILE, libprofile, under_run, write_files

# Each worker is a program of its own, at other addresses, and stays until all have started.
WORKER = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void odd(void) {}
void even(void) {}
void work(int n) { void (*volatile target)(void) = n % 2 ? odd : even; if (n > 0 && n < 9) target(); }
int main(int count, char **words) {
    for (int file = 3; count > 2 && file < 4096; file++)
        close(file);
    puts("here");
    fflush(stdout);
    getchar();
    work(atoi(words[1]));
}
"""
FIVE = """rm -f go; mkfifo go; : >ready
for n in 1 2 3 4 5; do ./app $n <go >>ready & done
exec 3>go; until [ $(wc -l <ready) = 5 ]; do sleep 0.01; done; exec 3>&-; wait"""
LIVE = {"LLVM_PROFILE_FILE": "out/%h-%B-%m%c.profraw"}


@pytest.fixture(autouse=True)
def sources(own_directory):
    write_files({"app.c": WORKER})


def slots():
    (file,) = profiles()
    return file.read_bytes().count(b"\x81rforpl\xff")


@pytest.mark.parametrize("flag", ["--pgo", "--coverage"])
@pytest.mark.parametrize("version", CLANGS)
def test_a_folded_file_has_every_count_and_takes_more(version, flag):
    clang = Clang(version)
    under_run(f"{' '.join(clang.command())} app.c", flag)
    os.rename("a.out", "app")
    for runs in (1, 2):
        assert under_run(FIVE).stderr == ""
        libprofile("merge", "--raw-version=10", "-o", "sum", "out")
        counts = Clang(22).read("sum")
        assert (slots(), counts["odd"], counts["even"]) == (1, 3 * runs, 2 * runs)
        assert flag == "--coverage" or counts.values() == {"odd": 3 * runs, "even": 2 * runs}
        assert len(file_names()) == 1


def test_mcdc_bits_and_twin_functions_are_as_before_the_fold(clang):
    twin = "static void twin(void) {{}}\n__attribute__((constructor)) void {}(void) {{ twin(); }}"
    write_files({"a/util.c": twin.format("a"), "b/util.c": twin.format("b")})
    clang.link("app", "app.c", "a/util.c", "b/util.c", *COVERAGE, "-fcoverage-mcdc")
    script = FIVE.replace("1 2 3", "0 9 3")
    for runs in (1, 2):
        run("sh", "-ec", script, env={"LLVM_PROFILE_FILE": "unfolded/%m%c.profraw"})
        assert under_run(script).stderr == "" and slots() == 1
        assert clang.read().text == clang.read(*profiles("unfolded")).text


@pytest.mark.parametrize("words", [[], ["closes its descriptors"]], ids=["held", "not-held"])
def test_a_file_that_is_in_use_is_left_for_a_later_run(clang, words):
    clang.link("app", "app.c", *COVERAGE)
    # A mapping keeps no lock where only classic ones are to be had.
    without_locks = [need("strace"), "-fqqo/dev/null", "-einject=fcntl:retval=0"] if words else []
    with subprocess.Popen([*without_locks, "./app", "1", *words], env=os.environ | LIVE,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as daemon:
        daemon.stdout.readline()
        under_run(FIVE)
        assert slots() > 1
    under_run("true")
    assert (slots(), clang.read()["odd"]) == (1, 4)


@pytest.mark.parametrize("fault", ["write:error=ENOSPC", "rename:signal=KILL", "fchmod:signal=KILL"])
def test_a_fold_that_fails_or_is_killed_loses_nothing(clang, fault):
    clang.link("app", "app.c", *COVERAGE)
    run("sh", "-ec", FIVE, env=LIVE)
    os.chmod(*profiles(), 0o646)
    run(need("strace"), "-o/dev/null", f"-einject={fault}", LIBPROFILE, "run", "-o", "out", "true",
        status=-signal.SIGKILL if "KILL" in fault else 0, env={"TMPDIR": os.getcwd()})
    libprofile("merge", "-o", "sum", "out")
    assert (slots(), clang.read("sum")["odd"]) == (5, 3)
    under_run("true")
    assert (slots(), clang.read()["odd"], len(file_names())) == (1, 3, 1)
    assert profiles()[0].stat().st_mode & 0o777 == 0o646


def test_a_program_that_starts_during_a_fold_counts_in_the_new_file(clang):
    clang.link("app", "app.c", *COVERAGE)
    run("sh", "-ec", FIVE, env=LIVE)
    slowed = [need("strace"), "-o/dev/null", "-einject=rename:delay_enter=500000"]
    with subprocess.Popen([*slowed, LIBPROFILE, "run", "-o", "out", "true"]) as folding:
        while folding.poll() is None and not list(Path("out").glob(".libprofile-*")):
            time.sleep(0.002)
        assert run("./app", "1", env=LIVE, input="").stderr == ""
    assert (slots(), clang.read()["odd"]) == (1, 4)


def test_a_damaged_file_is_left_as_it_is(clang):
    clang.link("app", "app.c", *COVERAGE)
    run("sh", "-ec", FIVE, env=LIVE)
    (file,) = profiles()
    file.write_bytes(damaged := file.read_bytes() + b"not a profile")
    under_run("true")
    assert file.read_bytes() == damaged


def test_a_twin_with_the_stock_runtime_does_not_cut_the_live_file(clang):
    cc = clang.tool("clang")
    under_run(f"{cc} -c app.c && {cc} app.o -o app && {FIVE}", "--coverage")
    run(cc, *COVERAGE, "app.o", "-o", "app")
    assert under_run(FIVE).stderr == "" and clang.read()["odd"] == 6
