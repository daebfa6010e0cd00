"""The quick tier is one case of each test function that is not marked `slow`."""

TIERS = ("quick", "rest")


def _has_usual_compiler(item):
    return not hasattr(item, "callspec") or item.callspec.params.get("version", 22) == 22


def in_tier(tier, items):
    """The items of a tier, in their order. Each item is in exactly one tier."""
    cases = {}
    for item in items:
        if not item.get_closest_marker("slow"):
            cases.setdefault((item.path, item.originalname), []).append(item)
    # Clang 22 shares its cached builds with most other tests.
    quick = {next(filter(_has_usual_compiler, each), each[0]) for each in cases.values()}
    return [item for item in items if (item in quick) == (tier == "quick")]
