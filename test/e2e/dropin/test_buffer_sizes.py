"""The size of a buffer is fixed, so a program that allocates once is never overrun."""

from pathlib import Path

import pytest
from kit.commands import run_profiled
from kit.compilers import COVERAGE, OURS, PGO, RELOCATION, STOCK_CLANGS, Clang, each_runtime
from kit.outputs import PLAIN, POOL, each_name
from kit.programs import build, build_main, many_functions

# The buffer ends at a page that cannot be touched.
GUARDED = r"""
static char *guarded(size_t size) {
    const size_t room = (size + 4095) & -4096;
    char *const pages = mmap(0, room + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    mprotect(pages + room, 4096, PROT_NONE);
    for (size_t i = 0; i < room; i++) pages[i] = 0x5a;
    return pages + room - size;
}
static void keep(char *buffer, size_t size) {
    if (__llvm_profile_get_size_for_buffer() != size) _exit(1);
    if (__llvm_profile_write_buffer(buffer)) _exit(2);
    if (__llvm_profile_check_compatibility(buffer, size)) _exit(3);
    write(creat("buffer", 0644), buffer, size);
}
void via(void (*target)(void)) { target(); }
"""
SIZED_FIRST = "const size_t size = __llvm_profile_get_size_for_buffer(); char *b = guarded(size);"


@each_runtime
@each_name
def test_a_buffer_that_was_sized_first_holds_later_values(clang, runtime, name):
    program = build_main(clang, SIZED_FIRST + """
        for (int i = 0; i < 3; i++) { TIMES(i + 1) via(pads[i]); keep(b, size); }
        """, *PGO, before=GUARDED + many_functions(3), runtime=runtime)
    run_profiled(name, program)
    assert clang.read("buffer").values() == {"pad0": 1, "pad1": 2, "pad2": 3}


@pytest.mark.parametrize("flags", [PGO, [*PGO, *RELOCATION]], ids=["pgo", "relocated"])
@pytest.mark.parametrize("event", [
    "__llvm_profile_reset_counters()",
    "__llvm_profile_write_file()",
    "__llvm_profile_dump()",
    "__llvm_profile_enable_continuous_mode()",
    "__llvm_profile_merge_from_buffer(b, size)",
    "lprofSetMaxValsPerSite(255)",
    "if (fork()) { int status; wait(&status); _exit(status != 0); }",
], ids=["reset", "write", "dump", "live", "merge", "limit", "fork"])
def test_no_event_changes_the_size(clang, flags, event):
    program = build_main(clang, SIZED_FIRST + f"keep(b, size); {event}; TIMES(5) via(work);"
                         "keep(b, size);", *flags, before=GUARDED)
    assert run_profiled(POOL, program).stderr == ""
    profile = clang.read("buffer")
    assert (profile["work"], profile.values()) == (5, {"work": 5})


def test_a_size_from_before_start_up_serves_in_live_mode(clang):
    program = build_main(clang, "TIMES(5) work(); keep(guarded(size), size);", before=GUARDED + """
        size_t size;
        __attribute__((constructor(101))) static void early(void) {
            size = __llvm_profile_get_size_for_buffer();
        }""")
    run_profiled("out/%c.profraw", program)
    assert clang.read("buffer")["work"] == 5


MANY, SITES = 1200, 12


@pytest.mark.parametrize("sized_first", [True, False], ids=["sized-first", "sized-last"])
def test_values_beyond_the_room_are_the_rarest(clang, sized_first):
    """There are more targets than stock has nodes for, which is 1024 and a few for each site."""
    sites = "".join(f"if (i % {SITES} == {site}) pads[i]();" for site in range(SITES))
    calls = f"for (int i = 0; i < {MANY}; i++) TIMES(i + 1) {{ {sites} }}"
    body = SIZED_FIRST + calls if sized_first else calls + SIZED_FIRST
    program = build_main(clang, f"lprofSetMaxValsPerSite(255); {body} keep(b, size);", *PGO,
                         before=GUARDED + many_functions(MANY))
    run_profiled(PLAIN, program)
    every = [(f"pad{number}", number + 1) for number in range(MANY)]
    kept = clang.read("buffer").values()
    assert 1024 <= len(kept) < MANY if sized_first else len(kept) == MANY
    assert kept == dict(every[-len(kept):])
    assert clang.read().values() == dict(every)


@pytest.mark.parametrize("version", STOCK_CLANGS)
def test_without_value_sites_the_size_is_stocks(version):
    """Firmware and fuzzers reserve a fixed array."""
    text = 'int main(void) { printf("%lu", __llvm_profile_get_size_for_buffer()); }'
    sizes = []
    for runtime in "stock", *OURS:
        program = build(Clang(version), text, *COVERAGE, "-Wl,--build-id=none", runtime=runtime)
        sizes.append(int(run_profiled(PLAIN, program).stdout))
    assert sizes == [Path(PLAIN).stat().st_size] * 3
