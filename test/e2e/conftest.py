import os

import pytest

pytest.register_assert_rewrite("harness")

from harness import Clang  # noqa: E402


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clang():
    """The compiler for tests that do not depend on its version."""
    return Clang(22)


def pytest_sessionfinish(session):
    """CI installs everything, so a skip there means a test that silently stopped running."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
