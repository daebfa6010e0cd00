"""`run --per-test` traces each line to its processes, however they start and end."""

import os
import re
from pathlib import Path

import pytest
from kit.commands import run
from kit.compilers import CLANGS, Clang
from kit.tool import function_counts, libprofile, under_run, write_files
from per_test.asking import BUILD, MAIN, SIGN, each_test, who

HEADERS = "".join(f"#include <{name}.h>\n" for name in
                  "dlfcn signal stdio stdlib string unistd sys/wait".split()) + "int sign(int);\n"


def main(body, before=""):
    return {"main.c": f"{HEADERS}{before}\nint main(int count, char **words) {{\n{body}\n}}\n"}


def calls(function="sign"):
    libprofile("report", "out")
    return function_counts()[function]


@pytest.mark.parametrize("version", CLANGS)
def test_each_line_has_its_tests_and_each_call_counts_once(version):
    compiler = Clang(version).tool("clang")
    each_test(f"{compiler} sign.c main.c -o t; seq -20 19 | xargs -P4 -n1 sh -c 'sleep .01; ./t $0'")
    assert who("negative") == sorted(f"./t {n}" for n in range(-20, 0))
    assert who("positive") == sorted(f"./t {n}" for n in range(20))
    assert who("never") == []
    assert calls() == 40
    assert len(os.listdir("each")) == 40 and len(os.listdir("out")) == 1


@pytest.mark.slow
def test_no_count_is_lost_while_short_tests_race_for_spare_files():
    each_test(f"{BUILD}; seq 4000 | xargs -P6 -n1 ./t")
    assert calls() == 4000 and len(os.listdir("each")) == 4000


def test_a_build_without_the_option_needs_no_rebuild_and_keeps_its_counts():
    write_files({"sign.c": SIGN, "main.c": MAIN})
    under_run(f"{BUILD}; ./t 7", "--coverage")
    each_test("./t -1; ./t 1")
    under_run("./t 8", "--coverage")
    assert (who("negative"), who("positive"), calls()) == (["./t -1"], ["./t 1"], 4)


@pytest.mark.parametrize("end", ["raise(SIGKILL)", "abort()", "_exit(0)", 'execlp("true", "true", NULL)'])
def test_a_test_that_does_not_exit(end):
    each_test(f"{BUILD}; ./t -1 || :; sleep .1; ./t 1 || :", main(f"sign(atoi(words[1])); {end};"))
    assert (who("negative"), who("positive"), calls()) == (["./t -1"], ["./t 1"], 2)


@pytest.mark.parametrize("files,script", [
    (main("", "__attribute__((constructor(200))) void f(void) { sign(-1); _exit(0); }"), "./t 1"),
    (main('__llvm_profile_set_filename("own.profraw"); sign(-1);',
          "void __llvm_profile_set_filename(const char *);"), "./t 1"),
    ({}, "LLVM_PROFILE_FILE=own.profraw ./t 1"),
])
def test_a_test_whose_counts_are_missing_is_named_for_every_line(files, script):
    each_test(f"{BUILD}; clang-22 other.c -o other; ./other; {script}",
              files | {"other.c": "int main(void) {}"}, says="./t 1 left no counts")
    assert who("never", says="./t 1 left no counts") == ["./t 1"]


def test_both_sides_of_a_fork_are_the_test():
    each_test(f"{BUILD}; ./t fork; ./t", main("""
        if (count < 2)
            return 0;
        if (!fork()) {
            sign(-1); // child
            _exit(0);
        } else {
            wait(NULL); // parent
        }"""))
    assert who("child", "main.c") == who("parent", "main.c") == who("negative") == ["./t fork"]
    assert who("positive") == []


def test_a_daemon_that_outlives_its_parent_gives_nothing_to_later_tests():
    each_test(f"{BUILD}; mkfifo go done; ./t 1; ./t 2; sleep .1; ./t; sleep .1; ./t 3; echo >go; cat done; sleep .1",
              main("""
        if (count > 1)
            return sign(1) - 1;
        if (fork())
            return 0;
        for (int file = 3; file < 4096; file++)
            close(file);
        fgetc(fopen("go", "r"));
        sign(-1);
        fopen("done", "w");
        _exit(0);"""))
    assert (who("negative"), who("positive")) == (["./t"], ["./t 1", "./t 2", "./t 3"])


def test_a_process_that_outlives_the_run():
    each_test(f"{BUILD}; mkfifo go ready; ./t >/dev/null 2>&1 & cat ready",
              main('sign(-1); fclose(fopen("ready", "w")); fopen("go", "r");'), says="still running")
    assert (who("negative"), calls()) == (["./t"], 1)
    Path("go").write_text("")


@pytest.mark.parametrize("start", ['system("./tool -1; :")', 'execl("./tool", "./tool", "-1", NULL)'])
def test_a_test_reaches_what_its_programs_do(start):
    each_test("clang-22 sign.c tool.c -o tool; clang-22 main.c -o t; ./t; ./tool 1",
              {"tool.c": MAIN} | main(f"{start}; // starts"))
    assert (who("negative"), who("positive")) == (["./t", "./tool -1"], ["./tool 1"])
    assert who("starts", "main.c") == ["./t"]


def test_libraries_that_are_linked_unloaded_or_idle():
    each_test("""clang-22 -shared -fPIC sign.c -o libsign.so
                 clang-22 linked.c ./libsign.so -o linked; ./linked -1; ./linked 1
                 clang-22 -fno-profile-instr-generate -fno-coverage-mapping main.c -o host
                 ./host -1 1; ./host 2; ./host idle""", {"linked.c": MAIN} | main("""
        for (int i = 1; i < count; i++) {
            void *library = dlopen("./libsign.so", RTLD_NOW);
            if (atoi(words[i]))
                ((int (*)(int))dlsym(library, "sign"))(atoi(words[i]));
            dlclose(library);
        }"""))
    assert who("negative") == ["./host -1 1", "./linked -1"]
    assert who("positive") == ["./host -1 1", "./host 2", "./linked 1"]
    assert calls() == 5


@pytest.mark.parametrize("flags", ["-fcoverage-mcdc", "-mllvm -enable-single-byte-coverage",
                                   "-mllvm -runtime-counter-relocation", "-static",
                                   "-O2 -flto -fuse-ld=lld -Wl,--gc-sections", "-fsanitize=memory"])
def test_other_kinds_of_build(flags):
    each_test(f"{BUILD} {flags}; for n in -1 -200 1 -2; do ./t $n; sleep .05; done",
              {"sign.c": SIGN.replace("n < 0", "n < 0 && n > -100")})
    assert (who("negative"), who("positive")) == (["./t -1", "./t -2"], ["./t -200", "./t 1"])
    summary = libprofile("report", "out").stdout
    assert "mcdc" not in flags or re.search(r"TOTAL.* 2/2 +100.00%\n", summary), summary


def test_runs_of_one_command_line_add_up():
    each_test(f"{BUILD}; N=-1 ./t; N=-1 ./t")
    each_test("N=1 ./t")
    assert who("negative") == who("positive") == ["./t"]
    assert (len(os.listdir("each")), calls()) == (2, 3)


def test_a_name_is_one_line_that_runs_the_test_again():
    odd = ["", "a b", "it's", "$(touch x)", "line\nbreak\\'", "é%p/../*", "x" * 100_000]
    Path("odd").write_text("\0".join(odd))
    each_test(f"{BUILD}; mkdir 'in here'; cd 'in here'; xargs -0 -s 130000 ../t <../odd",
              main('sign(-1); for (int i = 1; i < count; i++) printf("%s|", words[i]);'))
    (name,) = who("negative")
    assert name.startswith("env -C 'in here' ../t '' 'a b' ")
    assert run("bash", input=name).stdout == "".join(f"{word}|" for word in odd)


def test_a_cleared_environment():
    each_test(f"{BUILD}; env -i ./t -1; ./t 1")
    assert (who("negative"), who("positive"), calls()) == (["./t -1"], ["./t 1"], 2)


def test_a_program_that_was_not_linked_under_run_is_not_passed_over():
    write_files({"sign.c": SIGN, "main.c": MAIN})
    run(*BUILD.split(), "-fprofile-instr-generate", "-fcoverage-mapping")
    each_test("./t -1", says="no known test")
    assert (who("negative", says="no known test"), who("positive"), calls()) == ([], [], 1)


def test_a_run_that_is_killed_loses_no_count_and_is_named():
    each_test(f"{BUILD}; ./t 1")
    each_test("./t -1; kill -KILL $PPID", status=-9, env={"TMPDIR": os.getcwd()})
    assert who("positive", says="tests may be missing") == ["./t 1"]
    assert calls() == 2


def test_folders_with_odd_names_and_within_each_other():
    write_files({"sign.c": SIGN, "main.c": MAIN})
    libprofile("run", "--coverage", "-o", "100%p", "--per-test", "100%p/each", "sh", "-c",
               f"{BUILD}; ./t -1")
    assert libprofile("tests", "100%p/each/", "sign.c:3").stdout == "./t -1\n"
    libprofile("report", "100%p")
    assert function_counts()["sign"] == 1


@pytest.mark.parametrize("options,said", [
    (["--pgo", "--per-test", "each"], "for coverage"), (["--per-test", "--"], "name a folder"),
    (["--per-test", "profiles"], "of its own"), (["--per-test", "."], "of its own")])
def test_mistakes(options, said):
    assert said in libprofile("run", *options, "true", status=2).stderr
