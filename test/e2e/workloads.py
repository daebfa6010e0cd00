"""Programs and checks that the reliability tests share."""

import re
import subprocess
from pathlib import Path

from harness import COVERAGE, PGO, source

MODES = {"coverage": COVERAGE, "pgo": PGO}
PLAIN, POOL, LIVE = "out/p.profraw", "out/p%m.profraw", "out/p%m%c.profraw"
WORK = "void work(void) {}\n"


def many_functions(count, prefix="pad"):
    """Source for pad0, pad1..., the table `pads`, and `all_pads`, which calls each once."""
    names = [f"{prefix}{number}" for number in range(count)]
    return (
        "".join(f"void {name}(void) {{}}\n" for name in names)
        + f"void (*{prefix}s[])(void) = {{{', '.join(names)}}};\n"
        + f"void all_{prefix}s(void) {{ {' '.join(f'{name}();' for name in names)} }}\n"
    )


def many_sites(count):
    """Source for `all_sites(f)`, which calls f from that many places."""
    return f"void all_sites(void (*f)(void)) {{ {'f(); ' * count}}}\n"


def pad_counts(profile, prefix="pad"):
    """The distinct counts of the functions from many_functions."""
    return {
        counters[0] for name, counters in profile.counters.items() if re.match(rf"{prefix}\d", name)
    } or {0}


def build(clang, text, *flags, name="app", **options):
    """Builds one source text, for coverage if there are no flags."""
    return clang.link(name, source(f"{name}.c", text), *(flags or COVERAGE), "-pthread", **options)


def build_main(clang, body, *flags, before="", **options):
    """The same for a program made of `work`, `before`, and the body of main."""
    text = f"{WORK}{before}\nint main(int argc, char **argv) {{ {body} }}\n"
    return build(clang, text, *flags, **options)


def file_names(directory="out"):
    return sorted(path.name for path in Path(directory).iterdir())


# A program calls this last. It says that it is ready, and waits for the end of its input.
GATE = 'static void gate(void) { char c; write(1, "!", 1); read(0, &c, 1); }\n'


def run_together(name, commands):
    """Lets programs that call `gate` all end at once. Returns what they said on stderr."""
    pipe = subprocess.PIPE
    processes = [
        subprocess.Popen(
            command, env={"LLVM_PROFILE_FILE": name}, stdin=pipe, stdout=pipe, stderr=pipe
        )
        for command in commands
    ]
    for process in processes:
        assert process.stdout.read(1) == b"!"
    for process in processes:
        process.stdin.close()
    said = b""
    for process in processes:
        with process:
            said += process.stderr.read()
        assert process.returncode == 0
    return said.decode()
