"""Every public call beside stock's: with odd arguments, at each moment, under each kind of name.

A run may differ from stock's only as a row of DIFFERENCES allows, and docs/compatibility.md must
name that row. Whatever stock does, our counts must be those of `promised_counts`.
"""

import functools
import re
import shutil
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pytest
from kit.commands import run
from kit.compilers import COVERAGE, RELOCATION, RUNTIMES, Clang
from kit.config import ROOT
from kit.outputs import LIVE_PLAIN, PLAIN, POOL, Profile
from kit.programs import WORK, cached_build, cached_object

CALLER = Path(__file__).with_name("caller.c").read_text()

# Steps of caller.c. "step" passes NULL, and "step=" an empty string.
CALLS = """
write_file
write_file work=2 write_file
write_file reset work=2 write_file reset
write_file reset initialize_file
dump
dump work=2 dump
dump reset work=2 dump
set_dumped is_dumped write_file
is_dumped mark_dumped=1 is_dumped mark_dumped=0 is_dumped
mark_dumped=7 is_dumped
reset work=2 reset
set_filename get_filename
set_filename= get_filename
set_filename=a.profraw work=2 set_filename=a.profraw
set_filename=a.profraw work=2 set_filename=b.profraw
set_filename=a.profraw dump reset work=2 set_filename=b.profraw
set_filename=a.profraw dump reset work=2 set_filename=a.profraw
set_filename=a%m.profraw get_filename
set_filename=a%c.profraw is_live
get_path_prefix set_filename=new/a.profraw get_filename get_path_prefix
get_filename get_filename get_path_prefix get_path_prefix
file merging_file
file=f.profraw work=2 file=g.profraw
merging_file=f.profraw work=2 merging_file=g.profraw
merging_file=f.profraw work=2 merging_file=f.profraw
merging_file=f.profraw work=2 file
get_dir_mode set_dir_mode=0 get_dir_mode set_dir_mode=0700 mkdir=x/y/z mode_of=x/y
mkdir= mkdir=x/y/ mkdir=x/y/
initialize
initialize_file work=2 initialize_file
register register
is_live disable_live is_live
enable_live enable_live is_live
set_page_size=0 set_page_size=4096
write_buffer keep_buffer check merge merge
check_empty check_zeros check_null
merge_empty
merge_null
custom=gpu work=2 custom=gpu custom= custom_empty=idle
custom
binary_ids sections null_sections
target target_value=0 target_value=1 values_per_site=0 values_per_site=1000
gcov_dump gcov_reset gcov_dump
""".strip().splitlines()

# What a constructor does, and what main does. "own" defines __llvm_profile_runtime.
MOMENTS = {
    "main": ("", "work=1 {} work=4"),
    "dumped": ("", "work=1 dump {} work=4"),
    "constructor": ("work=1 {}", "work=4"),
    "own": ("", "work=1 {} initialize work=4"),
}
NAMES = {"unset": None, "plain": PLAIN, "pool": POOL, "live": LIVE_PLAIN}


@dataclass(frozen=True)
class Difference:
    subject: str  # the first cell of its row in the manual
    cases: str  # searched for in "MOMENT NAME: CALLS"
    aspects: str  # the keys of `observe` that it may change


EARLY = r"^(constructor|own) \w+:"
DIFFERENCES = [
    Difference("Repeated writes", r"^main (?!live)\w+: write_file($| work)", "counts"),
    Difference("Repeated writes", r"^dumped (?!live).*mark_dumped=0", "counts"),
    Difference("Calls before start-up", EARLY + r" (write_file|dump|custom)",
               "results counts leftovers messages"),
    Difference("Calls before start-up", EARLY + r" get_", "results"),
    Difference("Calls before start-up", r"^(constructor|own) live: (merging_)?file=",
               "results counts leftovers messages"),
    Difference("An unused empty file", r"^main (unset|plain): .*(set_filename|file=)", "leftovers"),
    Difference("An unused empty file", r"^(constructor|own) (unset|plain): .*file=", "leftovers"),
    Difference("An unused empty file", EARLY + r" .*work=2 set_filename=b", "leftovers"),
    Difference("Directories", r"^main (?!live).*=new/", "counts leftovers messages"),
    Difference("Live mode needs no flag", r"^\w+ (?!live).*%c", "counts leftovers messages"),
    Difference("`set_filename` in live mode", r"^(main|dumped) live: .*set_filename",
               "results counts leftovers messages"),
    Difference("`set_file_object` in live mode", r"^(main|dumped) live: merging_file=",
               "counts leftovers"),
    Difference("Resets and buffers in live mode", r"^(main|dumped) live: (reset|write_buffer)",
               "counts leftovers"),
    Difference("`enable_continuous_mode`", r"enable_live", "results counts"),
    Difference("`lprofSetProfileDumped`", r"mark_dumped=7", "results"),
    Difference("A buffer that is not a profile", r"merge_empty", "results"),
    Difference("Null arguments", r"live: (.* )?file( |$)|merge_null|custom$", "crash"),
    Difference("Notes about dumps", r"", "notes"),
]


def promised_counts(steps, live, started):
    """The nonzero counts, one for each file, that docs/api.md and docs/live.md promise."""
    files, given, memory, buffer, dumped = {}, {}, 0, 0, False
    name, stream = "first", None

    def save():
        place = stream or name
        if place:
            files[place] = files.get(place, 0) + memory - given.get(place, 0)
            given[place] = memory

    for step, equals, text in (word.partition("=") for word in steps.split()):
        if step == "work":
            memory += int(text)
        elif step in ("write_file", "dump") and not dumped:
            save()
            dumped = step == "dump"
        elif step in ("set_dumped", "mark_dumped"):
            dumped = text != "0"
        elif step == "reset":
            memory, given, dumped = 0, {}, False
        elif step == "set_filename" and not (live and started and equals and not text):
            name, live = text if equals else "default", live or "%c" in text
        elif step == "merging_file" or (step == "file" and not (live and text)):
            stream = text
        elif step in ("enable_live", "disable_live"):
            dumped &= not (live and started and step == "disable_live")
            live = step == "enable_live"
        elif step == "write_buffer":
            files["buffer"] = buffer = memory
        elif step == "merge":
            memory += buffer
        elif step == "custom" and not dumped and not (live and started):
            files[step, text], started = memory, True
    if live or not dumped:
        save()
    return sorted(count for count in files.values() if count)


@functools.cache
def count_in(contents):
    """Programs have fixed addresses here, so few files differ and llvm-profdata seldom runs."""
    Path("one.profraw").write_bytes(contents)
    profile = Clang(22).read("one.profraw") if contents else Profile("")
    return profile["work"] if profile.counters else 0


@functools.cache
def caller(runtime, own, relocated):
    clang = Clang(22)
    work = cached_object(clang, WORK, *COVERAGE, *RELOCATION * relocated, name="work.o")
    calls = cached_object(clang, CALLER, "-D_GNU_SOURCE", *["-DOWN_START"] * own, prelude=False)
    return cached_build(clang, "", *COVERAGE, "-no-pie", "-Wl,--build-id=0x0123456789", calls, work,
                        runtime=runtime)


def observe(runtime, moment, name, calls):
    """Stock's live mode needs relocated counters."""
    early, steps = (text.format(calls) for text in MOMENTS[moment])
    env = {"EARLY": early, "STEPS": steps} | {"LLVM_PROFILE_FILE": NAMES[name]}
    place = Path("run")
    place.mkdir()
    result = run(caller(runtime, moment == "own", name == "live"), cwd=place, status=None,
                 env={key: value for key, value in env.items() if value is not None})
    found = {str(path.relative_to(place)): path.is_file() and count_in(path.read_bytes())
             for path in place.rglob("*")}
    shutil.rmtree(place)
    said = set(re.findall(r"LLVM Profile (\w+: \S+ \S+ \S+)", result.stderr))
    notes = {line for line in said if line.startswith(("Note: Profile data", "Warning: Later"))}
    return {
        "crash": result.returncode,
        "results": result.stdout.split(),
        "counts": {path: count for path, count in found.items() if count},
        "leftovers": sorted(path for path, count in found.items() if not count),
        "messages": said - notes,
        "notes": notes,
    }


@pytest.mark.slow
def test_every_call_does_as_stocks_does_or_as_the_manual_says():
    faults, needed = [], set()
    for moment, name, calls in product(MOMENTS, NAMES, CALLS):
        case = f"{moment} {name}: {calls}"
        stock, ours, shared = (observe(runtime, moment, name, calls) for runtime in RUNTIMES)
        assert ours["crash"] == 0 and shared == ours, case
        steps = " ".join(MOMENTS[moment]).format(calls)
        promised = promised_counts(steps, name == "live", started=not re.search(EARLY, case))
        if sorted(ours["counts"].values()) != promised:
            faults.append(f"{case}: {ours['counts']}, but {promised} is promised")
        for aspect in ["crash"] if stock["crash"] else ours:
            if ours[aspect] != stock[aspect]:
                reasons = {difference for difference in DIFFERENCES
                           if aspect in difference.aspects.split()
                           and re.search(difference.cases, case)}
                needed |= reasons
                if not reasons:
                    faults.append(f"{case}: {aspect} {ours[aspect]}, stock's {stock[aspect]}")
    assert not faults, "\n".join(faults)
    assert needed == set(DIFFERENCES)


def test_the_manual_names_every_difference():
    page = (ROOT / "docs" / "compatibility.md").read_text().split("\n## Differences from stock")[1]
    subjects = set(re.findall(r"^\| (.+?) \|", page, re.MULTILINE))
    assert {difference.subject for difference in DIFFERENCES} - subjects == set()


def test_the_table_has_every_step_of_the_caller():
    used = {word.split("=")[0] for calls in CALLS for word in calls.split()}
    assert used == set(re.findall(r'STEP\("(\w+)"', CALLER))
