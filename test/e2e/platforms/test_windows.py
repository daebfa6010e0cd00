"""Each kind of instrumentation and each call, in both Windows ABIs, under wine."""

import os
import re
from pathlib import Path

import pytest
from kit.cmake import line_counts
from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, MCDC, PGO, Clang
from kit.config import FULL
from kit.outputs import PLAIN, POOL, file_names, profiles
from kit.ports import CALLS
from kit.wine import MINGW, PRELUDE, TERMINATED, quietly, windows_path, wine
from report.reports import reported

pytestmark = pytest.mark.slow

PROGRAM = CALLS + "int main(void) { work(); return 0; }"
PLUGIN = "void inner(void) {}\nEXPORT void plug(void) { inner(); }\n"
LOAD = 'void *dll = LoadLibraryA("plugin.dll"); void (*plug)(void) = GetProcAddress(dll, "plug");'
FIRST_LINE = PRELUDE.count("\n") + 1

if FULL:

    def report(clang, *arguments):
        run(clang.tool("llvm-profdata"), "merge", *profiles(), "-o", "app.profdata")
        return run(clang.tool("llvm-cov"), *arguments, "app.exe",
                   "-instr-profile=app.profdata").stdout

    def test_coverage_and_mcdc(abi, clang):
        abi.build("""int both(int a, int b) { return a && b; }
            int main(void) { both(1, 1); both(0, 1);
                TIMES(3)
                    both(1, 0);
                return 0; }""", *MCDC)
        for _ in range(2):
            quietly(POOL)
        lines = line_counts(report(clang, "export", "-format=lcov"))
        assert [lines[FIRST_LINE + offset] for offset in (0, 3, 4)] == [10, 6, 2]
        assert "MC/DC Coverage for Decision: 100.00%" in report(clang, "show", "-show-mcdc")
        assert list(reported("out", "app.exe").values()) == [lines]

    @pytest.mark.parametrize("name", [PLAIN, POOL])
    def test_pgo_names_call_targets(abi, clang, name):
        abi.build(PROGRAM, *PGO)
        for _ in range(3):
            quietly(name)
        runs = 3 if name == POOL else 1
        assert clang.read().values() == {"often": 7 * runs, "seldom": 3 * runs}

    def test_a_pool_grows_for_a_new_call_target(mingw, clang):
        mingw.build(CALLS + """int GetEnvironmentVariableA(const char *, char *, int);
            int main(void) { if (GetEnvironmentVariableA("WORK", 0, 0)) work(); return 0; }""",
                    *PGO)
        for env in ({}, {"WORK": 1}, {"WORK": 1}):
            quietly(POOL, env=env)
        assert clang.read().values() == {"often": 14, "seldom": 6}

    def test_one_byte_counters(abi, clang):
        abi.build_main("work();", *COVERAGE, "-mllvm", "-enable-single-byte-coverage",
                       before="void idle(void) {}")
        for _ in range(2):
            quietly(POOL)
        assert (clang.read()["work"], clang.read()["idle"]) == (1, 0)

    def test_binary_correlation(abi, clang):
        abi.build_main("TIMES(200) work();", *COVERAGE, "-mllvm", "-profile-correlate=binary")
        for _ in range(2):
            quietly(POOL)
        assert clang.read(arguments=["--binary-file=app.exe"])["work"] == 400

    @pytest.mark.parametrize("version", [13, 14, 16, 19])
    def test_objects_of_older_compilers(abi, version):
        abi.link("app.exe", abi.compile("app.c", PROGRAM, *PGO, clang=version))
        for _ in range(2):
            quietly(POOL)
        assert Clang(version).read().values() == {"often": 14, "seldom": 6}

    def test_cxx_inline_functions_and_destructors(abi, clang):
        shared = 'extern "C" inline void twice(void) {}\n'
        other = abi.compile("other.cpp", shared + "void other() { twice(); }", *COVERAGE)
        main = abi.compile("app.cpp", shared + """void other();
            struct Last { ~Last() { twice(); } } last;
            int main() { twice(); other(); }""", *COVERAGE, "-fno-exceptions")
        abi.link("app.exe", main, other)
        quietly(PLAIN)
        assert clang.read()["twice"] == 3

    def test_buffers(abi, clang):
        abi.build(CALLS + """static char buffer[65536];
            int main(void) {
                work();
                uint64_t size = __llvm_profile_get_size_for_buffer();
                if (size > sizeof buffer || __llvm_profile_write_buffer(buffer) ||
                    __llvm_profile_merge_from_buffer(buffer, size) ||
                    libprofile_write_buffer(buffer, sizeof buffer, &size))
                    return 1;
                put(buffer, size);
                return 0;
            }
            int __llvm_profile_runtime;""", *PGO)
        Path("buffer.profraw").write_bytes(wine(PLAIN, text=False).stdout)
        assert clang.read("buffer.profraw").values() == {"often": 14, "seldom": 6}
        assert not Path("out").exists()

    def test_write_dump_reset_and_rename(abi, clang):
        abi.build_main("""work(); __llvm_profile_write_file(); work(); __llvm_profile_dump();
            __llvm_profile_reset_counters(); __llvm_profile_set_filename("out/second.profraw");
            TIMES(5) work();""")
        quietly(PLAIN)
        assert [clang.read(file)["work"] for file in profiles()] == [2, 5]

    def test_the_last_error_is_left_alone(mingw):
        mingw.build(CALLS + """int main(void) {
            SetLastError(77); work(); __llvm_profile_write_file();
            __llvm_profile_recursive_mkdir((char[]){"out/file"});
            libprofile_checkpoint("out/c.profraw");
            return GetLastError(); }""", *PGO)
        quietly(PLAIN, status=77)

    @pytest.mark.parametrize("merge", [0, 1])
    def test_a_file_object_and_the_file_name(abi, clang, merge):
        abi.build_main(f"""const char *name = __llvm_profile_get_filename();
            put(name, 13); free((void *)name);
            work();
            FILE *file = fopen("own.profraw", "a+b");
            if (__llvm_profile_set_file_object(file, {merge}) || __llvm_profile_write_file())
                return 1;
            work();""", before="FILE *fopen(const char *, const char *); void free(void *);",
                       libc=True)
        for _ in range(2):
            assert quietly(PLAIN) == PLAIN
        assert clang.read("own.profraw")["work"] == 4

    @pytest.mark.parametrize("name", [PLAIN, POOL])
    def test_a_library_that_is_loaded_at_start(abi, clang, name):
        imports = abi.build_library("plugin", PLUGIN)
        abi.build_main("work(); TIMES(3) plug();", before="void plug(void);", inputs=[imports])
        for _ in range(2):
            quietly(name)
        runs, profile = 2 if name == POOL else 1, clang.read()
        assert (profile["work"], profile["inner"], len(profiles())) == (runs, 3 * runs, runs)

    @pytest.mark.parametrize("flags", [COVERAGE, ["-O1"]], ids=["instrumented", "plain host"])
    def test_a_library_that_is_loaded_again_and_again(abi, clang, flags):
        abi.build_library("plugin", PLUGIN)
        abi.build_main(f"TIMES(5) {{ {LOAD} plug(); FreeLibrary(dll); }}", *flags)
        for _ in range(2):
            quietly(PLAIN)
        assert clang.read()["inner"] == 5

    def test_the_process_wide_calls_and_checkpoints(abi, clang):
        abi.build_library("plugin", PLUGIN)
        abi.build_main(LOAD + """plug(); libprofile_reset_all();
            work(); plug(); libprofile_checkpoint("one.profraw");
            TIMES(2) plug(); libprofile_checkpoint("two.profraw");
            libprofile_write_all(); plug(); die();""")
        quietly(PLAIN, status=42)
        one, two, whole = clang.read("one.profraw"), clang.read("two.profraw"), clang.read()
        assert (one["work"], one["inner"], two["inner"], whole["inner"]) == (1, 1, 2, 3)
        assert "work" not in two.counters

    def test_the_programs_default_options_reach_its_libraries(abi, clang):
        imports = abi.build_library("plugin", PLUGIN + "void idle(void) {}")
        abi.build_main("plug();", inputs=[imports], before="""void plug(void);
            const char *libprofile_default_options(void) { return "sparse=1"; }""")
        quietly(PLAIN)
        assert clang.read()["inner"] == 1 and not {"idle", "work"} & clang.read().counters.keys()

    def test_a_call_target_in_a_library_is_named(abi, clang):
        abi.build_library("plugin", PLUGIN, *PGO)
        abi.build_main(LOAD + "TIMES(4) plug();", *PGO)
        quietly(PLAIN, options="scope=process")
        assert clang.read().values() == {"plug": 4}

    def test_exit_does_not_wait_for_a_thread_that_it_killed(mingw, clang):
        """The thread is inside the runtime, in the options of a library that starts late."""
        mingw.build_library("late", """int __llvm_profile_runtime; static volatile int *inside;
            const char *libprofile_default_options(void) { *inside = 1; Sleep(-1); return 0; }
            EXPORT unsigned enter(void *flag) {
                inside = flag; return __llvm_profile_write_file(); }""")
        mingw.build_library("plugin", PLUGIN)
        mingw.build_main(LOAD + """plug(); static volatile int inside;
            CreateThread(0, 0, GetProcAddress(LoadLibraryA("late.dll"), "enter"), &inside, 0, 0);
            while (!inside) Sleep(1);""", "-O1")
        quietly(PLAIN, timeout=30)
        assert clang.read()["inner"] == 1

    def test_a_library_that_keeps_writing_lets_the_program_write(mingw, clang):
        mingw.build_library("busy", """EXPORT unsigned loop(volatile int *writes) {
            for (;; ++*writes) __llvm_profile_write_file(); }""")
        mingw.build_main("""work(); static volatile int writes;
            CreateThread(0, 0, GetProcAddress(LoadLibraryA("busy.dll"), "loop"), &writes, 0, 0);
            while (!writes) Sleep(1);
            TIMES(20) __llvm_profile_write_file();
            die();""")
        run_profiled(POOL, "taskset", "-c", min(os.sched_getaffinity(0)), "wine", "./app.exe",
                     status=TERMINATED, timeout=60)
        assert clang.read()["work"] == 1

    def gcov_calls(name, function):
        text = run(Clang(22).tool("llvm-cov"), "gcov", "-t", "-b", name).stdout
        return int(re.search(rf"function {function} called (\d+)", text)[1])

    def test_gcov(abi):
        abi.build_library("plugin", PLUGIN, "--coverage", libc=True)  # the compiler calls memset
        abi.build_main(LOAD + """work(); plug(); __gcov_reset();
            TIMES(2) work(); plug(); __gcov_dump(); work(); plug();""", "--coverage", libc=True)
        for _ in range(2):
            quietly(PLAIN)
        assert (gcov_calls("app.gcda", "work"), gcov_calls("plugin.gcda", "inner")) == (6, 4)
        assert not [name for name in file_names(".") if "tmp" in name or "profraw" in name]

    @pytest.mark.parametrize("strip, rest", [(0, "a/b/"), (1, "a/b/"), (2, "b/"), (9, "")])
    def test_gcov_prefix_with_a_drive(mingw, strip, rest):
        mingw.build_main("work();", "--coverage", "-Xclang", r"-coverage-data-file=Q:\a\b\app.gcda")
        quietly(PLAIN, env={"GCOV_PREFIX": windows_path("out/被覆"), "GCOV_PREFIX_STRIP": strip})
        assert file_names() == [f"被覆/{rest}app.gcda"]

    def test_gcov_replaces_the_file_of_an_older_build(mingw):
        for count, before in (5, "void gone(void) {}"), (2, ""):
            mingw.build_main(f"TIMES({count}) work();", "--coverage", before=before)
            quietly(PLAIN)
        assert gcov_calls("app.gcda", "work") == 2

    def test_the_programs_own_memcpy_is_not_called(abi, clang):
        mocks = """void *memcpy(void *to, const void *from, size_t size) { return to; }
            void *memset(void *to, int byte, size_t size) { return to; }
            int memcmp(const void *a, const void *b, size_t size) { return 1; }"""
        if abi is MINGW:  # whose start-up needs one that works
            mocks = mocks.replace("{ return to; }",
                                  "{ TIMES(size) i_[(char *)to] = i_[(char *)from]; return to; }", 1)
        abi.build_main("__llvm_profile_reset_counters(); work(); __llvm_profile_write_file();",
                       *COVERAGE, "-fno-builtin", before=mocks)
        for _ in range(2):
            quietly(POOL)
        profile = clang.read()
        assert [profile[name] for name in ("work", "memcpy", "memset", "memcmp")] == [2, 0, 0, 0]

    @pytest.mark.parametrize("flags", [COVERAGE, PGO], ids=["coverage", "pgo"])
    def test_padding_as_an_incremental_link_leaves_it(abi, clang, flags):
        kinds = {"d": "dw", "c": "dw", "b": "dw", "nd": "dw", "n": "dr"}
        pads = "".join(f'__asm__(".section .lprf{kind}$M, \\"{access}\\"\\n.zero 264");'
                       for kind, access in kinds.items())
        padding = [abi.compile(f"pad{number}.c", pads) for number in range(3)]
        work = abi.compile("work.c", CALLS, *flags)
        main = abi.compile("app.c", "void work(void); int main(void) { work(); return 0; }", *flags)
        abi.link("app.exe", padding[0], work, padding[1], main, padding[2])
        for _ in range(2):
            quietly(POOL)
        profile = clang.read()
        assert (profile["main"], profile["often"]) == (2, 14)
        assert profile.values() == ({"often": 14, "seldom": 6} if flags is PGO else {})
