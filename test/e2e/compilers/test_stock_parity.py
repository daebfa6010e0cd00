"""The same objects, linked with stock and with libprofile, give the same profile."""

import pytest
from kit.commands import run
from kit.compilers import CLANGS, COVERAGE, DEBIAN_CLANGS, PGO, READABLE_CLANGS, STOCK_CLANGS, Clang
from kit.config import FULL
from kit.sample import (
    JOBS, ONE_RUN, THREE_RUNS, calls, collect, compile_sample, expected_calls, index, link, read,
)


def expected_values(version, runs):
    counts = {"often": 50, "seldom": 20, "3": 1}
    # Clang 11 calls the range hook, which has coarser buckets.
    counts |= {"9": 2 + 4, "8192": 8} if version == 11 else {"16": 2, "65": 4, "513": 8}
    return {value: count * sum(runs) for value, count in counts.items()}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("version", CLANGS)
def test_profiles_are_exact_and_equal_to_stocks(version, job):
    clang = Clang(version)
    objects = compile_sample(clang, JOBS[job])
    runtimes = ["static", "shared"] + ["stock"] * clang.has_stock
    programs = [link(clang, runtime, *objects, *JOBS[job]) for runtime in runtimes]
    for runs, name in [(ONE_RUN, "plain.profraw"), (THREE_RUNS, "%m.profraw")]:
        texts = set()
        for program in programs:
            [file] = collect(program, runs, name)
            profile = read(clang, [file])
            assert calls(profile) == expected_calls(runs), program
            assert profile.values() == (expected_values(version, runs) if job == "pgo" else {})
            texts.add(profile.text)
        assert len(texts) == 1


# conda-forge's stock runtimes leave padding in the node section, which enters their PGO signature.
@pytest.mark.parametrize(
    "version, job",
    [(version, "coverage") for version in STOCK_CLANGS] + [(v, "pgo") for v in DEBIAN_CLANGS],
)
def test_pools_have_stocks_names(version, job):
    clang = Clang(version)
    objects = compile_sample(clang, JOBS[job])
    [ours], [stocks] = (
        collect(link(clang, runtime, *objects, *JOBS[job]), ONE_RUN)
        for runtime in ("static", "stock")
    )
    assert ours.name == stocks.name


@pytest.mark.parametrize("job", JOBS)
def test_both_runtimes_can_take_turns_on_one_pool(clang, job):
    objects = compile_sample(clang, JOBS[job])
    ours, stock = (link(clang, runtime, *objects, *JOBS[job]) for runtime in ("static", "stock"))
    runs = [1, 2, 3, 4]
    for program, argument in zip([stock, ours, stock, ours], runs):
        assert run(program, argument, env={"LLVM_PROFILE_FILE": "out/%m.profraw"}).stderr == ""
    assert calls(clang.read()) == expected_calls(runs)


@pytest.mark.parametrize("version", READABLE_CLANGS)
def test_llvm_cov_reports_the_counts(version):
    clang = Clang(version)
    program = link(clang, "static", *compile_sample(clang, COVERAGE), *COVERAGE)
    merged = index(clang, collect(program, THREE_RUNS))
    export = [clang.tool("llvm-cov"), "export", "-format=lcov"]
    report = run(*export, program, "-instr-profile", merged)
    for name, count in expected_calls(THREE_RUNS).items():
        assert f"FNDA:{count},{name}\n" in report.stdout


@pytest.mark.parametrize("version", CLANGS)
def test_the_compiler_uses_the_profile(version):
    clang = Clang(version)
    program = link(clang, "static", *compile_sample(clang, JOBS["pgo"]), *PGO)
    merged = index(clang, collect(program, THREE_RUNS))
    code = run(*clang.command(), "-O2", f"-fprofile-use={merged}", "-S", "-emit-llvm", "library.c",
               "-o", "-").stdout
    assert f'"function_entry_count", i64 {expected_calls(THREE_RUNS)["often"]}}}' in code


if FULL:

    @pytest.mark.parametrize("job", JOBS)
    def test_clang_23_is_read_through_raw_version_10(job):
        clang = Clang(23)
        objects = compile_sample(clang, JOBS[job])
        ours, stock = (link(clang, kind, *objects, *JOBS[job]) for kind in ("static", "stock"))
        for runs in ONE_RUN, THREE_RUNS:
            converted = clang.read(*collect(ours, runs, options="raw_version=10"))
            assert converted.text == read(clang, collect(stock, runs)).text
