import os

import pytest

pytest.register_assert_rewrite("kit")

from kit.cache import keep_cache_in  # noqa: E402
from kit.compilers import Clang  # noqa: E402
from kit.environments import (  # noqa: E402
    DEFAULT_ENVIRONMENT, MATRIX_FOLDERS, chosen_environments, suits,
)
from kit.puppet import build_puppet  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def cache_directory(request, tmp_path_factory):
    """Each xdist worker has a directory inside that of the run."""
    own = tmp_path_factory.getbasetemp()
    keep_cache_in((own.parent if hasattr(request.config, "workerinput") else own) / "cache")


@pytest.fixture
def environment(request, tmp_path):
    with getattr(request, "param", DEFAULT_ENVIRONMENT).entered(tmp_path) as entered:
        yield entered


@pytest.fixture(autouse=True)
def own_directory(environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clang():
    """The compiler for tests that do not depend on its version."""
    return Clang(22)


@pytest.fixture
def app():
    """The puppet, built for coverage."""
    return build_puppet()


def pytest_generate_tests(metafunc):
    if metafunc.definition.path.parent.name in MATRIX_FOLDERS:
        chosen = chosen_environments()
        metafunc.parametrize("environment", chosen, indirect=True, ids=[e.name for e in chosen])


def pytest_collection_modifyitems(config, items):
    kept, left_out = [], []
    for item in items:
        in_matrix = item.path.parent.name in MATRIX_FOLDERS
        wanted = not in_matrix or suits(item.callspec.params["environment"], item)
        (kept if wanted else left_out).append(item)
    items[:] = kept
    config.hook.pytest_deselected(items=left_out)


def pytest_sessionfinish(session):
    """CI installs everything, so a skip there means a test that silently stopped running."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
