"""Names, runs, pools and live files on Windows, under wine."""

import os
import re
import struct
from pathlib import Path

import pytest
from kit.commands import run
from kit.compilers import COVERAGE, MCDC, PGO
from kit.config import FULL
from kit.outputs import LIVE, LIVE_PLAIN, PLAIN, POOL, file_names, pad_counts, profiles
from kit.ports import CALLS, merged_by_the_command
from kit.programs import many_functions
from kit.wine import LIVE_FLAGS, TERMINATED, quietly, together, waiting, windows_path, wine

pytestmark = pytest.mark.slow

BIAS = ["-mllvm", "-runtime-counter-relocation"]
DEEP = "/".join(["d" * 60] * 6)

FILES = """int DeleteFileA(const char *), RemoveDirectoryA(const char *), CloseHandle(void *);
int MoveFileExA(const char *, const char *, int);
void *CreateFileA(const char *, unsigned, int, void *, int, int, void *);
#define create(name, disposition) CreateFileA(name, 0xC0000000, 0, 0, disposition, 0, 0)
"""

# Ends the process at the runtime's Nth write, by changing the table of imports.
KILLER = """
extern int (*__imp_WriteFile)(void *, const void *, unsigned, unsigned *, void *);
int VirtualProtect(void *, size_t, unsigned, unsigned *);
int GetEnvironmentVariableA(const char *, char *, int);
static __typeof__(__imp_WriteFile) real;
static int left;
UNCOUNTED int dying(void *file, const void *data, unsigned size, unsigned *done, void *at) {
    if (!--left) die();
    return real(file, data, size, done, at);
}
UNCOUNTED void arm(void) {
    unsigned old;
    left = GetEnvironmentVariableA("WRITES", 0, 0) - 1;
    VirtualProtect(&__imp_WriteFile, 8, 4, &old);
    real = __imp_WriteFile;
    __imp_WriteFile = dying;
}
"""

# Makes each Sleep last a tick of 16 ms, as on Windows, and counts them.
COARSE_CLOCK = """
extern void (*__imp_Sleep)(unsigned);
int VirtualProtect(void *, size_t, unsigned, unsigned *);
int LockFileEx(void *, int, int, int, int, void *);
static __typeof__(__imp_Sleep) real;
static int ticks;
UNCOUNTED void coarse(unsigned milliseconds) { ticks++; real(16); }
UNCOUNTED void coarsen(void) {
    unsigned old;
    VirtualProtect(&__imp_Sleep, 8, 4, &old);
    real = __imp_Sleep;
    __imp_Sleep = coarse;
}
"""

if FULL:

    def test_any_path(mingw, clang):
        mingw.build_main("work();")
        here = windows_path(".")
        shares = Path(os.environ["WINEPREFIX"], "dosdevices/unc/server")
        shares.mkdir(parents=True, exist_ok=True)
        (shares / "share").symlink_to(Path.cwd())
        names = {
            "out/日本語/😀 é.profraw": "日本語/😀 é.profraw",
            r"out\back/mixed\p.profraw": "back/mixed/p.profraw",
            rf"{here}\out\drive\p.profraw": "drive/p.profraw",
            rf"{here[2:]}\out\rooted\p.profraw": "rooted/p.profraw",
            r"Z:out\on-drive\p.profraw": "on-drive/p.profraw",
            rf"\\?\{here}\out\verbatim\p.profraw": "verbatim/p.profraw",
            rf"\??\{here}\out\kernel\p.profraw": "kernel/p.profraw",
            r"\\server\share\out\unc\p.profraw": "unc/p.profraw",
            "//server/share/out/unc2/p.profraw": "unc2/p.profraw",
            f"out/./gone/../{DEEP}/p.profraw": f"{DEEP}/p.profraw",
        }
        for name in [*names, *names]:
            quietly(name)
        assert file_names() == sorted(names.values())
        assert clang.read()["work"] == len(names)

    def test_a_name_from_the_program_is_utf8_or_else_in_its_code_page(mingw):
        mingw.build_main(r"""__llvm_profile_set_filename("out/語.profraw");
            __llvm_profile_write_file();
            __llvm_profile_set_filename("out\\caf\xE9.profraw");
            put(__llvm_profile_get_path_prefix(), 5);""")
        assert quietly(PLAIN) == "out\\\0"
        assert file_names() == ["café.profraw", "語.profraw"]

    def test_a_relative_name_stays_where_the_program_started(mingw, clang):
        mingw.build_main(r'work(); SetCurrentDirectoryA("C:\\windows");')
        quietly(PLAIN)
        assert clang.read()["work"] == 1

    def test_each_pattern_expands_as_with_stock(abi):
        body = "unsigned id = GetCurrentProcessId(); put(&id, sizeof id);"
        abi.build_main(body)
        abi.link("stock.exe", "app.o", stock=True)
        found = []
        for program in "stock.exe", "app.exe":
            # Wine itself would take the variable.
            abi.build_main(f'SetEnvironmentVariableA("TMPDIR", "out/{program}");'
                           f'spawn("{program}");',
                           "-O1", before="int SetEnvironmentVariableA(char *, char *);",
                           name="launcher.exe")
            result = wine("%t/%h %p %3m %b.profraw", "launcher.exe", text=False)
            [process], [name] = struct.unpack("I", result.stdout), file_names(f"out/{program}")
            host, number, pool, build_id = name.removesuffix(".profraw").split()
            listing = run("llvm-readobj-22", "--coff-debug-directory", program).stdout
            guid = re.search(r"PDBGUID: \{(.*)\}", listing)[1].replace("-", "").lower()
            assert (number, pool[-2:]) == (str(process), f"_{process % 3}")
            assert sorted(build_id) == sorted(guid) and build_id[16:] == guid[16:]
            found.append((host, pool[:-2]))
        assert found[0] == found[1]

    def test_failures_name_their_cause(mingw):
        mingw.build_main("")
        Path("file").touch()
        assert re.fullmatch(r'LLVM Profile Error: Failed to write file '
                            r'"file/語": Path not found\n', wine("file/語").stderr)
        assert "dump_signal" in wine(PLAIN, options="dump_signal=10").stderr
        assert quietly("NUL") == "" and not Path("NUL").exists()

    def test_a_plain_name_is_emptied_once_a_run(abi, clang):
        abi.build_main("work();", name="child.exe")
        abi.build_main('work(); __llvm_profile_write_file();'
                       'TIMES(3) spawn("child.exe"); work();')
        for _ in range(2):
            quietly(PLAIN)
            assert clang.read()["work"] == 5

    def test_a_child_with_the_c_runtimes_environment_is_of_the_run(mingw, clang):
        mingw.build_main("work();", name="child.exe")
        mingw.build_main('work(); __llvm_profile_dump();'
                         'TIMES(3) _spawnle(0, "child.exe", "child", (char *)0, _environ);',
                         before="long long _spawnle(int, const char *, const char *, ...);"
                                "__declspec(dllimport) extern char **_environ;")
        quietly(PLAIN)
        assert clang.read()["work"] == 4

    @pytest.mark.parametrize("action", [
        "DeleteFileA(name)",
        'DeleteFileA(name) && RemoveDirectoryA("out")',
        'MoveFileExA(name, "moved", 0)',
        'CloseHandle(create("empty", 1)) && MoveFileExA("empty", name, 1)',
        "(file = create(name, 3)) != (void *)-1 && CloseHandle(file)",
    ], ids=["remove", "remove the folder", "move", "replace", "open unshared"])
    def test_a_program_can_do_as_it_likes_with_its_profile(mingw, clang, action):
        mingw.build_main(f"""const char *name = "{PLAIN}"; void *file;
            work(); __llvm_profile_write_file(); if (!({action})) return 1; work();""", before=FILES)
        quietly(PLAIN)
        assert clang.read()["work"] == 2

    def test_a_file_that_is_not_shared_gets_a_sibling(mingw, clang):
        mingw.build_main(f'work(); create("{PLAIN}", 3);', before=FILES)
        assert 'wrote "out/p.alt1.profraw"' in wine(PLAIN).stderr
        assert clang.read("out/p.alt1.profraw")["work"] == 1

    def test_a_checkpoint_does_not_empty_a_live_file(mingw, clang):
        mingw.build_main("work(); gate();", *LIVE_FLAGS)
        mingw.build_main(f'return !libprofile_checkpoint("{PLAIN}");', name="other.exe")
        with waiting(LIVE_PLAIN):
            assert "Failed to write file" in wine("other.profraw", "other.exe").stderr
        assert clang.read()["work"] == 1

    def test_a_stock_linked_child_adds_to_a_plain_name(abi, clang):
        abi.build_main("work();", name="child.exe", stock=True)
        abi.build_main('work(); TIMES(2) spawn("child.exe");')
        quietly(PLAIN)
        assert clang.read()["work"] == 3

    def test_a_wait_for_a_lock_counts_the_time_that_was_slept(mingw, clang):
        mingw.build_main(f"""work(); __llvm_profile_write_file(); work();
            static unsigned everything[8];
            LockFileEx(CreateFileA("{PLAIN}", 0xC0000000, 7, 0, 3, 0, 0), 2, 0, -1, -1, everything);
            coarsen(); __llvm_profile_write_file(); put(&ticks, sizeof ticks);""",
                         before=FILES + COARSE_CLOCK)
        (ticks,) = struct.unpack("<i", wine(PLAIN, text=False).stdout)
        assert 0 < ticks <= 1000 // 16 + 2

    def test_keep(mingw, clang):
        mingw.build_main("work();")
        for _ in range(3):
            quietly(PLAIN, options="keep=1")
        assert (len(profiles()), clang.read()["work"]) == (3, 3)

    @pytest.mark.parametrize("name", [PLAIN, POOL, LIVE_PLAIN, LIVE])
    def test_sixteen_writers_are_exact(mingw, clang, name):
        mingw.build(CALLS + many_functions(600) + """int main(void) {
            gate(); TIMES(3) { work(); all_pads(); __llvm_profile_write_file(); } return 0; }""",
                    *PGO, *BIAS)
        if "%m" not in name:
            quietly(name, input="")  # an earlier run
        assert together(name, ["app.exe"] * 16) == ""
        profile = clang.read()
        assert (len(profiles()), pad_counts(profile)) == (1, {48})
        assert profile.values() == {"often": 7 * 48, "seldom": 3 * 48}

    def test_sixteen_gcov_writers_are_exact(mingw, clang):
        mingw.build_main("gate(); work();", "--coverage")
        assert together(PLAIN, ["app.exe"] * 16) == ""
        report = run(clang.tool("llvm-cov"), "gcov", "-t", "-b", "app.gcda").stdout
        assert "work called 16" in report

    @pytest.mark.parametrize("earlier", [0, 1], ids=["new pool", "growing pool"])
    def test_a_writer_that_is_killed_at_any_write(mingw, clang, earlier):
        mingw.build(CALLS + many_functions(600) + KILLER + """int main(void) {
            all_pads(); if (GetEnvironmentVariableA("WRITES", 0, 0)) { work(); arm(); }
            return 0; }""",
                    *PGO)
        for writes in range(1, 40):
            name = f"out/{writes}/%m.profraw"
            for _ in range(earlier):
                quietly(name)
            status = wine(name, env={"WRITES": "x" * writes}, status=None).returncode
            [pool] = profiles(f"out/{writes}")
            [before] = pad_counts(clang.read(pool))
            assert before in (earlier, earlier + 1)
            quietly(name)
            assert pad_counts(clang.read(pool)) == {before + 1}
            if status != TERMINATED:
                break
        assert writes > 3 and (status, before) == (0, earlier + 1)

    def test_a_damaged_pool_is_set_aside(mingw, clang):
        mingw.build_main("work();")
        quietly(POOL)
        profiles()[0].write_bytes(b"not a profile" * 1000)
        assert "is damaged; moved it" in wine(POOL).stderr
        assert (len(file_names()), clang.read()["work"]) == (2, 1)

    @pytest.mark.parametrize("name", [LIVE, LIVE_PLAIN])
    def test_live_counts_survive_termination(abi, clang, name):
        abi.build_main("TIMES(7) work(); both(1, 1); both(1, 0); both(0, 0); die();", *MCDC,
                       "-fprofile-continuous", before="int both(int a, int b) { return a && b; }")
        for _ in range(2):
            quietly(name, status=TERMINATED)
        profile = clang.read()
        assert profile["work"] == (14 if name == LIVE else 7)
        assert "# Bitmap Byte Values:\n0x7\n" in profile.text

    def test_a_live_library(abi, clang):
        abi.build_library("plugin", "EXPORT void plug(void) {}", *LIVE_FLAGS)
        abi.build_main("""TIMES(3) {
            void *dll = LoadLibraryA("plugin.dll");
            ((void (*)(void))GetProcAddress(dll, "plug"))();
            if (i_ == 2) die();
            FreeLibrary(dll); }""", *LIVE_FLAGS)
        quietly(LIVE_PLAIN, status=TERMINATED)
        assert (clang.read()["plug"], clang.read()["main"]) == (3, 1)

    def test_without_a_bias_live_mode_warns_and_writes_at_exit(abi, clang):
        abi.build_main("TIMES(7) work();")
        assert re.fullmatch(r"LLVM Profile Warning: Cannot keep counters live .*"
                            r"-fprofile-continuous.*; writing at exit instead\n", wine(LIVE).stderr)
        assert clang.read()["work"] == 7

    def test_a_live_file_can_be_read_and_added_to_meanwhile(mingw, clang):
        mingw.build_main("work(); gate(); work(); die();", *LIVE_FLAGS)
        with waiting(LIVE, status=TERMINATED):
            assert clang.read()["work"] == 1
            quietly(POOL, input="", status=TERMINATED)
            quietly(LIVE, input="", status=TERMINATED)
        assert (len(profiles()), clang.read()["work"]) == (1, 4)

    def test_live_counters_move_while_a_thread_counts(mingw, clang):
        """Main took the bias before the first move, and counts with it after the last."""
        mingw.build_main("""void *thread = CreateThread(0, 0, count, 0, 0, 0);
            TIMES(20) __llvm_profile_set_filename(i_ % 2 ? "out/a%c.profraw" : "out/b%c.profraw");
            stop = 1; WaitForSingleObject(thread, -1);
            __llvm_profile_set_filename("last%c.profraw");
            TIMES(77) work();
            die();""", *LIVE_FLAGS, before="""static volatile int stop;
            unsigned count(void *unused) { while (!stop) {} return 0; }""")
        quietly(LIVE_PLAIN, status=TERMINATED)
        profile = clang.read("last.profraw")
        assert profile["work"] == 77 and 77 in profile.counters["main"]

    @pytest.mark.parametrize("flags", [COVERAGE, MCDC, PGO], ids=["coverage", "mcdc", "pgo"])
    def test_stock_and_we_add_to_one_pool(abi, clang, flags):
        text = CALLS + "int main(void) { int a = 1, b = 0; TIMES(40) work(); return a && b; }"
        code = abi.compile("app.c", text, *flags)
        programs = {"ours": abi.link("app.exe", code),
                    "stock": abi.link("stock.exe", code, stock=True)}
        orders = ["stock stock stock", "stock ours ours", "ours stock ours", "ours ours stock"]
        for order in orders:
            for runtime in order.split():
                quietly(f"out/{order}/%m.profraw", programs[runtime])
        pools = profiles()
        assert len(pools) == len(orders) and len({pool.name for pool in pools}) == 1
        assert clang.read(pools[0])["often"] == 3 * 280
        assert len({clang.read(pool).text for pool in pools}) == 1

    def test_stock_refuses_our_live_file_and_we_add_to_its(mingw, clang):
        mingw.build_main("work();", *LIVE_FLAGS)
        mingw.link("stock.exe", "app.o", stock=True)
        quietly(LIVE)
        for name in POOL, LIVE:
            assert "not compatible" in wine(name, "stock.exe").stderr
        assert clang.read()["work"] == 1
        for program in "stock.exe", "app.exe":
            quietly("other/%m%c.profraw", program)
        assert clang.read(*profiles("other"))["work"] == 2

    def test_stock_and_we_write_at_once(mingw, clang):
        mingw.build_main("gate(); work();")
        mingw.link("stock.exe", "app.o", stock=True)
        assert together(POOL, ["app.exe", "stock.exe"] * 4) == ""
        assert (len(profiles()), clang.read()["work"]) == (1, 8)

    @pytest.mark.parametrize("flags", [MCDC, PGO], ids=["mcdc", "pgo"])
    def test_the_command_on_linux_takes_the_profiles(abi, clang, flags):
        text = CALLS + "int main(void) { int a = 1, b = 0; TIMES(40) work(); return a && b; }"
        code = abi.compile("app.c", text, *flags)
        abi.link("app.exe", code)
        abi.link("stock.exe", code, stock=True)
        abi.build(text, *flags, *BIAS, name="live.exe")
        runs = [("out/a.profraw", "app.exe"), ("out/b.profraw", "stock.exe"), (POOL, "app.exe"),
                (POOL, "stock.exe"), ("out/c%c.profraw", "live.exe")]
        for name, program in runs:
            quietly(name, program)
        quietly("out/d.profraw", options="sparse=1")
        merged = merged_by_the_command()
        assert merged["often"] == 6 * 280 and merged.text == clang.read().text
        assert merged.values() == ({"often": 1680, "seldom": 720} if flags is PGO else {})
