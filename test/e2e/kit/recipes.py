"""Recipes, run exactly as the docs give them."""

import os
import re
import sys
from pathlib import Path

from kit.commands import run
from kit.compilers import Clang
from kit.config import ROOT


def recipe_files(page, title):
    """{name: contents} for the files that a section of a page shows."""
    text = (ROOT / "docs" / page).read_text().split(f"\n## {title}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", text, re.M | re.S))


def follow_recipe(page, title, prefix):
    """Saves a section's files, runs its script, and gives the output."""
    tools = Path("bin").absolute()
    if not tools.exists():
        tools.mkdir()
        for tool in ("clang", "llvm-profdata", "llvm-cov"):
            (tools / tool).symlink_to(Clang(22).tool(tool))
        (tools / "python3").symlink_to(sys.executable)
    files = recipe_files(page, title)
    for name, contents in files.items():
        Path(name).write_text(contents)
    (script,) = (name for name in files if name.endswith(".sh"))
    settings = {"LIBPROFILE": Path(prefix).absolute(), "PATH": f"{tools}:{os.environ['PATH']}"}
    result = run("sh", "-e", script, env=settings)
    assert "LLVM Profile" not in result.stderr
    return result.stdout
