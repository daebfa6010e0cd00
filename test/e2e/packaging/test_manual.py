"""The man page, as it is installed."""

import re

import pytest
from kit.cmake import native
from kit.commands import need, run
from kit.tool import libprofile


@pytest.fixture
def page():
    path = native() / "share/man/man1/libprofile.1"
    result = run(need("groff"), "-man", "-ww", "-Tascii", "-P-cbou", path)
    assert result.stderr == ""
    return result.stdout


def options(text):
    """But for the compiler's, which start with -f."""
    return set(re.findall(r"(?<![\w-])(?!-f)--?[a-zA-Z][a-z-]*", text))


def section(page, title):
    """Up to the next heading. groff indents a heading by three spaces at most."""
    return re.search(rf"^ {{0,3}}{title}\n(.*?)^ {{0,3}}\S", page, re.M | re.S)[1]


def test_it_describes_every_option_under_its_command(page):
    overview = libprofile("--help").stdout
    commands = re.match(r"usage: libprofile (\S+)", overview)[1].split("|")
    assert {"--help", "--version"} <= options(overview) <= options(page)
    for command in commands:
        assert options(libprofile(command, "--help").stdout) == options(section(page, command))
