"""Windows programs of both ABIs, and a wine of our own to run them."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
from kit.cache import cached
from kit.cmake import build_project, configure
from kit.commands import need, run, run_profiled, run_together, start_profiled
from kit.compilers import COVERAGE, Clang
from kit.config import ROOT, TOOLS

STOCK = TOOLS / "stock-windows/lib/clang/22/lib/windows/clang_rt.profile-x86_64.lib"
IMPORT_LIBRARIES = Path("/usr/x86_64-w64-mingw32/lib")
LIVE_FLAGS = [*COVERAGE, "-fprofile-continuous"]
TERMINATED = 42

# There are no headers for the MSVC ABI.
PRELUDE = r"""#include <libprofile/instr_prof.h>
#include <libprofile/libprofile.h>
#ifdef __cplusplus
extern "C" {
#endif
void *GetCurrentProcess(void), *GetStdHandle(int), *LoadLibraryA(const char *);
void *GetProcAddress(void *, const char *);
void *CreateThread(void *, size_t, unsigned (*)(void *), void *, unsigned, void *);
int TerminateProcess(void *, unsigned), FreeLibrary(void *), SetCurrentDirectoryA(const char *);
int ReadFile(void *, void *, unsigned, unsigned *, void *), WaitForSingleObject(void *, int);
int WriteFile(void *, const void *, unsigned, unsigned *, void *), atexit(void (*)(void));
int CreateProcessA(char *, char *, void *, void *, int, int, void *, void *, void *, void **);
unsigned GetCurrentProcessId(void), GetLastError(void);
void SetLastError(unsigned), Sleep(unsigned);
#ifdef __cplusplus
}
#endif
#define TIMES(n) for (long i_ = 0; i_ < (n); i_++)
#define EXPORT __attribute__((dllexport))
#define UNCOUNTED __attribute__((no_profile_instrument_function)) static inline
UNCOUNTED void put(const void *data, size_t size) {
    unsigned done;
    WriteFile(GetStdHandle(-11), data, size, &done, 0);
}
UNCOUNTED void gate(void) {
    char c; unsigned done;
    put("!", 1);
    ReadFile(GetStdHandle(-10), &c, 1, &done, 0);
}
UNCOUNTED void die(void) { TerminateProcess(GetCurrentProcess(), 42); }
UNCOUNTED void spawn(char *program) {
    static unsigned start[26] = {104}; void *child[3];
    CreateProcessA(program, 0, 0, 0, 1, 0, 0, 0, start, child);
    WaitForSingleObject(child[0], -1);
}
"""

# What stock expects of Microsoft's static libraries.
STOCK_SUPPORT = """
unsigned long long __security_cookie;
void __security_check_cookie(void) {}
__asm__(".globl __chkstk\\n__chkstk: ret");
"""


@contextmanager
def wine_server(directory):
    """Meanwhile `wine` has its prefix in the directory. Nothing is left running, or on disk."""
    prefix = directory / "prefix"
    prefix.mkdir()
    settings = {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8",
                "TMPDIR": str(directory),  # for the server's socket
                "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    own = {"env": os.environ | settings, "cwd": directory, "check": True, "timeout": 300, **quiet}
    # Wine's services keep the streams of the command that starts them. If we are killed, the server
    # goes by itself in the end.
    subprocess.run([need("wineserver"), "-p1800"], **own)
    try:
        subprocess.run([need("wine"), "wineboot", "--init"], **own)
        yield lambda: patch.dict(os.environ, settings)
    finally:
        subprocess.run(["wineserver", "--kill"], **own | {"check": False})
        subprocess.run(["wineserver", "--wait"], **own)
        shutil.rmtree(prefix)


def wine(name, program="app.exe", **more):
    """Runs a program with LLVM_PROFILE_FILE=name."""
    return run_profiled(name, "wine", f"./{program}", **more)


def quietly(name, program="app.exe", **more):
    result = wine(name, program, **more)
    assert result.stderr == ""
    return result.stdout


def together(name, programs):
    return run_together(name, [["wine", f"./{program}"] for program in programs])


@contextmanager
def waiting(name, program="app.exe", status=0):
    """Meanwhile the program is at its `gate`."""
    with start_profiled(name, "wine", f"./{program}") as process:
        assert process.stdout.read(1) == "!"
        yield
        process.stdin.close()
        assert (process.stderr.read(), process.wait(60)) == ("", status)


def windows_path(path):
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


@dataclass(frozen=True)
class Abi:
    name: str
    triple: str
    toolchain: str
    compiler: str
    archive: str

    def settings(self):
        """CMake's arguments."""
        return ["--toolchain", ROOT / f"cmake/toolchains/{self.toolchain}.cmake",
                f"-DCMAKE_C_COMPILER={Clang(22).tool(self.compiler)}"]

    def prefix(self):
        def make(place):
            configure(ROOT, place / "build", *self.settings(), LIBPROFILE_WERROR="ON")
            build_project(place / "build")
            run("cmake", "--install", place / "build", "--prefix", place / "prefix")

        return cached(("windows", self), make) / "prefix"

    def library(self):
        return self.prefix() / "lib" / self.archive

    def command(self, clang=22):
        return [Clang(clang).tool("clang"), f"--target={self.triple}", "-w", f"-I{ROOT}/include"]

    def support(self, text, *flags):
        """An object that is not instrumented."""
        def make(place):
            run(*self.command(), "-c", "-xc", "-", *flags, "-o", place / "support.o", input=text)

        return cached((self, text, flags), make) / "support.o"

    def start(self, *flags):
        return self.support((ROOT / "test/windows/start.c").read_text(), *flags)

    def compile(self, name, text, *flags, clang=22):
        Path(name).write_text(PRELUDE + text)
        output = Path(name).with_suffix(".o")
        run(*self.command(clang), "-c", name, *flags, "-o", output)
        return output

    def link(self, output, *inputs, stock=False, libc=False):
        """An MSVC program has kernel32 and no more, unless it asks for `libc`."""
        shared = output.endswith(".dll")
        runtime = [need_file(STOCK), self.support(STOCK_SUPPORT)] if stock else [self.library()]
        if self is MINGW:
            extra = ["-lucrt", "-Wl,-Xlink=-nodefaultlib"] if stock else []
            run(*self.command(), "-fuse-ld=lld", *["-shared"] * shared, *inputs, *runtime, *extra,
                "-o", output)
        else:
            libraries = ["kernel32", *["ucrt"] * (stock or libc)]
            run(Clang(22).tool("lld-link"), "-nodefaultlib", "-build-id", f"-out:{output}",
                *(["-dll", self.start("-DLIBRARY")] if shared else [self.start()]),
                *inputs, *runtime, *(IMPORT_LIBRARIES / f"lib{name}.a" for name in libraries))
        return output

    def build(self, text, *flags, name="app.exe", inputs=(), **options):
        """For coverage, if there are no flags."""
        code = self.compile(f"{Path(name).stem}.c", text, *(flags or COVERAGE))
        return self.link(name, code, *inputs, **options)

    def build_main(self, body, *flags, before="", **options):
        text = f"void work(void) {{}}\n{before}\nint main(void) {{ {body} return 0; }}\n"
        return self.build(text, *flags, **options)

    def build_library(self, name, text, *flags, **options):
        """Gives what a program links with, so as to load it at start-up."""
        imports = f"{name}.lib"
        extra = [f"-Wl,--out-implib,{imports}"] if self is MINGW else []
        self.build(text, *flags, name=f"{name}.dll", inputs=extra, **options)
        return imports


def need_file(path):
    return path if path.exists() else pytest.skip(f"{path} is not installed")


MINGW = Abi("mingw", "x86_64-w64-mingw32", "windows-mingw", "clang", "libprofile.a")
MSVC = Abi("msvc", "x86_64-pc-windows-msvc", "windows-clang-cl", "clang-cl", "profile.lib")
