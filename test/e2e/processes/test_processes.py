"""Fork, exec, exit, libraries and directories."""

import os
import stat
from pathlib import Path

import pytest
from kit.commands import UNPRIVILEGED, in_namespaces, run, run_profiled
from kit.compilers import COVERAGE, PGO, Clang, each_runtime
from kit.environments import needs, once
from kit.gcov import build_gcov, gcov_calls
from kit.outputs import PLAIN, POOL, each_name, file_names, profiles
from kit.programs import WORK, build, build_main


def build_library(clang, text="void lib_work(void) {}", **options):
    return build(clang, text, *COVERAGE, "-shared", "-fPIC", name="libx.so", **options)


@each_name
def test_exit_keeps_its_status(clang, name):
    result = run_profiled(name, build_main(clang, "TIMES(5) work(); exit(3);"), status=3)
    assert (result.stdout, result.stderr, clang.read()["work"]) == ("", "", 5)


@each_name
@each_runtime
def test_constructors_destructors_and_handlers_count(clang, name, runtime):
    before = """__attribute__((constructor(101))) void early(void) { work(); }
        __attribute__((destructor)) void late(void) { TIMES(2) work(); }
        __attribute__((destructor(101))) void last(void) { TIMES(4) work(); }
        void handler(void) { TIMES(8) work(); }"""
    app = build_main(clang, "atexit(handler); TIMES(16) work();", before=before, runtime=runtime)
    run_profiled(name, app)
    assert clang.read()["work"] == 31


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_cxx_destructors_count(clang, flags):
    before = "struct Late { ~Late() { work(); } } global; thread_local Late own;"
    body = "static Late local; (void)&own;"
    Path("app.cpp").write_text(f"void work() {{}}\n{before}\nint main() {{ {body} }}")
    run_profiled(PLAIN, clang.link("app", "app.cpp", *COVERAGE, *flags, cxx=True))
    assert clang.read()["_Z4workv"] == 3


def test_destructor_that_never_returns(clang):
    before = "__attribute__((destructor)) void late(void) { _exit(4); }"
    run_profiled(PLAIN, build_main(clang, "TIMES(5) work();", before=before), status=4)
    assert clang.read()["work"] == 5


@each_name
@each_runtime
def test_library_shares_the_name_and_calls_back_at_exit(clang, name, runtime):
    text = """void work(void); void lib_work(void) {}
        __attribute__((destructor)) static void late(void) { work(); lib_work(); }"""
    library = build_library(clang, text, runtime=runtime)
    body = "void lib_work(void); TIMES(5) work(); TIMES(2) lib_work();"
    run_profiled(name, build_main(clang, body, *COVERAGE, library, runtime=runtime))
    profile = clang.read()
    assert (profile["work"], profile["lib_work"]) == (6, 3)


@each_name
@each_runtime
@pytest.mark.parametrize("rename", ["", '__llvm_profile_set_filename("out/own.profraw");'],
                         ids=["inherited", "own"])
def test_library_writes_when_it_is_called_after_its_destructors(clang, name, runtime, rename):
    below = build(clang, """void (*hook)(void);
        __attribute__((destructor)) static void last(void) { hook(); }""",
                  "-shared", "-fPIC", name="libbelow.so", runtime="stock")
    text = f"""extern void (*hook)(void);
        void late(void) {{ if (__llvm_profile_write_file()) _exit(1); }}
        void lib_work(void) {{ hook = late; {rename} }}"""
    library = build(clang, text, *COVERAGE, "-shared", "-fPIC", Path(below).resolve(), name="libx.so",
                    runtime=runtime)
    app = build_main(clang, "void lib_work(void); lib_work();", library, runtime="stock")
    assert run_profiled(name, app).stderr == ""
    assert clang.read(*["out/own.profraw"] * bool(rename))["late"] == 1


@each_name
@each_runtime
@pytest.mark.parametrize("host", ["instrumented", "plain"])
def test_library_loaded_again_and_again(clang, name, runtime, host):
    build_library(clang, runtime=runtime)
    body = """TIMES(10) {
            void *library = dlopen("./libx.so", RTLD_NOW);
            ((void (*)(void))dlsym(library, "lib_work"))();
            dlclose(library);
        }
        if (fork() == 0) _exit(0);
        int status; wait(&status); return status != 0;"""
    if host == "plain":
        app = build_main(clang, body, "-O0", runtime="stock")
    else:
        app = build_main(clang, body, runtime=runtime)
    assert run_profiled(name, app).stderr == ""
    assert clang.read()["lib_work"] == 10


@pytest.mark.parametrize("name", ["out/%p.profraw", "out/%p-%m.profraw"])
def test_pid_is_that_of_the_writer(clang, name):
    body = """TIMES(3) { if (fork() == 0) { work(); break; } wait(0); }
        pid_t pid = getpid(); write(1, &pid, sizeof pid);"""
    pids = memoryview(run_profiled(name, build_main(clang, body), text=False).stdout).cast("i")
    assert sorted(int(file.stem.split("-")[0]) for file in profiles()) == sorted(pids)
    assert (len(pids), clang.read()["work"]) == (4, 3)


@each_runtime
@needs("locks")
def test_pid_is_the_childs_in_every_module(clang, runtime):
    flags = [*COVERAGE, "-shared", "-fPIC"]
    library = build(clang, "void other(void) {}", *flags, name="libx.so", runtime=runtime)
    body = """if (fork()) { wait(NULL); _exit(0); }
        work(); other(); libprofile_write_all(); printf("%d.profraw", getpid());"""
    app = build_main(clang, body, *COVERAGE, library, before="void other(void);", runtime=runtime)
    profile = clang.read(Path("out") / run_profiled("out/%p.profraw", app).stdout)
    assert (profile["work"], profile["other"]) == (1, 1)
    assert clang.read().counters == profile.counters


@each_name
def test_daemon_keeps_its_parents_counts(clang, name):
    app = build_main(clang, "TIMES(10) work(); if (daemon(0, 1)) return 1; TIMES(3) work();")
    run_profiled(name, app)
    assert clang.read()["work"] == 13


@pytest.mark.parametrize("name", [PLAIN, POOL])
def test_child_does_not_repeat_what_was_saved(clang, name):
    body = """TIMES(10) work(); __llvm_profile_write_file();
        TIMES(3) { if (fork() == 0) { work(); exit(0); } wait(0); }"""
    run_profiled(name, build_main(clang, body))
    assert clang.read()["work"] == 13


@needs("locks")
def test_children_of_two_raw_versions_share_a_plain_name(clang):
    old = build_main(Clang(14), "TIMES(3) work();", name="old")
    app = build_main(clang, f'work(); return system("{old}; {old}");')
    run_profiled(PLAIN, app)
    assert file_names() == ["p.alt1.profraw", "p.profraw"]
    assert (Clang(14).read(PLAIN)["work"], clang.read(profiles()[0])["work"]) == (6, 1)
    run_profiled(PLAIN, old)
    assert file_names() == ["p.profraw"]


@each_name
def test_relative_name_stays_put(clang, name):
    Path("other").mkdir()
    run_profiled(name, build_main(clang, 'work(); return chdir("other");'))
    assert (clang.read()["work"], os.listdir("other")) == (1, [])


def test_relative_name_means_the_directory_it_was_set_in(clang):
    Path("out/100%p").mkdir(parents=True)
    body = 'chdir("out/100%p"); __llvm_profile_set_filename("new.profraw"); chdir("/"); work();'
    run_profiled(PLAIN, build_main(clang, body))
    assert (profiles(), clang.read()["work"]) == ([Path("out/100%p/new.profraw")], 1)


@pytest.mark.parametrize("file", ["p", "p%m"])
@pytest.mark.parametrize("runtime", ["stock", "static"])
@pytest.mark.parametrize("trouble", ["read-only", "removed"])
@needs("locks")
def test_relative_name_follows_the_program_if_it_must(clang, file, runtime, trouble):
    Path("out").mkdir()
    Path("start").mkdir(0o555 if trouble == "read-only" else 0o755)
    body = 'work(); return chdir("../out") || (argc > 1 && system("rm -r ../start"));'
    app = Path(build_main(clang, body, runtime=runtime)).resolve()
    result = run_profiled(f"{file}.profraw", *UNPRIVILEGED, app, *["remove"] * (trouble == "removed"),
                          cwd="start")
    assert (result.stderr, clang.read()["work"], profiles("start")) == ("", 1, [])


@once
def test_relative_name_follows_the_program_into_a_chroot(app, clang):
    Path("out").mkdir()
    app("p.profraw", "work=3 chroot=out", before=in_namespaces())
    assert (file_names(), clang.read()["work"]) == (["p.profraw"], 3)


@once
def test_relative_gcov_prefix_follows_the_program_if_it_must(clang):
    Path("out").mkdir()
    Path("start").mkdir(0o555)
    app = Path(build_gcov(clang, WORK + 'int main(void) { work(); return chdir("../out"); }'))
    said = run(*UNPRIVILEGED, app.resolve(), cwd="start",
               env={"GCOV_PREFIX": "here", "GCOV_PREFIX_STRIP": 99}).stderr
    Path("out/here/main.gcda").rename("main.gcda")
    assert (said, gcov_calls(clang)["work"]) == ("", 1)


@pytest.mark.parametrize("file", ["p", "p%m", "p%c"])
def test_removed_directory_is_made_again(clang, file):
    app = build_main(clang, 'work(); system("rm -rf out"); work();')
    assert run_profiled(f"out/a/b/{file}.profraw", app).stderr == ""
    assert clang.read()["work"] == 2


def test_removed_working_directory_is_made_again(clang):
    app = build_main(clang, 'work(); return system("rm -rf ../out");')
    Path("out").mkdir()
    assert run_profiled("p.profraw", Path(app).resolve(), cwd="out").stderr == ""
    assert clang.read()["work"] == 1


@pytest.mark.parametrize("mask", [0o077, 0o277, 0o777], ids=oct)
@needs("locks")
def test_strict_umask_does_not_lock_the_pool(clang, mask):
    app = build_main(clang, f"work(); return umask(0{mask:o}) != 0{mask:o};")
    for _ in range(3):
        assert run_profiled("out/a/%m.profraw", *UNPRIVILEGED, app, umask=mask).stderr == ""
    (pool,) = profiles()
    assert (clang.read()["work"], stat.S_IMODE(pool.stat().st_mode)) == (3, 0o600)


def test_read_only_pool_costs_a_sibling_file(clang):
    app = build_main(clang, "work();")
    run_profiled(POOL, app)
    profiles()[0].chmod(0o444)
    assert "not ours to write" in run_profiled(POOL, *UNPRIVILEGED, app).stderr
    assert clang.read()["work"] == 2


@each_name
@each_runtime
@needs("locks")
def test_fork_while_another_thread_is_inside(clang, name, runtime):
    before = """void in_child(void) {}
        void via(void (*f)(void)) { f(); }
        void *loop(void *unused) {
            for (;;) { via(work); __llvm_profile_write_file(); usleep(1); }
        }"""
    body = """pthread_t thread;
        pthread_create(&thread, 0, loop, 0);
        TIMES(100) {
            if (fork() == 0) { via(in_child); exit(0); }
            int status; wait(&status);
            if (status) return 1;
        }"""
    run_profiled(name, build_main(clang, body, *PGO, before=before, runtime=runtime), timeout=60)
    profile = clang.read()
    assert (profile["in_child"], profile.values()["in_child"]) == (100, 100)
    assert len(profiles()) == 1


WRITER = """static volatile int stop;
    void *loop(void *unused) { while (!stop) __llvm_profile_write_file(); return 0; }"""


@pytest.mark.parametrize("name", [PLAIN, POOL])
@pytest.mark.parametrize("start", ["vfork()", "syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)"],
                         ids=["vfork", "clone"])
@each_runtime
@needs("locks")
def test_child_without_fork_handlers_saves_while_a_thread_does(clang, name, start, runtime):
    body = f"""pthread_t thread;
        TIMES(5) work();
        __llvm_profile_write_file();
        pthread_create(&thread, 0, loop, 0);
        TIMES(100) {{
            if ({start} == 0) _exit(__llvm_profile_write_file());
            int status; wait(&status);
            if (status) return 1;
        }}
        stop = 1; pthread_join(thread, 0);"""
    app = build_main(clang, body, before="#include <sys/syscall.h>\n" + WRITER, runtime=runtime)
    assert run_profiled(name, app, timeout=60).stderr == ""
    assert (clang.read()["work"], len(profiles())) == (5, 1)


def test_fork_from_a_signal_handler_and_from_a_destructor(clang):
    before = """void split(int unused) { if (fork() == 0) { __llvm_profile_reset_counters(); work();
            __llvm_profile_write_file(); _exit(0); } wait(0); }
        __attribute__((destructor)) void late(void) { split(0); }"""
    run_profiled(POOL, build_main(clang, "signal(SIGUSR1, split); raise(SIGUSR1);", before=before))
    assert clang.read()["work"] == 2


def test_patterns_for_places(clang):
    app = build_main(clang, "work();", *COVERAGE, "-Wl,--build-id=0x00c0ffee")
    run_profiled("%t/a/%b/%h.profraw", app, env={"TMPDIR": Path("out").resolve()})
    host = run("uname", "-n").stdout.strip()
    assert (profiles(), clang.read()["work"]) == ([Path(f"out/a/00c0ffee/{host}.profraw")], 1)
