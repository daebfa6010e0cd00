"""Running programs."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

KILLED = -signal.SIGKILL

# Root ignores permissions. In a user namespace with no mapping it is an ordinary owner.
UNPRIVILEGED = ["unshare", "-U"] if os.geteuid() == 0 else []

_launcher, _expected_warning = [], ""


@contextmanager
def launching(launcher, expected_warning=""):
    """Meanwhile, profiled programs and those named ./NAME start through the launcher."""
    global _launcher, _expected_warning
    _launcher, _expected_warning = launcher, expected_warning
    try:
        yield
    finally:
        _launcher, _expected_warning = [], ""


def unexpected(said):
    """What a program said, without the warning that the environment calls for."""
    if not _expected_warning or isinstance(said, bytes):
        return said
    return "".join(line for line in said.splitlines(True) if _expected_warning not in line)


def in_namespaces(*flags):
    """The start of a command that runs as root in namespaces of its own."""
    return ["unshare", *([] if os.geteuid() == 0 else ["-Ur"]), *flags]


def without_proc():
    """The start of a command that sees an empty /proc."""
    return [*in_namespaces("-m"), "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"]


def need(program):
    """The path of a program. Its absence is a skip, which CI counts as a failure."""
    return shutil.which(str(program)) or pytest.skip(f"{program} is not installed")


def _variables(env):
    ours = ("LLVM_PROFILE_", "LLVM_VP_", "LIBPROFILE_OPTIONS", "GCOV_")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
    return inherited | {k: str(v) for k, v in (env or {}).items()}


def _settings(name, options, env):
    chosen = {"LIBPROFILE_OPTIONS": options} if options else {}
    return {"LLVM_PROFILE_FILE": name, **chosen, **(env or {})}


def _words(command, env):
    under_test = "LLVM_PROFILE_FILE" in (env or {}) or str(command[0]).startswith("./")
    return [str(word) for word in (*(_launcher if under_test else []), *command)]


def run(*command, env=None, status=0, timeout=120, **more):
    """Runs a command with no profile settings but `env`. A `status` of None accepts any."""
    more.setdefault("text", True)
    result = subprocess.run(_words(command, env), env=_variables(env), capture_output=True,
                            timeout=timeout, check=False, **more)
    assert status is None or result.returncode == status, f"{result.args}\n{result.stderr}"
    result.stderr = unexpected(result.stderr)
    return result


def run_profiled(name, *command, options=None, env=None, **more):
    """Runs a program with LLVM_PROFILE_FILE=name and LIBPROFILE_OPTIONS=options."""
    return run(*command, env=_settings(name, options, env), **more)


def start_profiled(name, *command, options=None, env=None, **more):
    """The same without waiting. Gives a Popen whose streams are pipes, unless `more` names them."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = _settings(name, options, env)
    return subprocess.Popen(_words(command, env), env=_variables(env),
                            **{"text": True, **pipes, **more})


def run_together(name, commands, options=None):
    """Lets programs that call `gate` all go on at once. Returns what they said on stderr."""
    with ExitStack() as stack:
        processes = [stack.enter_context(start_profiled(name, *command, options=options))
                     for command in commands]
        try:
            assert [process.stdout.read(1) for process in processes] == ["!"] * len(processes)
        finally:
            for process in processes:
                process.stdin.close()
        said = "".join(process.stderr.read() for process in processes)
    assert {process.returncode for process in processes} == {0}, said
    return unexpected(said)
