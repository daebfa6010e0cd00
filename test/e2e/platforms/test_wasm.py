"""The build for WebAssembly with no libc, under node."""

import re
from pathlib import Path

import pytest
from kit import wasm
from kit.cmake import line_counts
from kit.commands import need, run
from kit.compilers import COVERAGE, MCDC, PGO, Clang, each_mode, symbols
from kit.config import FULL, ROOT
from kit.outputs import PLAIN
from kit.ports import CALLS, merged_by_the_command
from kit.programs import many_functions, many_sites, source
from kit.recipes import follow_recipe, recipe_files

pytestmark = pytest.mark.slow

RECIPE = "webassembly.md", "With no libc"
STEPS = '__attribute__((export_name("steps"))) int steps(int n)'

if FULL:

    def archive():
        return wasm.installed_by("wasm") / "lib" / "libprofile.a"

    def take_profile(*arguments, clang=Clang(22)):
        """Builds a module that has STEPS, for the recipe's host. Gives what that returned."""
        for name, contents in recipe_files(*RECIPE).items():
            Path(name).write_text(contents)
        common = ["--target=wasm32", "-ffreestanding", f"-I{ROOT}/include"]
        Path("objects").mkdir()
        words = [Path(word).absolute() if Path(word).is_file() else word for word in arguments]
        run(clang.tool("clang"), *common, "-c", *words, cwd="objects")
        run(Clang(22).tool("clang"), *common, "-nostdlib", "-Wl,--no-entry", "send.c",
            *sorted(Path("objects").iterdir()), archive(), "-o", "collatz.wasm")
        printed = run(need("node"), "host.mjs").stdout
        Path("out").mkdir()
        Path("collatz.profraw").rename(PLAIN)
        return int(printed)

    def test_the_recipe(clang):
        output = follow_recipe(*RECIPE, wasm.installed_by("wasm"))
        assert output.startswith("8\n") and re.search(r"^TOTAL .* 100\.00%", output, re.M)
        assert clang.read("collatz.profdata").counters["collatz.c:next"] == [8, 2]

    def test_the_archive_needs_only_what_the_linker_gives():
        needed = symbols(archive(), "--undefined-only") - symbols(archive(), "--defined-only")
        weak = re.findall(r" w (\w+)", run(Clang(22).tool("llvm-nm"), archive()).stdout)
        assert needed - set(weak) == {"__indirect_function_table", "__stack_pointer"}

    @each_mode
    @pytest.mark.parametrize("version", [14, 19, 22])
    def test_counts_and_call_targets(mode, version):
        clang = Clang(version)
        text = CALLS + STEPS + "{ work(); return 0; }"
        take_profile(source("main.c", text, prelude=False), *mode, clang=clang)
        for profile in clang.read(), merged_by_the_command(reader=clang):
            assert (profile["often"], profile["seldom"]) == (7, 3)
            assert profile.values() == ({"often": 7, "seldom": 3} if mode is PGO else {})

    def test_inline_functions_in_the_report():
        assert take_profile(*wasm.inline_sources(STEPS), *MCDC) == 0
        assert line_counts(wasm.report("collatz.wasm", "shared.h")) == wasm.inline_lines(runs=1)

    def test_buffers_hold_more_values_than_the_static_pool(clang):
        text = "#include <libprofile/instr_prof.h>\n#include <stddef.h>\n"
        text += many_functions(20) + many_sites(100) + STEPS + """{
            static char buffer[1 << 17];
            const size_t pages = __builtin_wasm_memory_size(0);
            for (int i = 0; i < 20; i++) all_sites(pads[i]);
            const uint64_t size = __llvm_profile_get_size_for_buffer();
            if (size > sizeof buffer || __llvm_profile_write_buffer(buffer)) return -1;
            if (__llvm_profile_merge_from_buffer(buffer, size)) return -2;
            return __builtin_wasm_memory_size(0) - pages;
        }"""
        assert take_profile(source("main.c", text, prelude=False), *PGO) == 0
        assert clang.read().values() == {f"pad{number}": 200 for number in range(20)}

    def test_memory_is_zeroed_kept_apart_and_used_again():
        text = '#include "support/host.h"\n' + STEPS + """{
            static struct prf_span held[64];
            const size_t pages = __builtin_wasm_memory_size(0);
            held[0] = prf_allocate(512 * 1024);
            if (__builtin_wasm_memory_size(0) != pages) return -1;
            prf_release(held);
            if (prf_allocate(SIZE_MAX).data || prf_allocate(SIZE_MAX - 70000).data) return -2;
            for (uint32_t turn = 0, seed = 1; turn < 4000 + 64; turn++) {
                seed = seed * 1664525 + 1013904223;
                const uint8_t slot = turn < 4000 ? seed >> 26 : turn - 4000, mark = slot + 1;
                for (size_t i = 0; i < held[slot].size; i++)
                    if (held[slot].data[i] != mark) return -3;
                prf_release(&held[slot]);
                if (turn >= 4000) continue;
                held[slot] = prf_allocate(1 + (seed >> 4) % (turn % 2 ? 100 : 90000));
                if (!held[slot].data || (uintptr_t)held[slot].data % 16) return -4;
                for (size_t i = 0; i < held[slot].size; held[slot].data[i++] = mark)
                    if (held[slot].data[i]) return -5;
            }
            /* All that was grown has become one block again. */
            const size_t grown = __builtin_wasm_memory_size(0) - pages;
            prf_allocate(grown << 16);
            return __builtin_wasm_memory_size(0) - pages == grown ? grown : -6;
        }"""
        grown = take_profile(source("main.c", text, prelude=False), *COVERAGE, "-O2", f"-I{ROOT}/src")
        assert 0 < grown < 48
