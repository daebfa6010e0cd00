"""Names that are not simply a file's own: links, descriptors, and files with odd rights."""

import os
from pathlib import Path

import pytest
from kit.commands import UNPRIVILEGED, run_profiled, start_profiled
from kit.compilers import PGO
from kit.environments import needs, once
from kit.outputs import PLAIN, POOL, file_names, profiles
from kit.programs import build_main
from kit.puppet import build_puppet

pytestmark = needs("locks")
each_liveness = pytest.mark.parametrize(
    "options", ["live=0", pytest.param("live=1", marks=needs("mappings"))])
STEPS = "a=1 lib=1 write a=2 lib=2"


@pytest.fixture
def app():
    return build_puppet(PGO, library="static")


def counts(clang, *files):
    profile = clang.read(*files)
    return profile["target_a"], profile.values()["target_a"], profile["lib_work"]


@each_liveness
@pytest.mark.parametrize("make_link", [os.symlink, os.link], ids=["symbolic", "hard"])
def test_a_link_stays_and_its_file_holds_the_last_run(app, clang, make_link, options):
    if make_link is os.link:
        Path("file").touch()
    make_link("file", "link")
    for _ in range(2):
        app("link", STEPS, options=options)
    assert os.path.samefile("file", "link") and os.path.islink("link") == (make_link is os.symlink)
    assert counts(clang, "file") == (3, 3, 3)


def test_a_link_to_a_damaged_pool_is_not_renamed(clang):
    program = build_puppet()
    program(POOL, "work=1")
    (pool,) = profiles()
    Path("file").write_text("not a profile, though it has a pool's name")
    pool.unlink()
    pool.symlink_to("../file")
    assert program(POOL, "work=5", noisy=True).stderr.count("\n") == 1
    assert pool.is_symlink() and Path("file").read_text().startswith("not a profile")
    assert clang.read(*set(profiles()) - {pool})["work"] == 5


@each_liveness
@pytest.mark.parametrize("kind", ["named", "deleted", "memfd"])
@needs("proc")
def test_a_descriptors_name(app, clang, kind, options):
    descriptor = os.memfd_create("p") if kind == "memfd" else os.open("p", os.O_RDWR | os.O_CREAT)
    if kind == "deleted":
        os.unlink("p")
    with open(descriptor, "rb") as file:
        for _ in range(2):
            app(f"/dev/fd/{descriptor}", STEPS, options=options, pass_fds=[descriptor])
        Path("copy").write_bytes(file.read())
    assert counts(clang, "copy") == (3, 3, 3)
    assert set(file_names(".")) - {"p"} == {"copy", "merged.txt"}


@needs("proc")
def test_a_link_to_standard_output_gets_the_profile_after_the_text(clang):
    os.symlink("/proc/self/fd/1", "stdout")
    program = build_main(clang, 'work(); write(1, "8 bytes.", 8);')
    with open("captured", "wb") as file, start_profiled("stdout", program, stdout=file) as process:
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
    text, rest = Path("captured").read_bytes()[:8], Path("captured").read_bytes()[8:]
    Path("rest").write_bytes(rest)
    assert (os.path.islink("stdout"), text, clang.read("rest")["work"]) == (True, b"8 bytes.", 1)


def test_a_write_only_file_in_a_closed_directory(app, clang):
    Path("out").mkdir()
    Path(PLAIN).touch(0o200)
    Path("out").chmod(0o500)
    for _ in range(2):
        app(PLAIN, f"{STEPS} write fork{{ reset-all a=4 }} wait", before=UNPRIVILEGED)
    Path(PLAIN).chmod(0o600)
    assert counts(clang) == (7, 7, 3)


@each_liveness
@pytest.mark.parametrize("second", ["link/p.profraw", "out/../out/p.profraw", "symbolic"])
def test_two_paths_to_one_file_are_one_destination(app, clang, second, options):
    os.symlink("out", "link")
    os.symlink(PLAIN, "symbolic")
    app(PLAIN, f"{STEPS} name={second} a=4 write name={PLAIN} a=8 write name={second} a=16",
        options=options)
    assert counts(clang) == (31, 31, 3)


LOCKS = {
    "classic": "fcntl(fileno(file), F_SETLKW, &(struct flock){.l_type = F_WRLCK})",
    "open-file": "fcntl(fileno(file), F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK})",
    "flock": "flock(fileno(file), LOCK_EX)",
    "stdio": "(flockfile(file), 0)",
}


@pytest.mark.parametrize("lock", LOCKS)
@pytest.mark.parametrize("merge", [0, 1])
@once
def test_a_file_object_that_the_program_has_locked(clang, lock, merge):
    body = f"""FILE *file = fopen("object", "{'r+' if merge else 'a'}");
        if ({LOCKS[lock]}) return 1;
        __llvm_profile_set_file_object(file, {merge});
        work();
        if (__llvm_profile_write_file()) return 2;
        work();"""
    program = build_main(clang, body, before="#include <sys/file.h>\n")
    Path("object").touch()
    for _ in range(2):
        assert run_profiled(PLAIN, program).stderr == ""
    assert clang.read("object")["work"] == 4


def test_a_name_that_is_left_unwritten_keeps_no_empty_file(clang):
    body = """__llvm_profile_set_filename("out/a.profraw");
        __llvm_profile_write_file();
        __llvm_profile_set_filename("out/b.profraw");
        unlink("out/a.profraw");
        __llvm_profile_set_filename("out/a.profraw");
        __llvm_profile_set_filename("out/b.profraw");"""
    run_profiled(PLAIN, build_main(clang, body))
    assert file_names() == ["b.profraw"]
