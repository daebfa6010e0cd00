import os

import pytest

pytest.register_assert_rewrite("kit")

from kit.cache import keep_cache_in  # noqa: E402
from kit.compilers import Clang  # noqa: E402
from kit.puppet import build_puppet  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def cache_directory(request, tmp_path_factory):
    """Each xdist worker has a directory inside that of the run."""
    own = tmp_path_factory.getbasetemp()
    keep_cache_in((own.parent if hasattr(request.config, "workerinput") else own) / "cache")


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clang():
    """The compiler for tests that do not depend on its version."""
    return Clang(22)


@pytest.fixture
def app():
    """The puppet, built for coverage."""
    return build_puppet()


def pytest_sessionfinish(session):
    """CI installs everything, so a skip there means a test that silently stopped running."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
