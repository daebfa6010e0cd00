"""The shortcuts that only large modules take must change no count."""

import os
from pathlib import Path

import pytest
from kit.commands import run_profiled
from kit.compilers import Clang
from kit.environments import needs, once
from kit.mounts import swap_space
from kit.outputs import profiles
from kit.programs import build, cached_object, source

FRONT_END = "-fprofile-instr-generate"
FUNCTIONS = 2500
BRANCHES = "if (n & 1) n++; " * 10
FILLER = 'static char filler[{} << 20] __attribute__((used, section("__llvm_prf_cnts")));'


def bulk(clang, name, *flags):
    """An object with over 1 MiB of counters, and a table of its functions."""
    names = [f"{name}{i}" for i in range(FUNCTIONS)]
    text = "".join(f"void {n}(int n) {{ {BRANCHES} }}\n" for n in names)
    text += f"void (*const {name}[])(int) = {{{','.join(names)}}};" + FILLER.format(1)
    return cached_object(clang, text, FRONT_END, *flags, name=f"{name}.o", prelude=False)


def ran(profile):
    return {name: values[0] for name, values in profile.counters.items() if values[0]}


SCATTER = "extern void (*const f[])(int); void scatter(void) { f[0](0); f[1200](0); f[2499](0); }"
ONCE = {"scatter": 1, "f0": 1, "f1200": 1, "f2499": 1}
SHARE_COUNTERS = """
    char *begin = __llvm_profile_begin_counters();
    mmap(begin, __llvm_profile_end_counters() - begin, PROT_READ | PROT_WRITE,
         MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
"""
COUNTER_PAGES = """
    char *begin = __llvm_profile_begin_counters();
    long size = (__llvm_profile_end_counters() - begin) & -4096L;
"""
MOVE_TO_A_FILE = COUNTER_PAGES + """
    int file = memfd_create("counters", 0);
    write(file, begin, size);
    if (mmap(begin, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file, 0) != begin)
        return 1;
"""


@pytest.mark.parametrize("body", [
    pytest.param("scatter();", id="plain"),
    pytest.param("scatter(); if (fork()) { wait(NULL); _exit(0); }", id="inherited"),
    pytest.param("scatter();" + MOVE_TO_A_FILE, id="moved to a file"),
    pytest.param(SHARE_COUNTERS + "if (!fork()) { scatter(); _exit(0); } wait(NULL);", id="shared"),
])
def test_pages_that_ran_are_found(clang, body):
    main = cached_object(clang, f"void scatter(void); int main() {{ {body} }}")
    app = build(clang, SCATTER, FRONT_END, main, bulk(clang, "f"))
    for _ in range(3):
        assert run_profiled("out/%m.profraw", app).stderr == ""
    assert ran(clang.read()) == {name: 3 for name in ONCE}


if os.geteuid() == 0:  # nobody else can add swap space

    @once
    def test_pages_that_ran_are_found_in_swap(clang):
        """The program fails unless each page that ran has left memory by the time it exits."""
        text = "void scatter(void); int main() { scatter();" + COUNTER_PAGES + """
            long ran[3], count = 0, swapped = 0;
            TIMES(size / 8) if (((long *)begin)[i_]) {
                long page = (long)(begin + 8 * i_) / 4096;
                if (!count || ran[count - 1] != page) ran[count++] = page;
                if (count == 3) break;
            }
            int map = open("/proc/self/pagemap", O_RDONLY);
            for (int tries = 0; tries < 500 && swapped < 3; tries++, usleep(10000)) {
                madvise(begin, size, MADV_PAGEOUT);
                swapped = 0;
                TIMES(count) {
                    unsigned long entry = 0;
                    pread(map, &entry, 8, ran[i_] * 8);
                    swapped += entry >> 62 == 1;
                }
            }
            return swapped != 3;
        }"""
        app = build(clang, SCATTER, FRONT_END, cached_object(clang, text), bulk(clang, "f"))
        with swap_space("swap"):
            for _ in range(3):
                assert run_profiled("out/%m.profraw", app).stderr == ""
        assert ran(clang.read()) == {name: 3 for name in ONCE}


@once
def test_counters_in_huge_pages(clang):
    around = clang.compile("around.o", source("around.c", FILLER.format(2), prelude=False))
    text = """void scatter(void); int main() {""" + COUNTER_PAGES + """
        mmap(begin, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        madvise(begin, size, MADV_HUGEPAGE);
        scatter();
        madvise(begin, size, 25 /* MADV_COLLAPSE, which works whatever the system's setting */);
        char line[99], *wanted = "AnonHugePages:";
        for (FILE *usage = fopen("/proc/self/smaps_rollup", "r"); fgets(line, 99, usage);)
            if (strstr(line, wanted)) puts(line + strlen(wanted));
    }"""
    main = clang.compile("main.o", source("main.c", text))
    objects = [main, around, source("scatter.c", SCATTER), bulk(clang, "f"), around]
    app = clang.link("app", FRONT_END, *objects)
    huge_kib = [run_profiled("out/%m.profraw", app).stdout.split()[0] for _ in range(2)]
    assert ran(clang.read()) == {name: 2 for name in ONCE}
    if huge_kib == ["0", "0"]:
        pytest.skip("the kernel gave no huge page")


@once
def test_without_proc(clang):
    main = source("main.c", SCATTER + "int main() { scatter(); }")
    app = clang.link("app", FRONT_END, main, bulk(clang, "f"))
    script = f"mount -t tmpfs none /proc && {app} && {app}"
    assert run_profiled("out/%m.profraw", "unshare", "-Urm", "sh", "-c", script).stderr == ""
    assert ran(clang.read()) == {name: 2 for name in [*ONCE, "main"]}


@needs("locks")
def test_value_sites_beyond_the_first_records(clang):
    flags = ["-mllvm", "-enable-value-profiling", "-mllvm", "-vp-static-alloc=false"]
    text = "extern void (*const f[])(int); int main(int n, char **v) { if (n > 1) f[7](0); }"
    app = clang.link("app", FRONT_END, bulk(clang, "f", *flags), *flags, source("main.c", text))
    for arguments in ([], ["call"], [], ["call"]):
        assert run_profiled("out/%m.profraw", app, *arguments).stderr == ""
    profile = clang.read()
    assert (ran(profile), profile.values()) == ({"main": 4, "f7": 2}, {"f7": 2})
    assert len(list(Path("out").iterdir())) == 1


@once
def test_another_version_beyond_the_first_records(clang):
    # Four records of version 8 are as long as three of version 10.
    text = "void a(void) {} void b(void) {} void c(void) {} int main(void) {}"
    old = Clang(14).compile("old.o", FRONT_END, source("old.c", text, prelude=False))
    app = clang.link("app", FRONT_END, bulk(clang, "f"), old)
    for _ in range(3):
        assert run_profiled("out/%m.profraw", app).stderr == ""
    assert ran(clang.read()) == {"main": 3} and len(profiles()) == 1


@needs("locks")
def test_shared_counters_beyond_the_first_records(clang):
    weak = "__attribute__((weak)) void work(void) {}\n"
    app = clang.link("app", FRONT_END, bulk(clang, "f"), source("other.c", weak),
                     source("main.c", weak + "int main(void) { work(); }"), "-Wl,--build-id")
    for _ in range(3):
        assert run_profiled("out/%m.profraw", app).stderr == ""
    assert ran(clang.read()) == {"main": 3, "work": 3} and len(profiles()) == 1


@pytest.mark.parametrize("stride", [7, 401])
def test_sparse_file_has_exactly_what_ran(clang, stride):
    text = "extern void (*const f[])(int);"
    text += f"int main() {{ for (int i = 15; i < {FUNCTIONS}; i += {stride}) f[i](0); }}"
    app = build(clang, text, FRONT_END, bulk(clang, "f"))
    run_profiled("out/p.profraw", app, options="sparse=1")
    expected = {f"f{i}": 1 for i in range(15, FUNCTIONS, stride)} | {"main": 1}
    profile = clang.read()
    assert ran(profile) == expected
    assert profile.counters.keys() == expected.keys()
