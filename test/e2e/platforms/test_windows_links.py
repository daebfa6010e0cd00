"""Building for Windows, and what the library asks of a link."""

import re
from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS, build_project, configure, pkg_config, project
from kit.commands import run
from kit.compilers import COVERAGE, PGO, Clang, symbols
from kit.config import FULL, ROOT
from kit.outputs import PLAIN
from kit.ports import CALLS
from kit.wine import IMPORT_LIBRARIES, MINGW, MSVC, quietly

pytestmark = pytest.mark.slow

each_abi = pytest.mark.parametrize("target", [MINGW, MSVC], ids=lambda abi: abi.name)
FOR_TWO_CALLS = {"_fileno", "_get_osfhandle", "fflush", "fgetpos", "fwrite", "malloc"}

if FULL:

    @each_abi
    def test_the_archive_needs_kernel32_and_atexit(target):
        archive = target.library()
        needed = symbols(archive, "-u") - symbols(archive, "-g", "--defined-only")
        optional = {"__llvm_profile_bitmap_bias", "__llvm_profile_counter_bias",
                    "libprofile_default_options"}
        kernel32 = symbols(IMPORT_LIBRARIES / "libkernel32.a", "--defined-only")
        assert needed - kernel32 - optional == {"__ImageBase", "atexit", *FOR_TWO_CALLS}
        assert b"/DEFAULTLIB" not in archive.read_bytes().upper()

    def test_the_port_passes_clang_tidy(clang):
        for file in [*ROOT.glob("src/os/windows/*.c"), *ROOT.glob("src/api/object/coff_*.c")]:
            result = run(clang.tool("clang-tidy"), "--quiet", file, "--", "-std=c11", "-Isrc",
                         "-Iinclude", f"--target={MINGW.triple}", cwd=ROOT, status=None)
            assert result.returncode == 0, result.stdout

    @each_abi
    @pytest.mark.parametrize("language", ["c", "c++"])
    def test_the_headers_compile(clang, target, language):
        headers = sorted((ROOT / "include/libprofile").iterdir())
        text = "".join(f"#include <libprofile/{header.name}>\n" for header in headers)
        stdio = "#include <stdio.h>\n" * (target is MINGW)
        for code in (stdio + text, text + stdio):
            run(clang.tool("clang"), f"--target={target.triple}", f"-I{ROOT}/include", "-Wall",
                "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", f"-x{language}", "-",
                input=code)

    def test_the_hint_can_be_in_every_object(abi, clang):
        hint = ["-include", "libprofile/hint.h"]
        other = abi.compile("other.cpp", "", *COVERAGE, *hint)
        abi.build(SEVEN_CALLS, *COVERAGE, *hint, inputs=[other])
        quietly(PLAIN)
        assert clang.read()["work"] == 7

    def test_a_compiler_that_cannot_hide_the_runtime_from_exports_is_refused():
        said = run("cmake", "-S", ROOT, "-B", "build", *MINGW.settings(),
                   f"-DCMAKE_C_COMPILER={Clang(14).tool('clang')}",
                   "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY", status=1).stderr
        assert "build libprofile with clang 16 or newer" in said

    def test_a_cmake_project_uses_the_installed_package(abi, clang):
        own = "" if abi is MINGW else (
            f"set(CMAKE_C_STANDARD_LIBRARIES {IMPORT_LIBRARIES}/libkernel32.a)\n"
            f"link_libraries({abi.start()})\n"
            'set(CMAKE_MSVC_RUNTIME_LIBRARY "")\n'
            "add_compile_options(-GS- -Zl)\nadd_link_options(-manifest:no)\n")
        project(f"""{own}find_package(libprofile REQUIRED)
            add_executable(app main.c)
            libprofile_instrument(app COVERAGE)""")
        configure(".", "build", *abi.settings(), CMAKE_PREFIX_PATH=abi.prefix())
        build_project("build")
        quietly(PLAIN, "build/app.exe")
        assert clang.read()["work"] == 7

    @pytest.mark.parametrize("flags", [
        [*PGO, "-fuse-ld=lld", "-O2", "-flto=thin", "-Wl,--gc-sections"],
        [*PGO, "-fuse-ld=bfd"],
        ["-fprofile-instr-generate", "-mllvm", "-enable-value-profiling", "-fuse-ld=bfd"],
    ], ids=["lld with lto", "gnu ld", "gnu ld with no version symbol"])
    def test_the_driver_links_with_pkg_config(mingw, clang, flags):
        Path("app.c").write_text(CALLS + "int main(void) { work(); }")
        run(*mingw.command(), *flags, "app.c", *pkg_config(mingw.prefix()), "-o", "app.exe")
        quietly(PLAIN)
        assert clang.read().values() == {"often": 7, "seldom": 3}

    def test_an_instrumented_archive_after_the_runtime(abi, clang):
        """Its version symbol and its file name come late, and still win."""
        flags = [*PGO, "-Xclang", "-fprofile-instrument-path=out/named.profraw"]
        run(clang.tool("llvm-ar"), "rc", "work.lib", abi.compile("work.c", CALLS, *flags))
        start = ("-Wl,-u," if abi is MINGW else "-include:") + "__llvm_profile_runtime"
        abi.build("void work(void); int main(void) { work(); return 0; }", "-O1",
                  inputs=[start, abi.library(), "work.lib"])
        quietly("")
        assert clang.read("out/named.profraw").values() == {"often": 7, "seldom": 3}

    @pytest.mark.parametrize("flags", [PGO, ["--coverage"]], ids=["pgo", "gcov"])
    def test_a_library_that_exports_everything_exports_nothing_of_ours(clang, flags):
        MINGW.build("void plug(void) { __llvm_profile_get_filename(); }", *flags, name="plugin.dll")
        listing = run(clang.tool("llvm-readobj"), "--coff-exports", "plugin.dll").stdout
        assert re.findall(r"Name: (\S+)", listing) == ["plug"]
