"""Value profiles lose nothing: across runs, past the compiler's nodes, and under threads."""

import pytest
from kit.commands import run_profiled
from kit.compilers import CLANGS, PGO, Clang, each_mode, each_runtime
from kit.outputs import LIVE, PLAIN, POOL, each_name, profiles
from kit.programs import build, build_main, many_functions, many_sites

VIA = "void via(void (*f)(void)) { f(); }\n"
ALLOCATION = {"static": [], "dynamic": ["-mllvm", "-vp-static-alloc=false"]}


@pytest.mark.parametrize("name", [POOL, LIVE])
@pytest.mark.parametrize("version", CLANGS)
def test_targets_survive_address_randomisation(version, name):
    clang = Clang(version)
    body = "TIMES(7) via(pad0); TIMES(3) via(pad1); via(pads[1 + argc]);"
    app = build_main(clang, body, *PGO, "-fPIE", "-pie", before=VIA + many_functions(8))
    for extra in range(5):
        options = "raw_version=10" if version == 23 else None
        assert run_profiled(name, app, *["x"] * extra, options=options).stderr == ""
    once = {f"pad{number}": 1 for number in range(2, 7)}
    assert clang.read().values() == {"pad0": 35, "pad1": 15, **once}


def test_targets_in_a_library_that_moves(clang):
    text = VIA + many_functions(2) + "void enter(void) { via(pad0); via(pad1); via(pad1); }"
    library = build(clang, text, *PGO, "-shared", "-fPIC", name="libx.so")
    app = build_main(clang, "enter();", *PGO, library, before="void enter(void);")
    for _ in range(5):
        run_profiled(POOL, app)
    assert clang.read().values() == {"pad0": 5, "pad1": 10}


def test_foreign_targets_never_crowd_out_known_ones(clang):
    body = "via((void (*)(void))getpid); if (argc > 1) TIMES(3) via(work);"
    app = build_main(clang, body, *PGO, "-fPIE", "-pie", before=VIA)
    for _ in range(300):
        run_profiled(POOL, app)
    run_profiled(POOL, app, "last")
    assert clang.read().values()["work"] == 3


def test_sizes_add_up_across_runs(clang):
    before = "char a[9], b[9]; void copy(long size) { memcpy(a, b, size); }"
    app = build_main(clang, "copy(argc); copy(8);", *PGO, before=before)
    for extra in (0, 1, 1):
        run_profiled(POOL, app, *["x"] * extra)
    assert clang.read().values() == {"1": 1, "2": 2, "8": 3}


@pytest.mark.parametrize("allocation", ALLOCATION)
@pytest.mark.parametrize("version", [14, 22])
def test_nodes_do_not_run_out(version, allocation):
    clang = Clang(version)
    body = "TIMES(8) all_sites(pads[i_]); TIMES(1000) via(pads[i_ % 2]);"
    before = VIA + many_functions(8) + many_sites(3000)
    app = build_main(clang, body, *PGO, *ALLOCATION[allocation], before=before)
    assert run_profiled(PLAIN, app).stderr == ""
    assert clang.read().values() == {f"pad{n}": 3500 if n < 2 else 3000 for n in range(8)}


@each_runtime
@pytest.mark.parametrize("allocation", ALLOCATION)
def test_instrumented_malloc(clang, allocation, runtime):
    before = many_sites(2000) + """
        static _Alignas(16) char arena[1 << 20];
        static size_t used;
        void *bump(size_t size) { char *at = arena + used; used += (size | 15) + 1; return at; }
        void *(*volatile backend)(size_t) = bump;
        void *malloc(size_t size) { return backend(size); }
        void *calloc(size_t count, size_t size) { return backend(count * size); }
        void free(void *memory) {}"""
    flags = [*PGO, "-fno-builtin", *ALLOCATION[allocation]]
    body = "TIMES(5) malloc(8); all_sites(work);"
    run_profiled(PLAIN, build_main(clang, body, *flags, before=before, runtime=runtime))
    assert clang.read().values() == {"bump": 5, "work": 2000}


def test_pool_stays_small_while_values_keep_coming(clang):
    before = many_functions(40) + many_sites(50)
    app = build_main(clang, "all_sites(pads[atoi(argv[1])]);", *PGO, before=before)
    run_profiled(POOL, app, 0)
    first_size = profiles()[0].stat().st_size
    for number in range(1, 40):
        run_profiled(POOL, app, number)
    assert clang.read().values() == {f"pad{number}": 50 for number in range(40)}
    assert profiles()[0].stat().st_size == first_size + 39 * 50 * 16


@each_name
def test_threads_add_values_during_writes(clang, name):
    before = many_functions(16) + many_sites(500) + """
        volatile int started;
        void *churn(void *unused) {
            for (;;) TIMES(16) { all_sites(pads[i_]); started = 1; usleep(50); }
        }"""
    body = """pthread_t thread;
        TIMES(3) pthread_create(&thread, 0, churn, 0);
        while (!started) {}
        TIMES(20) { work(); if (__llvm_profile_write_file()) return 1; }"""
    app = build_main(clang, body, *PGO, before=before)
    for runs in range(1, 6):
        assert run_profiled(name, app).stderr == ""
        profile = clang.read()
        assert profile["work"] == 20 * (1 if name == PLAIN else runs)
        assert {"pad0"} <= set(profile.values()) <= {f"pad{number}" for number in range(16)}


@each_mode
def test_atomic_counts_are_exact_under_threads(clang, mode):
    before = VIA + many_functions(2)
    before += "void *loop(void *unused) { TIMES(200000) via(pads[i_ % 2]); return 0; }"
    body = """pthread_t threads[4];
        TIMES(4) pthread_create(&threads[i_], 0, loop, 0);
        TIMES(50) __llvm_profile_write_file();
        TIMES(4) pthread_join(threads[i_], 0);"""
    app = build_main(clang, body, *mode, "-fprofile-update=atomic", before=before)
    run_profiled(POOL, app, options="atomic=1" if mode == PGO else None)
    profile = clang.read()
    assert profile["via"] == 800000
    assert profile.values() == ({"pad0": 400000, "pad1": 400000} if mode == PGO else {})
