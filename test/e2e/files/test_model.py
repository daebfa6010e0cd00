"""Random sequences of calls, in several modules and processes, against an exact model.

LIBPROFILE_SEEDS=100-2000 runs other seeds. A failure is cut down to the steps that matter.
"""

import os
import random
import shutil
from collections import Counter
from itertools import product
from pathlib import Path

import pytest
from kit.compilers import COVERAGE, PGO, RELOCATION
from kit.environments import needs
from kit.model import Model, place_of
from kit.outputs import profiles
from kit.troupe import LINKED, MAX_PROCESSES, PLUGINS, TARGETS, build_troupe, performing

pytestmark = needs("locks")

NAMES = ["plain/p.profraw", "other/p.profraw", "each/%p.profraw", "pool/%m.profraw",
         "spread/%4m.profraw", "plain-link/p.profraw", "pool-link/%m.profraw"]
BUILDS = [(PGO, "static"), (PGO, "shared"), (COVERAGE + RELOCATION, "static")]
WEIGHTS = {"count": 10, "write": 7, "dump": 1, "reset": 2, "rename": 5, "remove": 2, "fork": 2,
           "plugin": 3, "exit": 1, "_exit": 0.3}
STEPS = 50
SEEDS = range(*map(int, os.environ.get("LIBPROFILE_SEEDS", "0-4").split("-")))


def draw(seed):
    """Two runs, each a name to start with and steps. Few names make steps bear on each other."""
    chance = random.Random(seed)
    names = chance.sample(NAMES, chance.randint(1, 4))
    modules = [*LINKED, *PLUGINS, *[chance.choice(LINKED + PLUGINS)] * 6]
    weights = dict(WEIGHTS)
    # A child cannot tell that a second path led to its parent's file, once that is removed.
    if len({place_of(name) for name in names}) < len(names):
        del weights[chance.choice(["fork", "remove"])]
    return [(chance.choice(names),
             [(kind, chance.randrange(60), chance.choice(modules), chance.choice(names),
               chance.randint(1, 999))
              for kind in chance.choices(list(weights), weights.values(), k=STEPS)])
            for _ in range(2)]


class Trial:
    def __init__(self, clang, build, live):
        self.clang, self.live, self.has_values = clang, live, build[0] == PGO
        self.modules, self.model, self.story = build_troupe(*build), Model(NAMES), []
        for place in self.model.places:
            shutil.rmtree(place, ignore_errors=True)
            Path(place).mkdir()
            Path(f"{place}-link").unlink(missing_ok=True)
            Path(f"{place}-link").symlink_to(place)

    def check(self, place):
        files = [path for path in profiles(place) if path.stat().st_size]
        found = Counter()
        if files:
            profile = self.clang.read(*files, arguments=["--sparse"])
            for module, target in product(LINKED + PLUGINS, TARGETS):
                function = f"target_{target}{module}"
                found["calls", module, target] = profile.counters.get(function, [0])[0]
                found["values", module, target] = profile.values().get(function, 0)
        expected = {event: times for event, times in self.model.expected(place).items()
                    if self.has_values or event[0] == "calls"}
        assert +found == Counter(expected), f"{place} has {dict(+found)}, not {expected}"

    def remove(self, place):
        self.check(place)
        self.story.append(f"remove {place}")
        for path in profiles(place):
            path.unlink()
        self.model.places[place].clear()

    def step(self, troupe, kind, whose, module, name, number):
        model = self.model
        process = list(model.processes)[whose % len(model.processes)]
        loaded = model.processes[process]

        def order(*words):
            self.story.append(" ".join(map(str, [f"process {process[1]}:", *words])))
            troupe.order(process[1], *words)

        if kind == "plugin":
            module = PLUGINS[number % 2]
            kind, name = "dlclose" if module in loaded else "dlopen", model.outside_name
        elif module not in loaded:
            module = LINKED[module % 2]
        if kind == "count":
            order(TARGETS[number % 2], module, number)
            model.count(process, module, TARGETS[number % 2], number)
        elif kind == "rename":
            order(kind, module, name)
            model.rename(process, module, name)
        elif kind == "remove":
            self.remove(place_of(name))
        elif kind == "fork":
            if len(troupe.handles) < MAX_PROCESSES:
                model.fork(process, (process[0], len(troupe.handles)))
                order(kind)
        elif kind.endswith("exit"):
            if len(model.processes) > 1 or not number:
                order(kind)
                model.exit(process, saves=kind == "exit")
        else:
            order(kind, module)
            getattr(model, kind)(process, module)

    def failure(self, runs):
        """The steps and what went wrong, or None."""
        try:
            for run, (name, steps) in enumerate(runs):
                self.story.append(f"start {name}")
                with performing(self.modules, name, f"live={int(self.live)}") as troupe:
                    self.model.start((run, 0), LINKED, name, self.live)
                    for step in steps:
                        self.step(troupe, *step)
                    while self.model.processes:
                        self.step(troupe, "exit", len(steps), 0, name, 0)
                for place in self.model.places:
                    self.check(place)
        except AssertionError as error:
            return "\n".join([*self.story, str(error)])
        return None


def shrink(runs, failure_of):
    failure = failure_of(runs)
    for size in (STEPS, 10, 3, 1, 1) * bool(failure):
        for _, steps in runs:
            for at in reversed(range(0, len(steps), size)):
                before = steps[:]
                del steps[at : at + size]
                if smaller := failure_of(runs):
                    failure = smaller
                else:
                    steps[:] = before
    return failure


@pytest.mark.parametrize("live", [False, pytest.param(True, marks=needs("mappings"))],
                         ids=["ordinary", "live"])
@pytest.mark.parametrize("seed", SEEDS)
def test_any_sequence_gives_what_the_model_says(clang, seed, live):
    build = BUILDS[seed % len(BUILDS)]
    failure = shrink(draw(seed), lambda runs: Trial(clang, build, live).failure(runs))
    assert not failure, failure


@pytest.mark.parametrize("live", [pytest.param(True, marks=needs("mappings")), False],
                         ids=["live", "ordinary"])
@pytest.mark.parametrize("seed", SEEDS)
def test_counters_for_each_thread_give_the_same(clang, seed, live):
    build = ([PGO, COVERAGE][seed % 2], "static", True)
    failure = shrink(draw(seed), lambda runs: Trial(clang, build, live).failure(runs))
    assert not failure, failure
