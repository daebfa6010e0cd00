"""Live mode while the program runs: endings, processes, forks, plugins and the API."""

import os
import resource
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
from kit.commands import KILLED, in_namespaces, run, run_profiled
from kit.compilers import (
    CLANGS, COVERAGE, PGO, RELOCATION, Clang, each_live_way, each_mode, each_runtime,
)
from kit.environments import needs
from kit.outputs import LIVE, LIVE_PLAIN, PLAIN, POOL, file_names, profiles
from kit.programs import build, build_main, many_functions
from kit.puppet import build_plugin, build_puppet

pytestmark = needs("mappings")

OWN = "out/p%c%p.profraw"


def only_shares(said):
    """Whether nothing was said, but perhaps that a child has to share its parent's slot."""
    return said.count("\n") == said.count("shares its parent's counters") <= 1


def no_core():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@each_runtime
@pytest.mark.parametrize("ending, status", [
    ("", 0), ("kill", KILLED), ("raise=15", -signal.SIGTERM), ("abort", -signal.SIGABRT),
    ("fault", -signal.SIGSEGV), ("_exit", 0), ("quick_exit", 0), ("exec=/bin/true", 0),
])
def test_counts_survive(clang, runtime, ending, status):
    program = build_puppet(runtime=runtime)
    program(PLAIN, f"work=5 {ending}", options="live=1", status=status,
            preexec_fn=no_core)
    assert clang.read()["work"] == 5


# Only root can become another user.
@pytest.mark.parametrize("name", [LIVE_PLAIN, LIVE])
@pytest.mark.parametrize("change", ["no-descriptors", "close-all", "cd=jail", "chroot=jail"]
                         + ["setuid=65534"] * (os.geteuid() == 0))
def test_counts_survive_losing_the_way_to_the_file(app, clang, name, change):
    os.mkdir("jail")
    before = in_namespaces() if "chroot" in change else []
    result = app(name, f"work=2 {change} work=3 fork{{ other=4 }} wait", before=before, noisy=True)
    assert only_shares(result.stderr)
    profile = clang.read()
    assert (profile["work"], profile["other"], file_names("jail")) == (5, 4, [])


@pytest.mark.parametrize("change", ["no-descriptors", "chroot=jail"]
                         + ["setuid=65534"] * (os.geteuid() == 0))
def test_pgo_counts_survive_even_if_the_values_cannot_follow(clang, environment, change):
    os.mkdir("jail")
    build_puppet(PGO)(LIVE, f"a=2 write {change} a=3", noisy=True,
                          before=in_namespaces() if "chroot" in change else [])
    # Classic locks keep a descriptor open, and that one still serves.
    follow = (environment.name, change) == ("no-ofd-locks", "no-descriptors")
    assert (clang.read()["via"], clang.read().values()["target_a"]) == (5, 5 if follow else 2)


@needs("mapped-locks")
def test_no_handler_and_no_descriptor(app):
    def state(name):
        with app.paused(name, "pause") as process:
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            signals = [line for line in status if line.startswith(("SigCgt", "SigBlk"))]
            return signals, sorted(os.listdir(f"/proc/{process.pid}/fd"))

    assert state(LIVE_PLAIN) == ([f"SigBlk:\t{0:016}", f"SigCgt:\t{0:016}"], ["0", "1", "2"])


@pytest.mark.parametrize("version", CLANGS)
@each_mode
@needs("locks")
def test_every_compiler(version, mode):
    program = build_puppet(mode, version=version)
    options = "raw_version=10" if version == 23 else None
    program(LIVE, "work=5 a=2 kill", status=KILLED, options=options)
    program(LIVE, "work=2 fork{ work=1 } wait a=3", options=options)
    profile = Clang(version).read()
    assert (profile["work"], profile["via"], len(profiles())) == (8, 5, 1)
    assert profile.values().get("target_a") == (3 if mode == PGO else None)


@each_live_way
def test_counts_from_before_start_up_are_kept(clang, extra):
    program = build(clang, """
        void work(void) {}
        static void early(void) { TIMES(3) work(); }
        __attribute__((section(".preinit_array"), used)) static void (*hook)(void) = early;
        int main(void) { work(); raise(SIGKILL); }""", *COVERAGE, *extra)
    for runs in (1, 2):
        run_profiled(LIVE, program, status=KILLED)
        assert clang.read()["work"] == 4 * runs


@needs("locks")
def test_a_plain_name_holds_one_run(app, clang):
    app(LIVE_PLAIN, "work=5 kill", status=KILLED)
    app(LIVE_PLAIN, "work=2 kill", status=KILLED)
    assert clang.read()["work"] == 2


@needs("locks")
def test_a_run_goes_on_across_exec(app, clang):
    app(LIVE_PLAIN, f"work=5 exec={app.path} work=2")
    assert clang.read()["work"] == 7


@pytest.mark.parametrize("name", [LIVE_PLAIN, LIVE, "out/p%c%4m.profraw"])
@needs("locks")
def test_racing_processes_are_exact_and_share_one_file(app, clang, name):
    with ExitStack() as stack:
        racers = [stack.enter_context(app.paused(name, "pause work=5000000")) for _ in range(6)]
        for racer in racers:
            racer.stdin.write("\n")
            racer.stdin.flush()
    assert (clang.read()["work"], len(profiles())) == (30000000, 1)


@needs("locks")
def test_later_processes_take_free_slots_over(app, clang):
    app(LIVE, "fork{ work=1 } wait")
    size = profiles()[0].stat().st_size
    for _ in range(10):
        app(LIVE, "work=1 fork{ work=1 kill } wait kill", status=KILLED)
    assert (clang.read()["work"], [p.stat().st_size for p in profiles()]) == (21, [size])


@pytest.mark.parametrize("name", [LIVE_PLAIN, LIVE, OWN])
@pytest.mark.parametrize("mode", [COVERAGE, COVERAGE + RELOCATION, PGO],
                         ids=["coverage", "relocated", "pgo"])
@needs("locks")
def test_work_before_a_fork_counts_once(clang, name, mode):
    children = "fork{ work=3000000 b=1 } " * 3
    build_puppet(mode)(name, f"other=10 a=7 {children} work=3000000 wait")
    profile = clang.read()
    assert (profile["other"], profile["work"], profile["via"]) == (10, 12000000, 10)
    assert len(profiles()) == (4 if name == OWN else 1)
    if mode == PGO:
        assert (profile.values()["target_a"], profile.values()["target_b"]) == (7, 3)


@pytest.mark.parametrize("name", [LIVE_PLAIN, LIVE, OWN])
def test_daemon(app, clang, name):
    app(name, "work=5 daemon work=2 kill")
    assert clang.read()["work"] == 7


def test_a_childs_reset_leaves_the_parents_counts(app, clang):
    app(LIVE_PLAIN, "work=5 fork{ work=100 reset work=1 } wait work=1")
    assert clang.read()["work"] == 7


@pytest.mark.parametrize("second", [LIVE_PLAIN, PLAIN], ids=["live", "ordinary"])
def test_another_program_cannot_cut_a_mapped_file(app, clang, second):
    large = build(clang, many_functions(3000) + """
        int main(int argc, char **argv) {
            TIMES(3000) pads[i_]();
            if (system(argv[1])) return 1;
            TIMES(3000) pads[i_]();
        }""")
    run_profiled(LIVE_PLAIN, large, f"env -i LLVM_PROFILE_FILE={second} {app.path} work=4")
    profile = clang.read()
    assert ({profile[f"pad{i}"] for i in range(3000)}, profile["work"]) == ({2}, 4)


@needs("locks")
def test_an_ordinary_run_merges_beside_a_live_one(app, clang):
    with app.paused(LIVE, "work=1 pause work=2"):
        app(POOL, "work=10")
    app(POOL, "work=100")
    app(LIVE, "work=1000 kill", status=KILLED)
    assert (clang.read()["work"], len(profiles())) == (1113, 1)


@each_live_way
@each_runtime
@pytest.mark.parametrize("name", [LIVE_PLAIN, LIVE])
@needs("locks")
def test_plugins_come_and_go(clang, runtime, name, extra):
    program = build_puppet(runtime=runtime)
    visit = f"load={build_plugin(COVERAGE + extra, runtime)} plug=2 unload "
    program(name, visit)
    sizes = [path.stat().st_size for path in profiles()]
    program(name, visit * 20 + "work=1 kill", status=KILLED)
    assert clang.read()["plugin_work"] == (42 if name == LIVE else 40)
    assert [path.stat().st_size for path in profiles()] == sizes


@each_runtime
def test_forks_with_libraries_and_after_unloading(clang, runtime):
    program = build_puppet(runtime=runtime, library=runtime)
    child = "fork{ work=1000000 lib=1000000 } "
    program(LIVE_PLAIN, f"lib=1 load={build_plugin(runtime=runtime)} plug=2 fork{{ plug=3 }} "
                   f"unload {child * 2} wait kill", status=KILLED)
    profile = clang.read()
    assert [profile[f] for f in ("work", "lib_work", "plugin_work")] == [2000000, 2000001, 5]


def test_the_file_is_readable_while_processes_join(clang):
    program = build_puppet(PGO)
    with program.paused(LIVE, "work=5 a=1 pause " + "fork{ work=1 a=1 b=1 } " * 60 + "wait") as p:
        counts = [clang.read()["work"]]
        p.stdin.write("\n")
        p.stdin.flush()
        while p.poll() is None:
            counts.append(clang.read()["work"])
    assert counts[0] == 5 and counts == sorted(counts)
    assert (clang.read()["work"], clang.read().values()["target_a"]) == (65, 61)


def test_values_arrive_with_a_snapshot_and_at_exit(clang):
    with build_puppet(PGO).paused(LIVE_PLAIN, "a=7 write write b=3 pause a=1"):
        profile = clang.read()
        assert (profile["via"], profile.values()["target_a"]) == (10, 7)
        assert "target_b" not in profile.values()
    profile = clang.read()
    assert profile["via"] == 11
    assert (profile.values()["target_a"], profile.values()["target_b"]) == (8, 3)


@pytest.mark.parametrize("steps, count", [
    ("work=100 reset work=2", 2),
    ("work=5 write work=100 reset work=2", 7),
    ("work=5 dump reset work=2 write reset work=100 reset", 7),
    ("work=5 dump work=2", 7),
    ("work=5 live-off work=2", 7),
    ("work=5 write live-off work=2 live-on work=1 _exit", 8),
    ("work=5 buffer=copy merge=copy", 10),
])
def test_the_api_touches_only_this_processs_counts(app, clang, steps, count):
    app(LIVE, "work=1000")
    app(LIVE, steps)
    assert clang.read()["work"] == 1000 + count


def test_a_buffer_leaves_earlier_runs_out(app, clang):
    app(LIVE, "work=1000")
    app(LIVE, "work=5 buffer=copy")
    assert clang.read("copy")["work"] == 5


@pytest.mark.parametrize("step", [1, 700], ids=["dense", "scattered"])
@pytest.mark.parametrize("then, kept", [
    ("", 1), ("__llvm_profile_reset_counters();", 0),
    ("__llvm_profile_write_file(); __llvm_profile_reset_counters();", 1),
    ('__llvm_profile_set_filename("other%c.profraw");', 0),
], ids=["exit", "reset", "write-reset", "rename"])
def test_a_large_slot_keeps_an_earlier_runs_counts_apart(clang, step, then, kept):
    app = build_main(clang, f"""
        if (argc == 1) {{
            for (int i = 0; i < 2100; i += {step}) TIMES(100) pads[i]();
            return 0;
        }}
        pads[700](), pads[1999]();
        size_t size = __llvm_profile_get_size_for_buffer();
        char *buffer = malloc(size);
        FILE *copy = fopen("copy", "w");
        if (__llvm_profile_write_buffer(buffer) || !fwrite(buffer, size, 1, copy)) return 1;
        {then}""", before=many_functions(2100))
    assert run_profiled(LIVE, app).stderr == run_profiled(LIVE, app, "second").stderr == ""
    own, whole = clang.read("copy"), clang.read(*Path("out").iterdir())
    for i in range(2100):
        ran = i in (700, 1999)
        assert (own[f"pad{i}"], whole[f"pad{i}"]) == (ran, 100 * (i % step == 0) + ran * kept)


@each_live_way
@pytest.mark.parametrize("first", ["old.profraw", "old%c.profraw"])
def test_a_new_name_takes_the_counts_along(clang, first, extra):
    program = build_puppet(COVERAGE + extra)
    result = program(first, f"work=5 name={LIVE_PLAIN} show-live work=2 kill", status=KILLED)
    assert (result.stdout, clang.read()["work"]) == ("1\n", 7)
    if "%c" in first:
        assert clang.read("old.profraw")["work"] == 0
    else:
        assert not os.path.exists("old.profraw")


@each_live_way
@pytest.mark.parametrize("name", ["%c", "unused%c.profraw"])
def test_file_object(clang, name, extra):
    program = build_puppet(COVERAGE + extra)
    for runs in (1, 2):
        result = program(name, "work=2 open=mine object=1 close work=3 fork{ other=1 } wait kill",
                         status=KILLED, noisy=True)
        assert only_shares(result.stderr)
        profile = clang.read("mine")
        assert (result.stdout, profile["work"], profile["other"]) == ("0\n", 5 * runs, runs)


def test_a_removed_file_comes_back_at_exit(app, clang):
    app(LIVE_PLAIN, ["work=5", "sh=rm -r out", "work=2"])
    assert clang.read()["work"] == 7


def test_a_device_is_written_at_exit(app):
    result = app("/dev/null%c", "show-live name=/dev/zero%c", noisy=True)
    assert result.stdout == "0\n"
    assert result.stderr.count("\n") == result.stderr.count("writing at exit instead") == 1


def test_a_full_disk_is_never_a_bus_error(clang):
    program = build(clang, many_functions(3000) + """
        int main(void) {
            system("cat /dev/zero >out/filler 2>/dev/null");
            TIMES(3000) pads[i_]();
            if (!fork()) { TIMES(3000) pads[i_](); exit(0); }
            int status;
            wait(&status);
            unlink("out/filler");
            return status != 0;
        }""")
    os.mkdir("out")
    script = f'mount -t tmpfs -o size=$0 none out && {program} && cp -r out "copy$0"'
    roomy = run_profiled(LIVE_PLAIN, *in_namespaces("-m"), "sh", "-c", script, "1m")
    assert only_shares(roomy.stderr)
    assert clang.read(*profiles("copy1m"))["pad2999"] == 2
    tight = run_profiled(LIVE_PLAIN, *in_namespaces("-m"), "sh", "-c", script, "64k")
    assert "No space left on device; writing at exit instead" in tight.stderr


@pytest.mark.parametrize("flags", [
    ["-fprofile-generate", "-mllvm", "-pgo-function-entry-coverage"],
    ["-fprofile-generate", "-mllvm", "-pgo-block-coverage"],
    COVERAGE + ["-mllvm", "-enable-single-byte-coverage"],
], ids=["entries", "blocks", "front-end"])
def test_byte_counters(clang, flags):
    program = build_puppet(flags)
    program(LIVE, "work=3 kill", status=KILLED)
    profile = clang.read()
    assert (bool(profile["work"]), bool(profile["other"])) == (True, False)
    program(LIVE, "a=1 reset fork{ other=1 } wait kill", status=KILLED)
    profile = clang.read()
    assert [bool(profile[f]) for f in ("work", "other", "target_a")] == [True, True, False]


def test_llvm_cov_reports_on_a_running_program(app, clang):
    with app.paused(LIVE_PLAIN, "work=42 pause"):
        run(clang.tool("llvm-profdata"), "merge", *profiles(), "-o", "now.profdata")
        report = run(clang.tool("llvm-cov"), "export", "--format=lcov", app.path,
                     "--instr-profile=now.profdata")
    assert "FNDA:42,work\n" in report.stdout
