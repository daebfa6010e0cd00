"""What users depend on by name. Adding to a list is fine; taking from one breaks them."""

import re
from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS, configure
from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, each_runtime, symbols
from kit.config import LIBRARIES, ROOT
from kit.programs import source

SYMBOLS = set("""
__gcov_dump __gcov_flush __gcov_fork __gcov_reset __llvm_get_function_addr __llvm_orderfile_dump
__llvm_orderfile_write_file __llvm_profile_begin_bitmap __llvm_profile_begin_counters
__llvm_profile_begin_covinit __llvm_profile_begin_data __llvm_profile_begin_names
__llvm_profile_begin_orderfile __llvm_profile_begin_vnodes __llvm_profile_begin_vtables
__llvm_profile_begin_vtabnames __llvm_profile_check_compatibility __llvm_profile_counter_entry_size
__llvm_profile_disable_continuous_mode __llvm_profile_dump __llvm_profile_enable_continuous_mode
__llvm_profile_end_bitmap __llvm_profile_end_counters __llvm_profile_end_covinit
__llvm_profile_end_data __llvm_profile_end_names __llvm_profile_end_vnodes
__llvm_profile_end_vtables __llvm_profile_end_vtabnames __llvm_profile_filename
__llvm_profile_get_counters_size __llvm_profile_get_data_size __llvm_profile_get_dir_mode
__llvm_profile_get_filename __llvm_profile_get_magic __llvm_profile_get_name_size
__llvm_profile_get_num_bitmap_bytes __llvm_profile_get_num_counters __llvm_profile_get_num_data
__llvm_profile_get_num_padding_bytes __llvm_profile_get_num_vtable __llvm_profile_get_path_prefix
__llvm_profile_get_size_for_buffer __llvm_profile_get_size_for_buffer_internal
__llvm_profile_get_version __llvm_profile_get_vtable_section_size __llvm_profile_initialize
__llvm_profile_initialize_file __llvm_profile_instrument_memop __llvm_profile_instrument_range
__llvm_profile_instrument_target __llvm_profile_instrument_target_value
__llvm_profile_is_continuous_mode_enabled __llvm_profile_iterate_data
__llvm_profile_merge_from_buffer __llvm_profile_raw_version __llvm_profile_recursive_mkdir
__llvm_profile_register_function __llvm_profile_register_names_function
__llvm_profile_register_write_file_atexit __llvm_profile_reset_counters __llvm_profile_runtime
__llvm_profile_set_dir_mode __llvm_profile_set_dumped __llvm_profile_set_file_object
__llvm_profile_set_filename __llvm_profile_set_num_value_sites __llvm_profile_set_page_size
__llvm_profile_set_timestamp __llvm_profile_write_buffer __llvm_profile_write_buffer_internal
__llvm_profile_write_file libprofile_checkpoint libprofile_check_buffer
libprofile_is_instrumented libprofile_llvm_major
libprofile_reset_all libprofile_set_raw_version libprofile_status_text libprofile_stream
libprofile_write_all libprofile_write_buffer llvm_delete_reset_function_list llvm_gcda_emit_arcs
llvm_gcda_emit_function llvm_gcda_end_file llvm_gcda_start_file llvm_gcda_summary_info
llvm_gcov_init llvm_register_reset_function llvm_register_writeout_function llvm_reset_counters
llvm_writeout_files lprofSetMaxValsPerSite lprofProfileDumped lprofSetProfileDumped
__llvm_profile_get_padding_sizes_for_counters __llvm_write_binary_ids __llvm_write_custom_profile
writeout_fn_list reset_fn_list
""".split())
OPTIONS = {"help", "verbose", "raw_version", "live", "scope", "sparse", "trim", "keep", "atomic",
           "dump_signal", "environment"}
CMAKE_OPTIONS = {"BARE_METAL", "INSTALL", "NODE_POOL_SIZE", "SHARED", "WERROR", "ALLOW_SANITIZERS",
                 "COMMAND"}
STATUSES = """OK UNKNOWN_VERSION MIXED_VERSIONS CANNOT_CONVERT NOT_A_PROFILE TRUNCATED DAMAGED
OTHER_MODE OTHER_MODULE TEMPORAL NO_ROOM SINK_FAILED""".split()


@pytest.mark.parametrize("archive", ["libprofile.a", "libprofile_nonshared.a"])
def test_symbols(archive):
    """Anything else starts with prf_, so that it cannot clash with a program's names."""
    defined = symbols(LIBRARIES / archive, "--defined-only", "--extern-only")
    assert {name for name in defined if not name.startswith("prf_")} == SYMBOLS


@each_runtime
def test_all_symbols_link_together(clang, runtime):
    program = clang.link("main", source("main.c", SEVEN_CALLS), *COVERAGE,
                         *[f"-Wl,-u,{name}" for name in SYMBOLS], runtime=runtime)
    assert SYMBOLS <= symbols(program, "--defined-only")
    run_profiled("out/a.profraw", program)
    assert clang.read()["work"] == 7


def test_every_declared_function_is_defined():
    headers = "".join(path.read_text() for path in (ROOT / "include/libprofile").glob("*.h"))
    declared = set(re.findall(r"\b((?:__llvm|__gcov|lprof|libprofile_)\w+)\(", headers))
    assert declared - SYMBOLS == {"libprofile_sink", "libprofile_default_options"}


def test_the_shared_library_exports_no_name_of_stocks():
    exported = symbols(LIBRARIES / "libprofile.so.2", "--defined-only", "--dynamic")
    assert exported and all(name.startswith("prf_") for name in exported)


def test_options(clang):
    program = clang.link("main", source("main.c", SEVEN_CALLS), *COVERAGE)
    table = run_profiled("out/a.profraw", program, options="help=1").stderr
    assert set(re.findall(r"^  (\w+)=", table, re.MULTILINE)) == OPTIONS


def test_cmake_options():
    configure(ROOT, "build")
    cache = Path("build/CMakeCache.txt").read_text()
    assert set(re.findall(r"^LIBPROFILE_(\w+):(?:BOOL|STRING)", cache, re.M)) == CMAKE_OPTIONS


def test_status_numbers(clang):
    checks = [f'_Static_assert(LIBPROFILE_{name} == {number}, "");\n'
              for number, name in enumerate(STATUSES)]
    run(*clang.command(), "-fsyntax-only", source("main.c", "".join(checks)))
