"""A weak function that several objects define has several records and one set of counters."""

import itertools
import re

import pytest
from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, LINKERS, MODES, PGO, Clang
from kit.outputs import POOL, profiles
from kit.programs import cached_object, many_functions
from kit.sample import THREE_RUNS, collect, index

WEAK = "extern void (*hook)(void);\n__attribute__((weak)) void work(void) { hook(); }\n"
MAIN = WEAK + """void target(void) {} void (*hook)(void) = target;
void more(void);
int main(int argc, char **argv) {
    static char buffer[1 << 17];
    TIMES(3) work();
    more();
    if (argc < 3) return 0;
    return __llvm_profile_merge_from_buffer(buffer, read(open(argv[2], 0), buffer, sizeof buffer));
}
"""
OTHER = WEAK + "void more(void) { work(); work(); }"


def objects_of(flags, versions=(22, 22, 22), texts=(MAIN, OTHER, WEAK)):
    return [cached_object(Clang(version), text, *flags, "-fPIC", name=f"part{number}.o")
            for number, (version, text) in enumerate(zip(versions, texts))]


def assert_counted_once(profile, runs, mode):
    assert (profile["work"], profile["target"], profile["more"]) == (5 * runs, 5 * runs, runs)
    assert profile.values() == ({"target": 5 * runs} if mode == "pgo" else {})


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("linker", LINKERS)
def test_every_link_order(clang, linker, mode):
    ways = itertools.cycle([["-pie"], ["-no-pie"], ["-Wl,--gc-sections"]])
    for objects, way in zip(itertools.permutations(objects_of(MODES[mode])), ways):
        [file] = collect(clang.link("app", *objects, f"-fuse-ld={linker}", *way), THREE_RUNS)
        assert_counted_once(clang.read(file), 3, mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("versions", [(13, 13, 13), (14, 14, 14), (22, 22, 22), (14, 22, 13)])
def test_every_kind_of_file(versions, mode):
    clang = Clang(max(versions))
    app = clang.link("app", *objects_of(MODES[mode], versions))
    for name, options in [("{}.profraw", None), ("%m%c.profraw", None), ("%m.profraw", "sparse=1")]:
        assert_counted_once(clang.read(*collect(app, THREE_RUNS, name, options)), 3, mode)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_shuffled_sections_and_site_pointers_that_are_left_to_the_runtime(clang, seed):
    app = clang.link("app", *objects_of([*PGO, "-mllvm", "-vp-static-alloc=false"]),
                     "-fuse-ld=lld", f"-Wl,--shuffle-sections=__llvm_prf_*={seed}")
    assert_counted_once(clang.read(*collect(app, THREE_RUNS)), 3, "pgo")


@pytest.mark.parametrize("linker", LINKERS)
def test_a_different_body_that_lost_has_no_counts(clang, linker):
    longer = "extern void (*hook)(void);\n__attribute__((weak)) void work(void) {\n" \
             "if (hook)\nhook();\n}\nvoid more(void) { work(); work(); }"
    objects = objects_of(COVERAGE, texts=[MAIN, longer])
    for order, expected in (objects, [[0, 0], [15]]), (objects[::-1], [[0], [15, 15]]):
        app = clang.link("app", *order, f"-fuse-ld={linker}")
        shown = run(clang.tool("llvm-profdata"), "show", "--function=work", "--counts",
                    index(clang, collect(app, THREE_RUNS))).stdout
        found = re.findall(r"Function count: (\d+)\n +Block counts: \[(\d*)\]", shown)
        assert sorted([int(count) for count in counts if count] for counts in found) == expected


@pytest.mark.parametrize("mode", MODES)
def test_stocks_pool_and_buffer(clang, mode):
    objects = [*objects_of(MODES[mode]), *MODES[mode], "-no-pie"]
    theirs = clang.link("theirs", *objects, runtime="stock")
    ours = clang.link("ours", *objects)
    run_profiled(POOL, theirs)
    [pool] = profiles()
    assert clang.read()["work"] == 3 * 5

    assert run_profiled("merged.profraw", ours, "merge", pool).stderr == ""
    assert_counted_once(clang.read("merged.profraw"), 2, mode)

    size = pool.stat().st_size
    for _ in range(2):
        assert run_profiled(POOL, ours).stderr == ""
    profile = clang.read()
    assert (profiles(), pool.stat().st_size) == ([pool], size)
    assert (profile["work"], profile["target"]) == (15, 15)
    # Stock wrote its values three times, and they stay so.
    assert profile.values() == ({"target": 3 * 5 + 10} if mode == "pgo" else {})


def test_stock_adds_to_our_pool_from_a_destructor(clang):
    late = """void more(void);
        __attribute__((destructor)) void late(void) {
            if (getenv("CHILD")) system(getenv("CHILD")), more();
        }"""
    objects = objects_of(COVERAGE, texts=[MAIN, OTHER, late])
    stock = clang.link("stock", *objects, *COVERAGE, runtime="stock")
    run_profiled(POOL, clang.link("app", *objects), env={"CHILD": f"env -u CHILD {stock}"})
    assert clang.read()["work"] == 5 + 5 + 2


def test_stock_can_add_to_our_pool(clang):
    objects = [*objects_of(COVERAGE), *COVERAGE]
    ours, stock = clang.link("ours", *objects), clang.link("stock", *objects, runtime="stock")
    for app in ours, stock, ours:
        assert run_profiled(POOL, app).stderr == ""
    assert_counted_once(clang.read(), 3, "coverage")


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("winner_flags", [[], ["-flto"]], ids=["native", "lto"])
def test_lto_loses_no_record_and_stock_shares_the_pool(clang, linker, winner_flags):
    caller = "int work(int); int main(void) { for (int i = 0; i < 7; i++) work(i); }"
    winner = "__attribute__((weak)) int work(int x) { if (x > 1) x++; if (x > 4) x--; return x; }"
    loser = "__attribute__((weak)) int work(int x) { return x; }"
    parts = [(caller, ["-flto"]), (winner, winner_flags), (loser, ["-flto"])]
    link = [cached_object(clang, text, *COVERAGE, *flags, name=f"part{number}.o")
            for number, (text, flags) in enumerate(parts)] + [*COVERAGE, "-flto", f"-fuse-ld={linker}"]
    stock, ours = clang.link("stock", *link, runtime="stock"), clang.link("ours", *link)

    def shown(file):
        text = run(clang.tool("llvm-profdata"), "show", "--function=work", "--counts", file).stdout
        return re.findall(r"Function count: (\d+)\n +Block counts: \[(.*)\]", text)

    for app in stock, ours:
        run_profiled(f"{app}.profraw", app)
    assert shown("ours.profraw") == shown("stock.profraw") and ("7", "5, 3") in shown("ours.profraw")
    for app in ours, stock:
        assert run_profiled(POOL, app).stderr == ""
    assert clang.read()["main"] == 2


def with_lto(mode, lto, linker, functions=0):
    """Weak functions with and without value sites, among others that have sites."""
    weak = "__attribute__((weak)) void plain(void) {}\n"
    other = weak + OTHER.replace("work(); work();", "work(); work(); plain(); plain();")
    texts = weak + MAIN, other, weak + WEAK + many_functions(functions)
    return [*objects_of([*MODES[mode], lto], texts=texts), *MODES[mode], lto, f"-fuse-ld={linker}"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("lto, linker", [("-flto", "bfd"), ("-flto", "lld"), ("-flto=thin", "lld")])
def test_lto_counts_once_in_every_kind_of_file(clang, lto, linker, mode):
    app = clang.link("app", *with_lto(mode, lto, linker))
    for name, options in [("{}.profraw", None), (POOL, None), ("%m%c.profraw", None),
                          ("%m.profraw", "sparse=1")]:
        profile = clang.read(*collect(app, THREE_RUNS, name.removeprefix("out/"), options))
        assert_counted_once(profile, 3, mode)
        assert profile["plain"] == 6


def test_a_large_lto_module_keeps_to_one_profile(clang):
    app = clang.link("app", *with_lto("coverage", "-flto", "lld", 2100), "-Wl,--build-id")
    sizes = set()
    for _ in range(3):
        assert run_profiled(POOL, app).stderr == ""
        sizes |= {(pool, pool.stat().st_size) for pool in profiles()}
    assert (len(sizes), clang.read()["plain"]) == (1, 6)


@pytest.mark.parametrize("mode", MODES)
def test_stocks_pool_and_buffer_under_lto(clang, mode):
    link = with_lto(mode, "-flto", "lld")
    theirs = clang.link("theirs", *link, runtime="stock")
    ours = clang.link("ours", *link)
    run_profiled(POOL, theirs)
    [pool], before = profiles(), clang.read()

    assert run_profiled("merged.profraw", ours, "merge", pool).stderr == ""
    assert_counted_once(clang.read("merged.profraw"), 2, mode)
    assert clang.read("merged.profraw")["plain"] == 4

    size = pool.stat().st_size
    assert run_profiled(POOL, ours).stderr == ""
    after = clang.read()
    assert (profiles(), pool.stat().st_size) == ([pool], size)
    assert (after["plain"], after["target"]) == (2 * before["plain"], 10)
    assert after.values() == ({"target": 10} if mode == "pgo" else {})
