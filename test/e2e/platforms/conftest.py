import pytest
from kit.wine import MINGW, MSVC, wine_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with wine_server(tmp_path_factory.mktemp("wine")) as use:
        yield use


@pytest.fixture
def mingw(server):
    """Builds programs that wine can run. For what does not depend on the ABI."""
    with server():
        yield MINGW


@pytest.fixture(params=[MINGW, MSVC], ids=lambda abi: abi.name)
def abi(request, mingw):
    """The same for each ABI."""
    return request.param
