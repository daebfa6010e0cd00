"""Every relative link in README.md and docs/ leads to a file, and to a heading if it names one."""

import re

from kit.config import ROOT


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them: lower case, no punctuation, and a number after a repeated one."""
    found = set()
    for title in re.findall(r"^#+ (.+)", prose(page), re.M):
        anchor = first = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found.add(anchor)
    return found


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_and_anchors():
    links = [(page, link) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
             for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if not re.match(r"\w+:", link)]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not leads_somewhere(page, link)] == []
