"""Each environment takes away what it says, and the runtime meets the refusal and copes."""

import errno
import os

import pytest
from kit.commands import run, run_profiled, run_together
from kit.compilers import COVERAGE
from kit.environments import ENVIRONMENTS, NO_EXTRAS, needs
from kit.gcov import build_gcov, gcda_files, gcov_calls
from kit.outputs import LIVE, PLAIN, POOL, each_name, file_names, pad_counts
from kit.programs import GATE, WORK, build, build_main, many_functions
from kit.syscalls import KILLED_UNDER_TOOL, refused_calls, refusing, run_disturbed, traced_calls

REFUSING = [name for name, environment in ENVIRONMENTS.items()
            if environment.refused and "proc" not in environment.lacks]

PROBE = r"""
#include <sys/xattr.h>
#define TRY(name, failed) if (failed) printf("%s %s\n", name, strerrorname_np(errno));
int main(void) {
    int file = open("file", O_RDWR | O_CREAT, 0644);
    struct flock lock = {.l_type = F_RDLCK};
    TRY("ofd", fcntl(file, F_OFD_SETLK, &lock))
    TRY("classic", fcntl(file, F_SETLK, &lock))
    TRY("shared", mmap(0, 1, PROT_READ, MAP_SHARED, file, 0) == MAP_FAILED)
    TRY("private", mmap(0, 1, PROT_READ, MAP_PRIVATE, file, 0) == MAP_FAILED)
    void *memory = mmap(0, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TRY("anonymous", memory == MAP_FAILED)
    TRY("madvise", madvise(memory, 1, MADV_NORMAL))
    TRY("attribute", fsetxattr(file, "user.probe", "", 0, 0))
    TRY("fallocate", fallocate(file, 0, 0, 1))
    TRY("link", link("file", "second"))
    TRY("time", futimens(file, NULL))
    TRY("proc", access("/proc/self", F_OK))
}
"""
FAILURES = {
    "no-ofd-locks": "ofd EINVAL\n",
    "no-locks": "ofd ENOLCK\nclassic ENOLCK\n",
    "no-mappings": "shared ENODEV\n",
    "no-attributes": "attribute EOPNOTSUPP\n",
    "no-fallocate": "fallocate EOPNOTSUPP\n",
    "no-madvise": "madvise ENOSYS\n",
    "no-hard-links": "link EPERM\n",
    "no-utimensat": "time EPERM\n",
    "no-proc": "proc ENOENT\n",
    "no-extras": "madvise ENOSYS\nattribute EOPNOTSUPP\nfallocate EOPNOTSUPP\nlink EPERM\n"
                 "time EPERM\nproc ENOENT\n",
}


@pytest.mark.parametrize(
    "environment", [e for e in ENVIRONMENTS.values() if os.geteuid() == 0 or not e.needs_root],
    indirect=True, ids=lambda environment: environment.name,
)
def test_an_environment_lacks_exactly_its_feature(clang, environment):
    probe = build(clang, PROBE, "-O0", runtime="stock")
    assert run(probe).stdout == FAILURES.get(environment.name, "")
    if environment.file_system:
        assert run("stat", "-fc%T", ".").stdout.startswith(environment.file_system)


@pytest.mark.parametrize("environment", [NO_EXTRAS], indirect=True, ids=["no-extras"])
@needs("proc", "times")
def test_no_extras_keeps_what_a_test_needs(clang, environment):
    failed = run(build(clang, PROBE, "-O0", runtime="stock")).stdout.split()[::2]
    assert failed == ["madvise", "attribute", "fallocate", "link"]


@pytest.mark.parametrize("name", REFUSING)
def test_the_log_has_each_refusal(clang, name):
    probe = build(clang, PROBE, "-O0", runtime="stock")
    assert run(*refusing(ENVIRONMENTS[name].refused, "log"), probe).stdout == FAILURES[name]
    assert len(refused_calls("log")) == FAILURES[name].count("\n")


def test_the_log_reaches_descendants_and_keeps_the_status():
    launcher = refusing([("mkdir", errno.EROFS), ("mkdirat", errno.EROFS)], "log")
    said = run(*launcher, "sh", "-c", "mkdir a; (sleep 0.1; mkdir b) & exit 3", status=3).stderr
    assert said.count("Read-only file system") == len(refused_calls("log")) == 2
    run(*launcher, "sh", "-c", "kill -9 $$", status=KILLED_UNDER_TOOL)


def test_a_fault_that_does_not_fire_fails_its_test(app):
    beyond = len(traced_calls(PLAIN, app.path)) + 100
    with pytest.raises(AssertionError, match="did not hit"):
        run_disturbed(PLAIN, f"fail={errno.EIO}", beyond, "close", app.path)


@pytest.mark.parametrize("name", ["no-mappings", "no-attributes", "no-fallocate", "no-madvise",
                                  "no-utimensat"])
def test_a_large_pool_meets_the_refusal_and_is_exact(clang, name):
    flags = [*COVERAGE, "-Wl,--build-id"]
    app = build_main(clang, "all_pads();", *flags, before=many_functions(4100))
    launcher = refusing(ENVIRONMENTS[name].refused, "log")
    for pattern in POOL, POOL, LIVE:
        said = run_profiled(pattern, *launcher, app).stderr
        falls_back = (pattern, name) == (LIVE, "no-mappings")
        assert said.count("\n") == said.count("writing at exit instead") == falls_back
    assert refused_calls("log")
    assert (len(file_names()), pad_counts(clang.read())) == (1, {3})


@each_name
def test_64_processes_without_locks(clang, name):
    app = build_main(clang, "all_pads(); gate();", before=GATE + many_functions(500))
    said = run_together(name, [[*refusing(ENVIRONMENTS["no-locks"].refused, "log"), app]] * 64)
    assert refused_calls("log").count("fcntl") >= 63
    assert pad_counts(clang.read()) == {64}
    # All can append to a plain name.
    siblings = 0 if name == PLAIN else 63
    assert (said.count("its file system has no locks"), len(file_names())) == (siblings, siblings + 1)


def test_a_gcda_file_without_hard_links(clang):
    app = build_gcov(clang, WORK + "int main(void) { work(); }")
    for _ in range(2):
        assert run(*refusing(ENVIRONMENTS["no-hard-links"].refused, "log"), app).stderr == ""
    assert refused_calls("log")
    assert (gcda_files(), gcov_calls(clang)["work"]) == (["main.gcda"], 2)
