"""Where things are, and how much to test."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("LIBPROFILE_BUILD", ROOT / "build")).resolve()
TOOLS = Path(os.environ.get("LIBPROFILE_TOOLS", Path.home() / ".cache" / "libprofile"))
FULL = os.environ.get("LIBPROFILE_MATRIX") == "full"

LIBRARIES = BUILD / "lib"
ARCHIVE = LIBRARIES / "libprofile.a"
