"""What each destination should hold, worked out with none of the runtime's code.

- A destination gets everything since the module's last reset, each event once.
- The files of one %p or %Nm name are one destination, and so are two paths to one file.
- A forked child starts with its parent's unsaved counts. In live mode it starts with none, as the
  functions here have one counter each.
- After a removal, a process gives again what it had itself saved there since its last reset.
- The name that a run starts with is emptied, if it is a plain one. Nothing else ever is.
- A live module's counters are in the file as they happen. Its values wait for a save.

An event is ("calls" or "values", module, target).
"""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field


@dataclass
class Place:
    """A destination. Its generation changes when its files go."""

    plain: bool
    generation: int = 0
    events: Counter = field(default_factory=Counter)

    def clear(self):
        self.generation += 1
        self.events = Counter()


@dataclass
class Account:
    """What a module has given to one place, and how much of that from this process."""

    given: Counter = field(default_factory=Counter)
    own: Counter = field(default_factory=Counter)
    generation: int = 0


@dataclass
class Module:
    name: str = ""
    events: Counter = field(default_factory=Counter)
    accounts: dict = field(default_factory=dict)
    dumped: bool = False
    slot: int = -1  # the generation of the file that its live counters are in


def place_of(name):
    """A destination is a directory. "NAME-link" leads to "NAME"."""
    return name.split("/")[0].removesuffix("-link")


class Model:
    def __init__(self, names):
        self.places = {place_of(name): Place("%" not in name) for name in names}
        self.processes = {}
        self.outside_name, self.live = "", False

    def start(self, process, modules, name, live):
        self.outside_name, self.live = name, live
        self.processes[process] = {}
        if self.places[place_of(name)].plain:
            self.places[place_of(name)].clear()
        for module in modules:
            self.dlopen(process, module)

    def rename(self, process, number, name):
        module, place = self.processes[process][number], self.places[place_of(name)]
        if name != module.name:
            module.name, module.slot = name, place.generation

    def dlopen(self, process, number):
        self.processes[process][number] = Module()
        self.rename(process, number, self.outside_name)

    def count(self, process, number, target, times):
        for kind in "calls", "values":
            self.processes[process][number].events[kind, number, target] += times

    def _account(self, module):
        generation = self.places[place_of(module.name)].generation
        account = module.accounts.setdefault(place_of(module.name), Account())
        if account.generation != generation:
            account.given, account.own = account.given - account.own, Counter()
            account.generation = generation
        return account

    def write(self, process, number):
        module = self.processes[process][number]
        if module.dumped:
            return
        place, account = self.places[place_of(module.name)], self._account(module)
        news = module.events - account.given
        place.events += news
        account.own += news
        account.given += news
        module.slot = place.generation

    def dump(self, process, number):
        self.write(process, number)
        self.processes[process][number].dumped = True

    def reset(self, process, number):
        module = self.processes[process][number]
        module.events, module.accounts, module.dumped = Counter(), {}, False

    def _in_slot(self, module):
        if not self.live or module.slot != self.places[place_of(module.name)].generation:
            return Counter()
        news = module.events - self._account(module).given
        return Counter({event: times for event, times in news.items() if event[0] == "calls"})

    def dlclose(self, process, number, saves=True):
        if saves:
            self.write(process, number)
        module = self.processes[process].pop(number)
        self.places[place_of(module.name)].events += self._in_slot(module)

    def exit(self, process, saves=True):
        for number in list(self.processes[process]):
            self.dlclose(process, number, saves)
        del self.processes[process]

    def fork(self, process, child):
        self.processes[child] = deepcopy(self.processes[process])
        for module in self.processes[child].values():
            for account in module.accounts.values():
                account.own = Counter()
            if self.live:
                place = self.places[place_of(module.name)]
                module.events, module.accounts, module.slot = Counter(), {}, place.generation

    def expected(self, place):
        modules = (each for modules in self.processes.values() for each in modules.values())
        return sum((self._in_slot(module) for module in modules if place_of(module.name) == place),
                   self.places[place].events)
