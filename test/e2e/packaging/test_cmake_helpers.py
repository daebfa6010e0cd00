"""libprofile inside a parent project, and the CMake functions."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS, build_project, configure, line_counts, native, project
from kit.commands import need, run, run_profiled
from kit.compilers import COVERAGE, READABLE_CLANGS, Clang, symbols, uses_libprofile
from kit.config import ROOT
from kit.programs import source
from kit.tool import function_counts


@pytest.fixture
def configure_user():
    """Configures a project that finds the installed package."""
    def configure_user(clang, body, status=0, **variables):
        project("find_package(libprofile REQUIRED)\nenable_testing()\n" + body)
        compiler, _, _, *flags = clang.command()
        return configure(".", "build", CMAKE_C_COMPILER=compiler, CMAKE_C_FLAGS=" ".join(flags),
                         CMAKE_PREFIX_PATH=native(), status=status, **variables)
    return configure_user


@pytest.mark.slow
def test_add_subdirectory_in_an_instrumented_parent(clang):
    project(f"""
        include(CTest)
        add_compile_options(-Weverything -Werror -Wno-missing-prototypes --coverage)
        add_link_options(--coverage)
        add_subdirectory({ROOT} libprofile)
        foreach(kind static shared)
            add_executable(${{kind}} main.c)
            target_link_libraries(${{kind}} PRIVATE libprofile::${{kind}})
        endforeach()
    """)
    configure(".", "build", CMAKE_C_COMPILER=clang.tool("clang"), CMAKE_C_FLAGS=" ".join(COVERAGE))
    assert "warning" not in build_project("build").stdout
    for kind in ("static", "shared"):
        run_profiled(f"{kind}.profraw", f"build/{kind}")
        assert clang.read(f"{kind}.profraw").counters.keys() == {"main", "work"}
        assert clang.read(f"{kind}.profraw")["work"] == 7
    assert not list(Path("build/libprofile").rglob("*.gcno"))
    assert "Total Tests: 0" in run("ctest", "-N", cwd="build").stdout
    run("cmake", "--install", "build", "--prefix", "prefix")
    assert not Path("prefix").exists()


@pytest.mark.slow
def test_fetch_content(clang):
    for directory in ("cmake", "include", "src"):
        shutil.copytree(ROOT / directory, Path("origin", directory))
    shutil.copy(ROOT / "CMakeLists.txt", "origin")
    git = [need("git"), "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@invalid"]
    for command in ("init -b main", "add .", "commit -m Import"):
        run(*git, *command.split())
    project(f"""
        include(FetchContent)
        FetchContent_Declare(libprofile GIT_REPOSITORY file://{Path.cwd()}/origin GIT_TAG main)
        FetchContent_MakeAvailable(libprofile)
        add_executable(main main.c)
        libprofile_instrument(main PGO)
    """)
    configure(".", "build", CMAKE_C_COMPILER=clang.tool("clang"),
              CMAKE_C_FLAGS="-fprofile-generate")
    build_project("build")
    run_profiled("out/a.profraw", "build/main")
    assert clang.read().counters.keys() == {"main", "work"}
    assert clang.read()["work"] == 7
    assert not list(Path("build").rglob("libprofile.so.2")), "nothing asked for it"


@pytest.mark.slow
def test_only_instrumentation_is_taken_from_inherited_flags(clang):
    project(f"""
        add_compile_options(
            "$<$<COMPILE_LANGUAGE:C>:-DIN_EXPRESSION;-fprofile-generate;-DAFTER>"
            $<$<CONFIG:Debug>:--coverage> $<IF:1,-fsanitize=address,-DNEVER>
            -fprofile-instr-generate=$<CONFIG>.profraw "-DSPACED=a b"
            "SHELL:-mllvm -runtime-counter-relocation" "SHELL:-Xclang -fprofile-instrument=clang"
            "SHELL:-D SHELL_PAIR" -Wa,--noexecstack)
        add_subdirectory({ROOT} libprofile)
        add_executable(main main.c)
        target_link_libraries(main libprofile::static)
    """)
    flags = ('-DQUOTED="x  y" -fprofile-instr-generate="a dir/%p" "-fprofile-generate=b dir" '
             "-mllvm -enable-value-profiling -fsanitize=address,undefined -flto=thin -march=x86-64")
    configure(".", "build", CMAKE_C_COMPILER=clang.tool("clang"), CMAKE_C_FLAGS=flags,
              CMAKE_BUILD_TYPE="Debug", CMAKE_C_FLAGS_DEBUG="-g -pg", CMAKE_C_COMPILER_WORKS="ON",
              CMAKE_TRY_COMPILE_TARGET_TYPE="STATIC_LIBRARY", CMAKE_EXPORT_COMPILE_COMMANDS="ON")
    commands = {Path(entry["file"]).name: shlex.split(entry["command"])
                for entry in json.loads(Path("build/compile_commands.json").read_text())}
    ours, parents = commands["hooks.c"], commands["main.c"]
    inherited = ours[ours.index("-DQUOTED=x  y"):ours.index("-fno-ident")]
    assert [flag for flag in inherited if flag not in ("-fPIC", "-fvisibility=hidden")] == [
        "-DQUOTED=x  y", "-march=x86-64", "-g", "-DIN_EXPRESSION", "-DAFTER", "-DSPACED=a b",
        "-D", "SHELL_PAIR", "-Wa,--noexecstack",
    ]
    assert {"-flto=thin", "-pg", "--coverage", "-fprofile-generate=b dir"} <= set(parents)
    assert not {"-Wall", "-Wconversion", "-w", "-O2"} & set(parents)


@pytest.mark.parametrize("version", READABLE_CLANGS)
def test_report_uses_the_compilers_own_tools(configure_user, version):
    configure_user(Clang(version), """
        add_executable(main main.c)
        libprofile_instrument(main COVERAGE)
        add_test(NAME first COMMAND main)
        add_test(NAME second COMMAND main)
        libprofile_add_coverage_report(coverage TARGETS main)
    """)
    for _ in range(2):  # The second report must not include the first one's counts.
        assert "TOTAL" in build_project("build", "coverage").stdout
        assert line_counts(Path("build/coverage-report/coverage.lcov").read_text())[2] == 14
    assert "main.c" in Path("build/coverage-report/html/index.html").read_text()


def test_report_on_libraries_with_a_command_of_its_own(clang, configure_user):
    source("archive.c", "int in_archive(void) { return 0; }\n", prelude=False)
    source("shared.c", "int in_shared(void) { return 0; }\n", prelude=False)
    source("left_out.c", "int left_out(void) { return 0; }\n", prelude=False)
    source("user.c", """
        int in_archive(void), in_shared(void);
        int main(int count, char **words) { while (count--) in_archive(); return in_shared(); }
    """, prelude=False)
    configure_user(clang, """
        add_library(archive STATIC archive.c)
        add_library(shared SHARED shared.c left_out.c)
        add_executable(user user.c)
        target_link_libraries(user archive shared)
        libprofile_instrument(archive COVERAGE MCDC ATOMIC)
        libprofile_instrument(shared COVERAGE SHARED)
        libprofile_add_coverage_report(coverage TARGETS user shared COMMAND user "one word" two
                                       OUTPUT_DIRECTORY "my report" EXCLUDE left_out nothing)
    """)
    build_project("build", "coverage")
    lcov = Path("build/my report/coverage.lcov").read_text()
    assert {line for line in lcov.splitlines() if line.startswith("FNDA:")} == {
        "FNDA:3,in_archive", "FNDA:1,in_shared"
    }
    assert uses_libprofile("build/user")


def test_a_failing_test_fails_the_target_after_the_report(clang, configure_user):
    source("fails.c", SEVEN_CALLS.replace("n != 7", "1"), prelude=False)
    configure_user(clang, """
        add_executable(fails fails.c)
        libprofile_instrument(fails COVERAGE)
        add_test(NAME fails COMMAND fails)
        libprofile_add_coverage_report(coverage TARGETS fails)
        libprofile_add_coverage_report(empty TARGETS fails COMMAND true)
    """)
    assert "The tests failed" in build_project("build", "coverage", status=1).stderr
    assert line_counts(Path("build/coverage-report/coverage.lcov").read_text())[2] == 7
    assert "wrote no profile" in build_project("build", "empty", status=1).stderr


def test_a_crashing_test_counts(clang, configure_user):
    source("crashes.c", SEVEN_CALLS.replace("return n != 7", "__builtin_trap()"), prelude=False)
    configure_user(clang, """
        add_executable(crashes crashes.c)
        libprofile_instrument(crashes COVERAGE)
        add_test(NAME crashes COMMAND crashes)
        libprofile_add_coverage_report(coverage TARGETS crashes)
    """)
    build_project("build", "coverage", status=1)
    assert function_counts("build/coverage-report") == {"main": 1, "work": 7}


@pytest.mark.parametrize("on_demand", ["", "EXCLUDE_FROM_ALL"])
def test_the_report_builds_the_tests_that_it_runs(clang, configure_user, on_demand):
    source("library.c", "void before(void) {}\nvoid after(void) {}\n", prelude=False)
    source("test.c", "void before(void); int main(void) { before(); }", prelude=False)
    source("broken.c", "#error is not meant to compile", prelude=False)
    configure_user(clang, f"""
        add_library(library SHARED library.c)
        libprofile_instrument(library COVERAGE)
        libprofile_add_coverage_report(coverage TARGETS library)
        add_executable(broken EXCLUDE_FROM_ALL broken.c)
        add_executable(tests {on_demand} test.c)
        target_link_libraries(tests library)
        add_test(NAME tests COMMAND tests)
    """)
    build_project("build", "coverage")
    assert function_counts("build/coverage-report") == {"before": 1, "after": 0}
    source("test.c", "void after(void); int main(void) { after(); }", prelude=False)
    build_project("build", "coverage")
    assert function_counts("build/coverage-report") == {"before": 0, "after": 1}


@pytest.mark.slow
def test_a_whole_project_that_exports_a_static_library(clang):
    Path("sub").mkdir()
    source("sub/archive.c", "void in_archive(void) {}", prelude=False)
    source("sub/shared.c", "void in_shared(void) {}", prelude=False)
    Path("sub/CMakeLists.txt").write_text("""
        add_library(archive STATIC archive.c)
        add_library(shared SHARED shared.c)
        add_library(headers INTERFACE)
        install(TARGETS archive EXPORT user)
        install(EXPORT user DESTINATION lib/cmake/user)
        export(EXPORT user FILE user.cmake)
    """)
    project(f"""
        add_subdirectory({ROOT} libprofile)
        libprofile_instrument_project(COVERAGE PROFILE_FILE "a b/%m.profraw")
        libprofile_add_coverage_report(coverage)
        enable_testing()
        add_subdirectory(sub)
        add_executable(main main.c)
        add_executable(unbuilt EXCLUDE_FROM_ALL main.c)
        target_link_libraries(main archive shared)
        add_test(NAME main COMMAND main)
    """)
    source("main.c", "void in_archive(void), in_shared(void);\n"
           "int main(void) { in_archive(); in_shared(); in_shared(); }", prelude=False)
    configure(".", "build", CMAKE_C_COMPILER=clang.tool("clang"))
    build_project("build", "coverage")
    assert function_counts("build/coverage-report") == {"main": 1, "in_archive": 1, "in_shared": 2}
    assert uses_libprofile("build/main") and uses_libprofile("build/sub/libshared.so")
    assert not Path("build/unbuilt").exists() and not Path("build/libprofile/bin").exists()
    run("build/main")
    assert len(list(Path("a b").iterdir())) == 2


@pytest.mark.parametrize("mode", ["COVERAGE", "PGO"])
def test_profile_file(clang, configure_user, mode):
    configure_user(clang, f"""
        add_executable(main main.c)
        libprofile_instrument(main {mode} PROFILE_FILE "out/my runs/%m.profraw")
    """)
    build_project("build")
    run("build/main")
    run("build/main")
    (pool,) = Path("out/my runs").iterdir()
    assert clang.read(pool)["work"] == 14


def test_a_project_in_cxx_alone(clang):
    project("""
        find_package(libprofile REQUIRED)
        add_executable(main main.cpp)
        libprofile_instrument(main COVERAGE)
        target_link_options(main PRIVATE -fprofile-instr-generate)
    """, languages="CXX")
    source("main.cpp", SEVEN_CALLS)
    configure(".", "build", CMAKE_CXX_COMPILER=clang.tool("clang++"),
              CMAKE_PREFIX_PATH=native())
    build_project("build")
    run_profiled("out/a.profraw", "build/main")
    assert clang.read()["_Z4worki"] == 7
    assert "lprofWriteData" not in symbols("build/main")


@pytest.mark.parametrize("arguments", ["", "COVERAGE PGO", "PGO MCDC", "COVERAGE TYPO"])
def test_bad_arguments_are_refused(clang, configure_user, arguments):
    body = f"add_executable(main main.c)\nlibprofile_instrument(main {arguments})"
    assert "usage: libprofile_instrument" in configure_user(clang, body, status=1).stderr


def test_gcc_is_refused():
    project("""
        find_package(libprofile REQUIRED)
        add_executable(main main.c)
        libprofile_instrument(main COVERAGE)
    """)
    result = configure(".", "build", CMAKE_C_COMPILER=need("gcc"), status=1,
                       CMAKE_PREFIX_PATH=native())
    assert "needs clang" in result.stderr
