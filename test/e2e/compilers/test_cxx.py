"""C++: shared inline code, exceptions, static objects, and googletest as a real program."""

from pathlib import Path

import pytest
from kit.commands import run_profiled
from kit.compilers import CLANGS, MODES, Clang
from kit.config import FULL
from kit.outputs import profiles
from kit.programs import source
from kit.sample import ONE_RUN, THREE_RUNS, collect, link, read

GOOGLETEST = Path("/usr/src/googletest/googletest")

HEADER = """
template <class T> T twice(T value) { return value + value; }
inline int everywhere() { return 1; }
extern "C" void built(), destroyed(), unwound(), caught();
struct Static { Static() { built(); } ~Static() { destroyed(); } };
struct Guard { ~Guard() { unwound(); } };
void in_object(), in_library();
"""
OBJECT = HEADER + """
static Static in_this_object;
void in_object() { twice(1); twice(1.0); everywhere(); }
"""
LIBRARY = HEADER + """
static Static in_this_library;
void in_library() { Guard guard; twice(1); everywhere(); throw 1; }
"""
MAIN = HEADER + """
extern "C" { int atoi(const char *); void built() {} void destroyed() {} }
extern "C" { void unwound() {} void caught() {} }
int main(int, char **argv) {
    for (int i = atoi(argv[1]); i--;) {
        twice(1);
        everywhere();
        in_object();
        try { in_library(); } catch (int) { caught(); }
    }
}
"""
# Stock misses static destructors, so the comparison is of a write that comes before them.
TEST_MAIN = """
int main(int argc, char **argv) {
    testing::InitGoogleTest(&argc, argv);
    const int failed = RUN_ALL_TESTS();
    _exit(failed | __llvm_profile_write_file());
}
"""


def without(profile, *fragments):
    return {k: v for k, v in profile.counters.items() if not any(f in k for f in fragments)}


@pytest.mark.parametrize("job", MODES)
@pytest.mark.parametrize("version", CLANGS)
def test_inline_code_exceptions_and_static_objects(version, job):
    clang, flags = Clang(version), MODES[job]
    main, other, library = (
        clang.compile(f"{name}.o", source(f"{name}.cc", text, False), *flags, "-fPIC", cxx=True)
        for name, text in [("main", MAIN), ("object", OBJECT), ("library", LIBRARY)]
    )
    found = {}
    for runtime in ["static", "shared"] + ["stock"] * clang.has_stock:
        shared = clang.link(f"{runtime}.so", library, *flags, "-shared", runtime=runtime, cxx=True)
        program = link(clang, runtime, main, other, shared, *flags, cxx=True)
        found[runtime] = [read(clang, collect(program, runs)) for runs in (ONE_RUN, THREE_RUNS)]
    for position, runs in enumerate([ONE_RUN, THREE_RUNS]):
        ours, total = found["static"][position], sum(runs)
        assert ours["_Z5twiceIiET_S0_"] == ours["_Z10everywherev"] == 3 * total
        assert ours["_Z5twiceIdET_S0_"] == ours["unwound"] == ours["caught"] == total
        assert ours["built"] == ours["destroyed"] == 2 * len(runs)
        assert found["shared"][position].text == ours.text
        if clang.has_stock:
            # Stock writes before static destructors have run.
            stock = found["stock"][position]
            assert stock["destroyed"] < ours["destroyed"]
            late = "destroyed", "StaticD"
            assert without(stock, *late) == without(ours, *late)


@pytest.mark.parametrize(
    "version, job", [(22, "coverage"), (22, "pgo")] + [(14, "pgo"), (18, "coverage")] * FULL
)
@pytest.mark.slow
def test_googletest(version, job):
    clang, flags = Clang(version), MODES[job]
    names = ["src/gtest-all.cc", "samples/sample6_unittest.cc"]
    if not GOOGLETEST.is_dir():
        pytest.skip("googletest is not installed")
    unity = source("all.cc", "".join(f'#include "{name}"\n' for name in names) + TEST_MAIN)
    code = clang.compile("all.o", unity, f"-I{GOOGLETEST}", f"-I{GOOGLETEST}/include", *flags,
                         cxx=True)
    found = {}
    for runtime in "static", "stock":
        # The program's name must not differ, as it copies that.
        Path(link(clang, runtime, code, *flags, "-pthread", cxx=True)).replace("tests")
        found[runtime] = []
        for pattern in "*.CanGetNextPrime", "*":
            result = run_profiled("out/%m.profraw", "./tests", f"--gtest_filter={pattern}",
                                  "--gtest_print_time=0", "--gtest_random_seed=1",
                                  env={"LLVM_VP_MAX_NUM_VALS_PER_SITE": 255})
            assert "[  PASSED  ]" in result.stdout and result.stderr == ""
            found[runtime].append(clang.read())
        Path("out").rename(runtime)
        assert len(profiles(runtime)) == 1
    for ours, stock, tests in zip(found["static"], found["stock"], [4, 4 + 12]):
        assert ours["_ZN7testing4TestC2Ev"] == tests
        assert ours.counters == stock.counters
        assert ours.text == stock.text
