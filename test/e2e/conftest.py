import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("kit")

from kit.cache import keep_cache_in  # noqa: E402
from kit.compilers import Clang  # noqa: E402
from kit.environments import (  # noqa: E402
    DEFAULT_ENVIRONMENT, MATRIX_FOLDERS, chosen_environments, suits,
)
from kit.puppet import build_puppet  # noqa: E402
from kit.tiers import TIERS, in_tier  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--tier", choices=TIERS, help="run only this tier; see test/README.md")
    parser.addoption("--builds", type=Path, metavar="DIR",
                     help="keep built programs here, for a later run on the same sources")


@pytest.fixture(scope="session", autouse=True)
def cache_directory(request, tmp_path_factory):
    """Each xdist worker has a directory inside that of the run."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if hasattr(request.config, "workerinput") else own
    keep_cache_in((request.config.getoption("builds") or shared / "cache").absolute())


@pytest.fixture
def environment(request, tmp_path):
    chosen = getattr(request, "param", DEFAULT_ENVIRONMENT).fitted_to(request.node)
    with chosen.entered(tmp_path) as entered:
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
        chosen = chosen_environments(metafunc.definition.path.name)
        metafunc.parametrize("environment", chosen, indirect=True, ids=[e.name for e in chosen])


@pytest.hookimpl(tryfirst=True)  # before -k, so that it cannot move a case to another tier
def pytest_collection_modifyitems(config, items):
    kept = [item for item in items if item.path.parent.name not in MATRIX_FOLDERS
            or suits(item.callspec.params["environment"], item)]
    if tier := config.getoption("tier"):
        kept = in_tier(tier, kept)
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


def pytest_sessionfinish(session):
    """CI installs everything, so a skip there means a test that silently stopped running."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
