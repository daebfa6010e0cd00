"""Release 1.0, built from its stored sources, since a shallow checkout has no history.

The tarball is `git archive 846d57a src include cmake CMakeLists.txt LICENSE`, and never changes.
"""

from kit.cache import cached
from kit.cmake import build_project, configure
from kit.commands import need, run
from kit.compilers import shared_runtime, static_runtime
from kit.config import LIBRARIES, ROOT


def released_libraries():
    """The directory of 1.0's libraries."""
    def make(place):
        run("tar", "-xf", ROOT / "test/e2e/released/libprofile-1.0.tar.xz", "-C", place)
        configure(place, place / "build", CMAKE_C_COMPILER=need("gcc"))
        build_project(place / "build")

    return cached("release 1.0", make) / "build" / "lib"


def released_runtime(kind):
    """A `runtime` to link with: "static", "shared", or "upgraded", which is linked against 1.0's
    shared library and runs on today's."""
    libraries = released_libraries()
    if kind == "static":
        return static_runtime(libraries)
    return shared_runtime(libraries, {"shared": libraries, "upgraded": LIBRARIES}[kind])
