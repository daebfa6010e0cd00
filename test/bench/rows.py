"""The workloads that are timed with stock, with libprofile and with an empty runtime."""

from dataclasses import replace

from runs import PLAIN, Row

# Every 100th run compares a sealed pool with the module.
POOLED = Row("pool, 1% at random", "exit", "random", rounds=100, mean=True)
NEW = Row("new file, 1% at random", "exit", "random", name=PLAIN, fresh=True)
STEPS = [
    replace(NEW, title="20 forked children, pool", program="steps", arguments="fork random",
            name=POOLED.name),
    replace(NEW, title="20 writes and resets, plain name", program="steps", arguments="reset random"),
    replace(NEW, title="20 writes and resets, each to a new name", program="steps",
            arguments="rename random"),
]
SIZED = [
    POOLED,
    replace(POOLED, title="pool, 1% at random, no build id", build_id=False),
    replace(POOLED, title="pool, 1% at random, PGO", mode="pgo"),
    replace(POOLED, title="pool, 1% in 20 stretches", arguments="stretches"),
    replace(POOLED, title="pool, every page written", arguments="pages"),
    replace(POOLED, title="pool, everything run", arguments="all"),
    NEW,
    replace(NEW, title="new file, 1% at random, PGO", mode="pgo"),
    replace(NEW, title="new file, 1% at random, sparse=1", options="sparse=1"),
    replace(NEW, title="new file, everything run", arguments="all"),
    replace(NEW, title="over the last run's file, 1% at random", fresh=False),
    replace(POOLED, title="live pool, 1% at random", mode="relocation", name="p%m%c.profraw"),
    *STEPS,
    Row("merge_from_buffer, 1% at random", "buffers", "merge random"),
    Row("merge_from_buffer, everything run", "buffers", "merge all"),
    Row("reset_counters, 1% at random", "buffers", "reset random"),
    Row("reset_counters, everything run", "buffers", "reset all"),
    Row("write_buffer", "buffers", "write all"),
    Row("check_compatibility", "buffers", "check all"),
]

TESTS = Row("googletest, a process a test, pool", "googletest", functions=1, rounds=1000, mean=True)
SMALL = Row("ten functions, pool", "exit", "all", functions=10, rounds=750)
LOADED = Row("1,000 libraries, plain name (CPU)", "loader", "load 1000", name=PLAIN, functions=1,
             rounds=15)
RELOADED = replace(LOADED, title="10,000 dlopen and dlclose, plain name (CPU)",
                   arguments="reload 10000")
# Stock needs relocation for this, and its children share the counters.
FORKED = replace(LOADED, title="300 live modules and 10 forks (CPU)", arguments="fork 300",
                 mode="relocation", name="p%m%c.profraw")
PROGRAMS = [
    TESTS,
    replace(TESTS, title="googletest, a process a test, new file", name=PLAIN, fresh=True),
    SMALL,
    replace(SMALL, title="ten functions, pool, with the hint", hint=True),
    replace(SMALL, title="ten functions, pool, hardened container", hardened=True),
    replace(SMALL, title="ten functions, new pool", fresh=True),
    replace(SMALL, title="ten functions, new plain file", name=PLAIN, fresh=True),
    replace(SMALL, title="ten functions, over the last run's file", name=PLAIN),
    *(replace(row, title=f"ten functions, {row.title}", arguments=row.arguments.replace("random", "all"),
              functions=10, rounds=250) for row in STEPS),
    replace(SMALL, title="ten functions, gcov", mode="gcov"),
    replace(SMALL, title="10,000 functions, gcov", mode="gcov", functions=10_000, rounds=25),
    LOADED,
    replace(LOADED, title="1,000 libraries, plain name, shared runtime (CPU)", shared=True),
    replace(LOADED, title="1,000 libraries, pools (CPU)", name=SMALL.name),
    replace(LOADED, title="1,000 libraries, pools, shared runtime (CPU)", name=SMALL.name, shared=True),
    RELOADED,
    replace(RELOADED, title="10,000 dlopen and dlclose, pool (CPU)", name=SMALL.name),
    FORKED,
    replace(FORKED, title="300 live modules and 10 forks, shared runtime (CPU)", shared=True),
]

HOOK_CALLS = 4_000_000  # as in loops.c
HOOKS = [
    Row(title, "loops", arguments, "pgo", functions=1, rounds=150) for title, arguments in {
        "1 call target": "calls 1",
        "16 call targets, one with 90%": "calls 16 90",
        "16 call targets, evenly": "calls 16",
        "24 call targets, evenly": "calls 24",
        "1 copy size": "copies 1",
        "16 copy sizes": "copies 16",
    }.items()
]
