"""The proof for --per-thread rests on the lengths of instructions. objdump is the oracle."""

import re

import pytest
from kit.commands import run
from kit.config import ROOT
from kit.programs import source

# Reads an instruction in hex from each line. Prints its length, and whether it is relative.
DRIVER = r"""#include "tool/threads/decode.c"
#include <stdio.h>
int main(void) {
    for (char line[200]; fgets(line, sizeof line, stdin);) {
        uint8_t bytes[40] = {0};
        int count = 0, used;
        for (char *next = line; sscanf(next, "%hhx%n", bytes + count, &used) == 1; next += used) count++;
        struct instruction found = decode_instruction((struct prf_span){bytes, sizeof bytes});
        printf("%zu %d\n", found.size, found.is_relative);
    }
}"""


@pytest.mark.parametrize("library", ["libc.so.6", "libm.so.6", "libmvec.so.1"])
def test_each_instruction_has_the_length_that_objdump_gives(clang, library):
    path = run("gcc", f"-print-file-name={library}").stdout.strip()
    listing = run("objdump", "-d", "-j.text", "--insn-width=16", path).stdout
    # objdump shows fwait as a part of the next instruction.
    known = {code.strip(): "(%rip)" in text
             for code, text in re.findall(r"^ *\w+:\t(?!9b)([0-9a-f ]+)\t(.*)$", listing, re.M)}
    driver = clang.link("driver", source("driver.c", DRIVER, prelude=False), f"-I{ROOT}/src",
                        runtime="stock")
    answers = run(driver, input="\n".join(known) + "\n").stdout.splitlines()
    assert len(answers) == len(known) > 5000
    assert [code for (code, relative), answer in zip(known.items(), answers)
            if answer != f"{len(code.split())} {relative:d}"] == []
