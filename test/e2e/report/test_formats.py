"""Cobertura, JSON and Markdown, as other programs read them."""

import html
import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from kit.commands import need, run
from kit.compilers import MCDC
from kit.config import TOOLS
from kit.tool import libprofile, write_files
from report.reports import as_json, changed_lines, git, lcov, lines_of, program, totals

CODE = """\
bool both(bool a, bool b) {
    return a && b;
}
int never(int n) {
    return n;
}
int main() { return both(0, 0) + both(1, 1) - 1; }
"""


@pytest.fixture
def summary():
    git("init", "--initial-branch=main")
    write_files({"src/a.cc": CODE.replace("return", "return +"), "src/m/m.cc": "void m() {}\n",
                 "src/z.cc": "void z() {}\n"})
    git("add", ".")
    git("commit", "--message=Start")
    write_files({"src/a.cc": CODE})
    program("app", "src/a.cc", "src/m/m.cc", "src/z.cc", flags=MCDC)
    return libprofile("report", "--since=main", "out").stdout


def test_cobertura_has_the_counts_of_the_lcov_file(summary):
    top = ElementTree.parse("report/coverage.xml").getroot()
    assert top.findtext("sources/source") == os.getcwd()
    assert [(package.get("name"), len(package[0])) for package in top.iter("package")] == [
        ("src", 2), ("src/m", 1)]
    assert lines_of(lcov()) == {
        file.get("filename"): {int(line.get("number")): int(line.get("hits"))
                               for line in file.find("lines")} for file in top.iter("class")}
    for measure in "lines", "branches":
        assert totals(summary)[measure.title()] == (int(top.get(f"{measure}-covered")),
                                                    int(top.get(f"{measure}-valid")))
    assert (top.get("line-rate"), top.get("branch-rate")) == ("0.444444", "0.750000")
    assert top.find(".//line[@branch='true']").get("condition-coverage") == "75% (3/4)"
    assert top.find(".//method").get("name") == "both(bool, bool)"


def test_json(summary):
    report = as_json()
    file = report["files"][0]
    assert (report["version"], report["root"], file["name"]) == (1, os.getcwd(), "src/a.cc")
    assert [(total["covered"], total["total"]) for total in report["totals"].values()] == list(
        totals(summary).values())
    assert file["lines"][:2] == [{"line": 1, "count": 2}, {"line": 2, "count": 2, "changed": True}]
    assert file["functions"][0] == {"line": 1, "column": 27, "name": "both(bool, bool)",
                                    "symbol": "_Z4bothbb", "count": 2}
    assert file["branches"][1] == {"line": 2, "column": 17, "true": 1, "false": 0}
    assert file["decisions"] == [{"line": 2, "column": 12, "conditions": [True, False]}]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["coverage.xml", "coverage.lcov"])
def test_diff_cover_finds_the_same_changed_lines(summary, name):
    run(need(TOOLS / "diff-cover/bin/diff-cover"), f"report/{name}", "--compare-branch=main",
        "--json-report=theirs.json")
    theirs = json.loads(Path("theirs.json").read_text())["src_stats"]["src/a.cc"]
    assert (theirs["covered_lines"], theirs["violation_lines"]) == ([2, 7], [5])
    assert changed_lines() == {"src/a.cc": {2: 2, 5: 0, 7: 1}}


def rendered():
    return run(need("cmark-gfm"), "--unsafe", "-e", "table", "-e", "autolink", "-e",
               "strikethrough", "report/summary.md").stdout


def test_a_name_stays_text():
    marked_up = "<b>&amp; |`a`*b*_c_ ~~d~~ [e](f) www.g.org @h #1 \\\"é\".c"
    names = [marked_up, "line\nbreak\1.c", os.fsdecode(b"\xff\xed\xa0\x80.c")]
    write_files({name: f"void f{i}(void) {{}}\n" for i, name in enumerate(names)})
    write_files({"m.c": "int main(void) {}\n"})
    program("app", "m.c", *names)
    libprofile("report", "out", errors="replace")
    broken = "\ufffd" * 4 + ".c"
    assert [file["name"] for file in as_json()["files"]] == [*names[:2], "m.c", broken]
    run(need("xmllint"), "--noout", "report/coverage.xml")
    assert [file.get("filename") for file in ElementTree.parse("report/coverage.xml").iter("class")
            ] == [marked_up, "line\nbreak\ufffd.c", "m.c", broken]
    cells = re.findall(r"<td><code>([^<]*)</code></td>", rendered())
    assert [html.unescape(cell) for cell in cells] == [
        marked_up, "line\ufffdbreak\ufffd.c", broken, "m.c"]


def test_the_markdown_of_a_large_change_fits_in_a_comment():
    count = 400
    headers = {f"{'long' * 50}/{i}.h": f"void f{i}(void) {{}}\n" for i in range(count)}
    write_files({**headers, "m.c": "".join(f'#include "{name}"\n' for name in headers)
                 + "int main(void) {}\n"})
    program("app", "m.c")
    git("init")
    git("commit", "--allow-empty", "--message=Start")
    libprofile("report", "--since=HEAD", "out")
    assert Path("report/summary.md").stat().st_size < 65536
    page = rendered()
    changes, files = map(int, re.findall(r"And (\d+) more files", page))
    assert page.count("<li><code>") + changes == count
    assert page.count("<td><code>") + files == count + 1 and page.endswith("</details>\n")
