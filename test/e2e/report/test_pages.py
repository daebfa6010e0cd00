"""The pages, in a real browser."""

import re
from pathlib import Path

import pytest
from kit.compilers import MCDC
from kit.tool import libprofile, write_files
from report.browser import chromium
from report.reports import program, totals

CODE = """\
template <class T> bool both(T a, T b) {
    return a && b; // <script>document.title = "run"</script> &amp;
}
int pick(int n) {
    if (n > 5) {
        n--;
        return n;
    }
    return n < 0 ? /* é */ -n : n;
}
void lib(), deep();
int main() { lib(); return both(0, 1) + both(1L, 0L) + pick(0); }
"""
ODD_NAME = "lib/<img src=x onerror=alert(1)> \"a\" #?%20&.cc"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def summary():
    write_files({"main.cc": CODE, ODD_NAME: "void lib() {\r\n}\r\n",
                 "lib/one/two/deep.cc": "\n" * 5000 + "void deep() {}\n"})
    program("app", "main.cc", ODD_NAME, "lib/one/two/deep.cc", flags=MCDC)
    return libprofile("report", "out").stdout


def page(name):
    (found,) = Path("report/html/coverage").glob(f"{name}.*.html")
    return found


def assert_self_contained(browser):
    fetched = {sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")}
    assert len(fetched) >= 3
    assert all(url.startswith((Path("report/html").absolute().as_uri(), "data:")) for url in fetched)
    assert not browser.seen("Network.loadingFailed") + browser.seen("Runtime.exceptionThrown")


def test_the_tree_sorts_folds_and_filters(browser, summary):
    browser.open("report/html/index.html")
    assert_self_contained(browser)
    assert browser.texts(".cards small") == ["{}/{}".format(*t) for t in totals(summary).values()]
    odd = ODD_NAME.removeprefix("lib/")
    assert browser.texts("tbody th") == ["lib/", odd, "one/two/", "deep.cc", "main.cc"]
    assert browser.texts("tbody td:nth-child(3) small") == ["2/3", "2/2", "0/1", "0/1", "8/11"]
    browser.click("thead th", "Lines")
    assert browser.texts("tbody th") == ["lib/", "one/two/", "deep.cc", odd, "main.cc"]
    browser.click("thead th", "Lines")
    assert browser.texts("tbody th") == ["main.cc", "lib/", odd, "one/two/", "deep.cc"]
    browser.click("tbody button", "lib/")
    assert browser.texts("tbody th") == ["main.cc", "lib/"]
    browser.type("/two/D")
    assert browser.texts("tbody th") == ["lib/", "one/two/", "deep.cc"]
    with browser.loading():
        browser.click("tbody a", "<img")
    assert browser.value("document.title") == ODD_NAME
    assert browser.texts("#source div > code") == ["void lib() {", "}"]


def test_a_source_page(browser, summary):
    browser.open(page("main.cc"))
    assert_self_contained(browser)
    assert browser.value("document.title") == "main.cc"
    assert browser.texts("#source div > code") == [line.strip() for line in CODE.splitlines()]
    assert browser.texts("#source div > span") == list("22211000111")
    assert browser.texts("#source mark") == ["{", "-n"]
    assert browser.texts("#L2 li > *") == ["true 1", "false 1", "a", "never true", "false 1", "b"]
    assert browser.texts("#L2 .decision tr") == [
        "Test vector12", "aFTnot covered", "b-Fnot covered", "OutcomeFF"]
    browser.click("#L2 > button")
    assert browser.texts("#L2 li > *") == []
    browser.type("b")
    assert len(browser.texts("#L2 li > *")) == 6
    browser.click("#functions summary")
    assert browser.texts("#functions tbody th") == ["bool both<int>(int, int)", "pick(int)", "main"]
    stops = []
    for key in "nnnnnp":
        browser.type(key)
        stops.append(browser.value("document.querySelector(':target').id"))
    assert stops == ["L2", "L5", "L6", "L9", "L2", "L9"]


def test_an_anchor_far_down_comes_into_view(browser, summary):
    browser.open(page("deep.cc"), "#L5001")
    top = browser.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame("
                        "() => done(L5001.getBoundingClientRect().top))))")
    assert 50 < top < 780


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [part / 12.92 if part < 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear)) + 0.05


COLOURS = """[...document.querySelectorAll("body *")]
    .filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.data?.trim()))
    .map(e => {
        let back = e;
        while (getComputedStyle(back).backgroundColor == "rgba(0, 0, 0, 0)") back = back.parentElement;
        return [getComputedStyle(e).color, getComputedStyle(back).backgroundColor];
    })"""


def test_text_is_readable_in_light_and_dark_and_without_colour(browser, summary):
    for scheme in ("light", "dark"):
        for path in ("report/html/index.html", page("main.cc")):
            browser.open(path, scheme=scheme)
            for text, back in browser.value(COLOURS):
                ratio = luminance(text) / luminance(back)
                assert (ratio if scheme == "dark" else 1 / ratio) >= 4.5, (scheme, text, back)
    signs = browser.value("[L1, L2, L6].map(line => "
                          "getComputedStyle(line.children[1], '::before').content)")
    assert len(set(signs)) == 3
    assert "underline" in browser.value("getComputedStyle(L9.querySelector('mark')).textDecoration")


def test_names_stay_mangled_with_no_demangler(summary):
    assert "_Z4picki" not in page("main.cc").read_text()
    assert libprofile("report", "out", env={"PATH": "/nowhere"}).stderr == ""
    assert "_Z4picki" in page("main.cc").read_text()


def test_the_changed_lines_lead_to_their_place(browser, summary):
    patch = "--- main.cc\n+++ main.cc\n@@ -4,0 +5,2 @@\n+    if (n > 5) {\n+        n--;\n"
    libprofile("report", "--patch=-", "out", input=patch)
    browser.open("report/html/index.html")
    assert browser.texts(".cards > div")[-1] == "Changed lines50.00% 1/2"
    assert browser.texts("#change li") == ["main.cc: 6"]
    with browser.loading():
        browser.click("#change a")
    assert browser.texts("#source .changed") == ["5", "6"]
    assert browser.texts(":target > code") == ["n--;"]
