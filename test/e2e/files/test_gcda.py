"""Writing .gcda files: many writers, damage, limits and locks."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest
from kit.cache import cached
from kit.commands import run, start_profiled
from kit.compilers import each_runtime
from kit.environments import needs, within
from kit.gcov import build_gcov, gcda_files, gcov_calls, link_gcov
from kit.outputs import PLAIN
from kit.programs import WORK, many_functions, source


def build_large(clang, text, runtime="static"):
    """As build_gcov, but compiles once a run: the .gcda file's name is relative."""
    def make(directory):
        clang.compile("main.o", source(directory / "main.c", text).name, "--coverage", "-fPIC",
                      "-Xclang", "-coverage-data-file=main.gcda", cwd=directory)

    shutil.copytree(cached(("gcov", clang, text), make), ".", dirs_exist_ok=True)
    return link_gcov(clang, "main", "main.o", runtime=runtime)


@each_runtime
@needs("locks")
def test_concurrent_processes_all_count(clang, runtime):
    text = WORK + "int main(void) { getchar(); TIMES(5) work(); }"
    program = build_gcov(clang, text, runtime=runtime)
    gate, opener = os.pipe()
    children = [start_profiled(PLAIN, program, stdin=gate, stdout=None, stderr=None)
                for _ in range(40)]
    os.close(opener)
    os.close(gate)
    assert [child.wait() for child in children] == [0] * 40
    assert gcov_calls(clang)["work"] == 200
    assert gcda_files() == ["main.gcda"]


@needs("mappings")  # stock does
@pytest.mark.slow
def test_a_large_file_is_merged_as_stock_merges_it(clang):
    text = many_functions(20_000) + "int main(void) { all_pads(); pad19999(); }"
    files = []
    for runtime in "stock", "static":
        program = build_large(clang, text, runtime=runtime)
        for _ in range(3):
            assert run(program).stderr == ""
        files.append(Path("main.gcda").read_bytes())
        Path("main.gcda").unlink()
    assert files[0] == files[1] and len(files[0]) > 512 * 1024


def test_a_large_file_with_one_moved_function_starts_again(clang):
    for gap in "", "\n":
        text = many_functions(3000) + gap + "int main(void) { all_pads(); }"
        assert run(build_large(clang, text)).stderr == ""
    assert set(gcov_calls(clang).values()) == {1} and gcda_files() == ["main.gcda"]


def test_a_rebuilt_object_starts_again(clang):
    run(build_gcov(clang, WORK + "void more(void) {}\nint main(void) { TIMES(9) work(); }"))
    assert run(build_gcov(clang, WORK + "int main(void) { work(); }")).stderr == ""
    assert gcov_calls(clang) == {"work": 1, "main": 1}


@pytest.mark.parametrize("size", [5, 12, 30, -4])
def test_a_file_cut_short_is_set_aside(clang, size):
    program = build_gcov(clang, WORK + "int main(void) { work(); }")
    run(program)
    damaged = Path("main.gcda").read_bytes()[:size]
    Path("main.gcda").write_bytes(damaged)
    assert "is damaged" in run(program).stderr
    assert gcov_calls(clang)["work"] == 1
    assert [path.read_bytes() for path in Path().glob("*damaged*")] == [damaged]


@pytest.mark.slow
def test_a_large_file_replaces_a_larger_or_a_smaller_one(clang):
    for count in 3000, 20_000, 4000:
        text = many_functions(count) + "int main(void) { all_pads(); }"
        assert run(build_large(clang, text)).stderr == ""
        calls = gcov_calls(clang)
        assert len(calls) == count + 2 and set(calls.values()) == {1}


def test_a_large_file_with_late_damage_is_set_aside_as_it_was(clang):
    program = build_large(clang, many_functions(6000) + "int main(void) { all_pads(); }")
    run(program)
    damaged = Path("main.gcda").read_bytes()[:-8] + b"damaged!"
    Path("main.gcda").write_bytes(damaged)
    assert "is damaged" in run(program).stderr
    assert set(gcov_calls(clang).values()) == {1}
    assert [path.read_bytes() for path in Path().glob("*damaged*")] == [damaged]


@needs("mappings")
def test_a_size_limit_within_a_file_does_not_stop_the_merge(clang):
    program = build_large(clang, many_functions(6000) + """int main(int argc, char **argv) {
        all_pads();
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){argc > 1 ? 100000 : -1, -1});
        __gcov_dump();
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){-1, -1});
    }""")
    run(program)
    assert run(program, "limited").stderr == ""
    assert set(gcov_calls(clang).values()) == {2}


def test_a_failed_write_is_reported_and_keeps_counts_and_errno(clang):
    program = build_gcov(clang, WORK + """int main(void) {
        TIMES(4) work();
        mkdir("main.gcda", 0777);
        errno = EDOM;
        __gcov_dump();
        if (errno != EDOM) return 1;
        return rmdir("main.gcda");
    }""")
    [message] = run(program).stderr.splitlines()
    assert message.startswith("LLVM Profile Error: ") and "main.gcda" in message
    assert gcov_calls(clang)["work"] == 4


def test_a_file_size_limit_leaves_no_partial_file(clang):
    text = "int main(void) { setrlimit(RLIMIT_FSIZE, &(struct rlimit){20, 20}); }"
    program = build_gcov(clang, text)
    assert "main.gcda" in run(program).stderr
    assert gcda_files() == []


@within("disk", "no-ofd-locks")  # it waits for 10 s, and only the kind of lock matters
@pytest.mark.slow
def test_a_stuck_lock_does_not_hang_the_program(clang):
    program = build_gcov(clang, WORK + "int main(void) { work(); }")
    run(program)
    with open("main.gcda", "r+b") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        assert "lock is not being released" in run(program).stderr
    [aside] = Path().glob("*unmerged*")
    assert aside.read_bytes() == Path("main.gcda").read_bytes()


def test_a_prepared_file_in_a_closed_directory_is_written(clang):
    program = build_gcov(clang, WORK + """int main(void) {
        work();
        return geteuid() == 0 && (chroot(".") || setuid(65534));
    }""")
    Path("closed").mkdir()
    Path("closed/main.gcda").touch()
    Path("closed/main.gcda").chmod(0o666)
    Path("closed").chmod(0o555)
    Path().chmod(0o755)
    prefix = "/closed" if os.geteuid() == 0 else "closed"
    assert run(program, env={"GCOV_PREFIX": prefix, "GCOV_PREFIX_STRIP": 99}).stderr == ""
    Path("closed").chmod(0o755)
    shutil.copy("closed/main.gcda", ".")
    assert gcov_calls(clang)["work"] == 1


def test_a_kill_at_any_moment_leaves_a_readable_file(clang):
    program = build_gcov(clang, WORK + """int main(void) {
        for (;;) { work(); __gcov_dump(); write(1, ".", 1); }
    }""")
    acknowledged = 0
    for kills in range(1, 16):
        with start_profiled(PLAIN, program, text=False, bufsize=0) as child:
            acknowledged += sum(len(child.stdout.read(1)) for _ in range(kills))
            child.kill()
            acknowledged += len(child.stdout.readall())
        assert acknowledged <= gcov_calls(clang)["work"] <= acknowledged + kills
