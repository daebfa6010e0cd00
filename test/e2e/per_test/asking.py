"""A small project, and questions about its lines."""

import re
from pathlib import Path

from kit.tool import libprofile, under_run, write_files

SIGN = """int sign(int n) {
    if (n < 0)
        return -1; // negative
    return 1; // positive
}

int never(void) {
    return 0; // never
}
"""
MAIN = """#include <stdlib.h>
int sign(int);
int main(int count, char **words) { sign(atoi(count > 1 ? words[1] : getenv("N"))); }
"""
BUILD = "clang-22 sign.c main.c -o t"


def each_test(script, files=(), says="", **more):
    write_files({name: text for name, text in {"sign.c": SIGN, "main.c": MAIN}.items()
                 if not Path(name).exists()} | dict(files))
    result = under_run(script, "--coverage", "--per-test", "each", **more)
    said = "".join(re.findall(r"^libprofile: .*\n", result.stderr, re.M))
    assert re.fullmatch(f"libprofile: .*{says}.*\n" if says else "", said), result.stderr


def ask(*arguments, says="", **more):
    result = libprofile("tests", "each", *arguments, **more)
    assert re.fullmatch(f"libprofile: .*{says}.*\n" if says else "", result.stderr), result.stderr
    return result.stdout.splitlines()


def who(mark, file="sign.c", *arguments, **more):
    """The tests that ran the line with this comment."""
    (line,) = (number for number, text in enumerate(Path(file).read_text().splitlines(), 1)
               if text.endswith(f"// {mark}"))
    return ask(f"{file}:{line}", *arguments, **more)
