"""Builds the benchmark's programs: the same objects, linked with each runtime."""

import os
import subprocess
from functools import cache
from hashlib import md5
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("LIBPROFILE_BUILD", ROOT / "build")).resolve()
WORK = BUILD / "bench"
DUKTAPE = Path("/usr/share/duktape")
GTEST, GMOCK = (Path("/usr/src/googletest") / part for part in ("googletest", "googlemock"))
INCLUDES = [ROOT / "include", DUKTAPE, GTEST, GTEST / "include", GMOCK, GMOCK / "include"]
CLANG = ["clang-22", "-w", "-D_GNU_SOURCE", *(f"-I{directory}" for directory in INCLUDES)]
FLAGS: dict[str, list[str]] = {
    "none": [],
    "coverage": ["-fprofile-instr-generate"],
    "mapped": ["-fprofile-instr-generate", "-fcoverage-mapping", "-fprofile-update=atomic"],
    "relocation": ["-fprofile-instr-generate", "-mllvm", "-runtime-counter-relocation"],
    "pgo": ["-fprofile-generate"],
    "gcov": ["--coverage"],
}
GOOGLETEST_SOURCES = [
    GTEST / "src/gtest-all.cc", GMOCK / "src/gmock-all.cc", GMOCK / "src/gmock_main.cc",
    *(GMOCK / f"test/gmock-{part}_test.cc"
      for part in ("actions", "matchers-containers", "matchers-comparisons")),
]
# Larger modules link this object several times, which saves many minutes of compiling.
FUNCTIONS_PER_OBJECT = 10_000
LIBRARIES = 1000


def compile_once(source: Path, mode: str, *options: str) -> Path:
    output = WORK / f"{source.stem}-{mode}.o"
    if not output.exists() or output.stat().st_mtime < max(
        path.stat().st_mtime for path in (source, *(HERE.glob("*.h") if source.parent == HERE else ()))
    ):
        command = [*CLANG, "-O2", *options, *FLAGS[mode], "-c", str(source), "-o", str(output)]
        subprocess.run(command, check=True)
    return output


def generated(name: str, text: str) -> Path:
    path = WORK / name
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return path


def module_object(functions: int, mode: str) -> Path:
    """Functions of eight counters each, and under PGO one indirect call."""
    branches = "".join(f"if (flags & {1 << bit}) sink++; " for bit in range(7))
    body = branches + ("callback();" if mode == "pgo" else "")
    names = [f"function_{number}" for number in range(functions)]
    lines = ["static volatile int sink;"]
    lines += [f"static void {n}(int flags, void (*callback)(void)) {{ {body} }}" for n in names]
    lines += [
        '__attribute__((used, section("functions")))',
        f"static void (*const table[])(int, void (*)(void)) = {{{','.join(names)}}};",
        "static void target(void) {}",
        "__attribute__((weak)) void (*const module_callback)(void) = target;",
    ]
    return compile_once(generated(f"module{functions}-{mode}.c", "\n".join(lines)), mode, "-O0")


def inputs_of(program: str, mode: str, functions: int, distinct: bool) -> list[Path | str]:
    if program == "duktape":
        sources = [DUKTAPE / "duktape.c", ROOT / "test" / "demo" / "interpreter.c"]
        return [*(compile_once(source, mode) for source in sources), "-lm"]
    if program == "googletest":
        objects = [compile_once(source, mode, "-O0") for source in GOOGLETEST_SOURCES]
        return [*objects, "-lstdc++", "-lm"]
    if program in ("loops", "loader"):
        return [compile_once(HERE / f"{program}.c", mode)]
    size = functions if distinct else min(functions, FUNCTIONS_PER_OBJECT)
    modules = [module_object(size, mode)] * (functions // size)
    return [compile_once(HERE / f"{program}.c", "none"), *modules]


def settle(*paths: Path) -> None:
    """The page cache has a new file in whatever pieces its writer happened to leave, and those can
    change a ratio by a third. Read from the disk, all files are alike."""
    os.sync()
    for path in paths:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def link_with(runtime: str, mode: str, output: Path, *inputs: Path | str) -> Path:
    libraries: dict[str, list[Path | str]] = {
        "stock": [],
        "ours": ["-noprofilelib", "-u__llvm_profile_runtime", BUILD / "lib" / "libprofile.a"],
        "shared": ["-noprofilelib", f"-L{BUILD}/lib", "-lprofile", f"-Wl,-rpath,{BUILD}/lib"],
        "empty": ["-noprofilelib", compile_once(HERE / "empty_runtime.c", "none", "-fPIC")],
    }
    if mode == "gcov" and runtime == "ours":
        libraries["ours"].remove("-u__llvm_profile_runtime")
    command = [*CLANG, FLAGS[mode][0], "-fuse-ld=lld", *inputs, *libraries[runtime], "-o", output]
    subprocess.run(command, check=True)
    return output


@cache
def link(program: str, mode: str, functions: int, runtime: str, build_id: bool = True,
         distinct: bool = False, hint: bool = False) -> Path:
    """What llvm-profdata and trimming take follows the names, which repeat unless `distinct`."""
    # Names of one length, as even the size of the arguments shifts timings.
    output = WORK / f"{program}-{mode}-{functions}-{build_id:d}{distinct:d}{hint:d}-{runtime[:4]}"
    inputs = inputs_of(program, mode, functions, distinct)
    if hint:
        inputs.append(compile_once(generated("hint.c", "#include <libprofile/hint.h>"), "none"))
    settle(link_with(runtime, mode, output, *inputs,
                     "-Wl,--build-id" if build_id else "-Wl,--build-id=none"))
    return output


@cache
def libraries(mode: str, runtime: str) -> Path:
    """A directory of copies of one library, in each of which the function has another name."""
    def marks(number: int) -> tuple[bytes, bytes]:
        name = f"module{number:04}".encode()
        return name, md5(name).digest()[:8]

    directory = WORK / f"libraries-{mode}-{runtime[:4]}"
    directory.mkdir(exist_ok=True)
    text = '__attribute__((visibility("hidden"))) void module0000(void) {}\nvoid run(void) { module0000(); }'
    part = compile_once(generated("library.c", text), mode, "-fPIC", "-mllvm",
                        "-enable-name-compression=false")
    first = link_with(runtime, mode, directory / "0.so", part, "-shared", "-s").read_bytes()
    for number in range(1, LIBRARIES):
        contents = first
        for old, new in zip(marks(0), marks(number)):
            contents = contents.replace(old, new)
        (directory / f"{number}.so").write_bytes(contents)
    settle(*directory.iterdir())
    return directory


@cache
def stopwatch() -> Path:
    output = WORK / "stopwatch"
    subprocess.run([*CLANG, "-O2", str(HERE / "stopwatch.c"), "-o", str(output)], check=True)
    return output
