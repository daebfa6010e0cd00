"""Sources, and programs made of one source."""

import os
import shutil
from pathlib import Path

from kit.cache import cached
from kit.commands import run
from kit.compilers import COVERAGE, Clang
from kit.config import ROOT

PRELUDE = """#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <libprofile/instr_prof.h>
#include <libprofile/libprofile.h>
""" + "".join(
    f"#include <{name}.h>\n"
    for name in "dlfcn errno fcntl pthread signal stdlib string sys/mman sys/resource sys/stat "
    "sys/wait unistd".split()
) + """#define TIMES(n) for (long i_ = 0; i_ < (n); i_++)
"""
WORK = "void work(void) {}\n"

# For run_together: says that the program is ready, and waits for the end of its input.
GATE = 'static void gate(void) { char c; write(1, "!", 1); read(0, &c, 1); }\n'


def source(name, text, prelude=True):
    """Writes a source file in the test's directory."""
    Path(name).write_text((PRELUDE if prelude else "") + text)
    return name


def many_functions(count, prefix="pad"):
    """Source for pad0, pad1..., the table `pads`, and `all_pads`, which calls each once."""
    names = [f"{prefix}{number}" for number in range(count)]
    return (
        "".join(f"void {name}(void) {{}}\n" for name in names)
        + f"void (*{prefix}s[])(void) = {{{', '.join(names)}}};\n"
        + f"void all_{prefix}s(void) {{ {' '.join(f'{name}();' for name in names)} }}\n"
    )


def megabytes_of_counters():
    """Source for wide0, wide1... and `all_wides`, which counts on each of 600 pages."""
    names = [f"wide{number}" for number in range(600)]
    return (
        "#define EIGHT(code) code code code code code code code code\n"
        + "".join(f"void {name}(int x) {{ return; EIGHT(EIGHT(EIGHT(if (x) x++;))) }}\n"
                  for name in names)
        + f"void all_wides(void) {{ {' '.join(f'{name}(0);' for name in names)} }}\n"
    )


def many_sites(count):
    """Source for `all_sites(f)`, which calls f from that many places."""
    return f"void all_sites(void (*f)(void)) {{ {'f(); ' * count}}}\n"


def _cached(name, key, text, arguments, command, prelude):
    """Runs command(directory, source) once a run, beside copies of the files that it names."""
    assert "--coverage" not in arguments, "its files would land in the cache"
    inputs = {word: Path(word).read_bytes() for word in map(str, arguments)
              if not os.path.isabs(word) and os.path.isfile(word)}

    def make(directory):
        for word, contents in inputs.items():
            (directory / word).write_bytes(contents)
        code = source(directory / f"{name.removesuffix('.o')}.c", text, prelude)
        command(directory, code.name)

    return cached((name, key, text, arguments, prelude, inputs), make) / name


def cached_object(clang, text, *flags, name="main.o", prelude=True):
    """Compiles a text once a run, and gives the object's place in the cache."""
    def command(directory, code):
        clang.compile(name, code, *flags, cwd=directory)

    return _cached(name, clang, text, flags, command, prelude)


def cached_build(clang, text, *flags, name="app", runtime="static"):
    """The same for a program or a library. An input file must be an argument by itself."""
    def command(directory, code):
        clang.link(name, code, *flags, runtime=runtime, cwd=directory)

    return _cached(name, (clang, runtime), text, flags, command, True)


def build(clang, text, *flags, name="app", runtime="static"):
    """Gives the test its own copy of a cached build, for coverage if there are no flags."""
    built = cached_build(clang, text, *(flags or COVERAGE), "-pthread", name=name, runtime=runtime)
    Path(name).unlink(missing_ok=True)
    shutil.copy(built, name)
    return f"./{name}"


def build_main(clang, body, *flags, before="", **options):
    """The same for a program made of `work`, `before`, and the body of main."""
    text = f"{WORK}{before}\nint main(int argc, char **argv) {{ {body} }}\n"
    return build(clang, text, *flags, **options)


def build_tool(name):
    """A program of test/tools."""
    def make(directory):
        run(*Clang(22).command(), "-O1", "-D_GNU_SOURCE", ROOT / f"test/tools/{name}.c",
            "-o", directory / name)

    return cached(("tool", name), make) / name
