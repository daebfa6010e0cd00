"""Messages begin as stock's do, and say enough to find out why a profile is missing."""

import os

import pytest
from kit.commands import run_profiled
from kit.compilers import COVERAGE, OURS, PGO, RELOCATION, each_runtime
from kit.outputs import LIVE, PLAIN, POOL, file_names, profiles
from kit.programs import build_main
from kit.puppet import build_puppet

TEMPORAL = [*PGO, "-mllvm", "-pgo-temporal-instrumentation"]


def after_damage(change):
    def provoke(app):
        app(POOL, "work")
        [pool] = profiles()
        pool.write_bytes(change(pool.read_bytes()))
        return app(POOL, "work", noisy=True)

    return provoke


def twice(app):
    app(POOL, "work")
    return app(POOL, "work", noisy=True)


def plainly(name, steps="work", **more):
    return lambda app: app(name, steps, noisy=True, **more)


# The flags, what provokes the message, and how stock's and ours both begin.
EVENTS = {
    "damaged-pool": (COVERAGE, after_damage(lambda data: b"XXXXXXXX" + data[8:]), "Warning: "
                     "Unable to merge profile data: source profile file is not compatible"),
    "short-pool": (COVERAGE, after_damage(lambda data: data[:20]),
                   "Warning: Unable to merge profile data: source profile file is "),
    "temporal-merge": (TEMPORAL, twice, "Error: Temporal profiles do not support profile merging "
                       "at runtime. Instead, merge raw profiles using the llvm-profdata tool."),
    "temporal-buffer": (TEMPORAL, plainly(PLAIN, "buffer=b merge=b"),
                        "Error: Temporal profiles do not support profile merging at runtime."),
    "no-tmpdir": (COVERAGE, plainly("%t/p.profraw", before=["env", "-u", "TMPDIR"]),
                  "Warning: Unable to get the TMPDIR environment variable, referenced in "
                  "%t/p.profraw. Using the default path."),
    "two-pools": (COVERAGE, plainly("%m%m"),
                  "Warning: %m specifier can only be specified once in %m%m."),
    "two-lives": ([*COVERAGE, *RELOCATION], plainly("%c%c"),
                  "Warning: %c specifier can only be specified once in %c%c."),
    "no-build-id": ([*COVERAGE, "-Wl,--build-id=none"], plainly("%b"),
                    "Warning: Unable to get binary ID for filename pattern %b."),
    "directory": (COVERAGE, plainly("."), 'Error: Failed to write file ".": Is a directory'),
    "empty-name": (COVERAGE, plainly(PLAIN, "name="),
                   "Error: Failed to write file : Filename not set"),
    "write-after-dump": (COVERAGE, plainly(POOL, "dump write _exit"),
                         "Note: Profile data not written to file: already written."),
    "live-file-object": ([*COVERAGE, *RELOCATION], plainly(LIVE, "open=f object=0"),
                         "Warning: __llvm_profile_set_file_object(fd="),
}


@pytest.mark.parametrize("event", EVENTS)
def test_a_message_has_stocks_severity_and_first_words(event):
    flags, provoke, beginning = EVENTS[event]
    for runtime in "stock", *OURS:
        os.mkdir(runtime)
        os.chdir(runtime)
        said = provoke(build_puppet(flags, runtime)).stderr
        assert said.startswith(f"LLVM Profile {beginning}"), runtime
        assert runtime == "stock" or said.count("\n") == 1
        os.chdir("..")


@each_runtime
@pytest.mark.parametrize("name", [POOL, LIVE], ids=["pool", "live"])
def test_verbose_names_each_module_and_its_file(clang, runtime, name):
    app = build_puppet(runtime=runtime, library=runtime)
    lines = app(name, "work lib", options="verbose=1", noisy=True).stderr.splitlines()
    assert len(profiles()) == 2
    for file in profiles():
        module = "library.so" if "lib_work" in clang.read(file).counters else "puppet"
        about_file = [line for line in lines if f'"{file}"' in line]
        assert about_file and all(line.endswith(f'/{module}"') for line in about_file)


@each_runtime
def test_verbose_says_that_a_module_has_no_counters(clang, runtime):
    program = build_main(clang, "work();", "-O0", runtime=runtime)
    assert run_profiled(PLAIN, program).stderr == ""
    said = run_profiled(PLAIN, program, options="verbose=1").stderr
    assert f'LLVM Profile Note: "{program}" has no counters\n' in said
    program = build_main(clang, "work();", runtime=runtime)
    assert "no counters" not in run_profiled(PLAIN, program, options="verbose=1").stderr


def test_a_capital_c_gets_a_warning_and_stays_in_the_name(clang, app):
    result = app("out/p%C.profraw", "work=3 show-live", noisy=True)
    [line] = result.stderr.splitlines()
    assert line.startswith("LLVM Profile Warning: %C") and "live mode is %c" in line
    assert (result.stdout, file_names(), clang.read()["work"]) == ("0\n", ["p%C.profraw"], 3)


@pytest.mark.parametrize("name, options", [(LIVE, "sparse=1"), (POOL, "sparse=1:live=1")])
def test_sparse_in_live_mode_gets_one_warning(clang, app, name, options):
    [line] = app(name, "work=3 write reset work", options=options, noisy=True).stderr.splitlines()
    assert line.startswith("LLVM Profile Warning: sparse=1") and str(profiles()[0]) in line
    assert (clang.read()["work"], clang.read()["other"]) == (4, 0)


def test_live_mode_that_has_failed_says_so_and_is_not_enabled(app):
    result = app("/dev/null%c", "show-live", noisy=True)
    assert result.stdout == "0\n" and "Cannot keep counters live" in result.stderr
