"""What file systems and file servers do that a local disk does not."""

import fcntl
import os
import signal
import struct
import time

import pytest
from kit.commands import run_profiled, start_profiled
from kit.environments import needs, once
from kit.outputs import LIVE, LIVE_PLAIN, PLAIN, POOL, each_name, file_names, pad_counts, profiles
from kit.programs import build_main, build_tool, many_functions


@each_name
@pytest.mark.parametrize("lease", [fcntl.F_RDLCK, fcntl.F_WRLCK], ids=["read", "write"])
@once
def test_a_lease_is_waited_for(app, clang, name, lease):
    app(name, "work=1")
    (path,) = profiles()
    with path.open("rb") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored
        fcntl.fcntl(file, fcntl.F_SETLEASE, lease)
        with start_profiled(name, app.path, "work=5") as process:
            while fcntl.fcntl(file, fcntl.F_GETLEASE) == lease:
                assert process.poll() is None, "it never asked for the lease"
                time.sleep(0.01)
            time.sleep(0.05)
            file.close()
            assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
    assert (clang.read()["work"], profiles()) == (5 if name == PLAIN else 6, [path])


@each_name
@pytest.mark.parametrize("functions", [1, 300, 2100])
@needs("locks", "times")
def test_a_run_advances_the_files_time(clang, name, functions):
    body = 'write(1, "!", 1); char c; read(0, &c, 1); all_pads();'
    app = build_main(clang, body, before=many_functions(functions))
    run_profiled(name, app, input="")
    (path,) = profiles()
    with start_profiled(name, app) as process:
        assert process.stdout.read(1) == "!"
        os.utime(path, (1000, 1000))
        assert process.communicate(timeout=60)[1] == ""
    assert path.stat().st_mtime > 1000
    assert pad_counts(clang.read()) == {1 if name == PLAIN else 2}


@pytest.mark.parametrize("name", [LIVE, LIVE_PLAIN])
@needs("locks")
def test_a_live_program_that_closes_all_descriptors(app, clang, name):
    with app.paused(name, "work=1 close-all work=2 pause work=4"):
        app(name, ["other=10", f"sh={app.path} other=10"])
    profile = clang.read()
    assert (profile["work"], profile["other"], len(file_names())) == (7, 20, 1)


def is_locked(path, start, length):
    with open(path, "rb") as file:
        question = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, start, length, 0)
        answer = fcntl.fcntl(file, fcntl.F_OFD_GETLK, question)
    return struct.unpack_from("h", answer)[0] != fcntl.F_UNLCK


@pytest.mark.parametrize("name", [LIVE, LIVE_PLAIN])
@once
def test_where_locks_bar_writes_lasting_ones_lie_past_all_data(app, clang, name):
    on_smb = [build_tool("inject"), "smb", 0]
    with start_profiled(name, *on_smb, app.path, "work=1", "write", "pause", "work=2") as process:
        assert "paused\n" in iter(process.stdout.readline, "")
        (path,) = profiles()
        assert (is_locked(path, 0, 1 << 60), is_locked(path, 1 << 60, 0)) == (False, True)
        assert "disturbed" in app(name, "work=4", before=on_smb).stdout
        printed, said = process.communicate(timeout=60)
    assert ("disturbed" in printed, said, process.returncode) == (True, "", 0)
    assert (clang.read()["work"], profiles()) == (7, [path])
