"""The methods that `solve` knows: those registered in this process, and installed entry points."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from sciopt.camera.geometry import KINDS
from sciopt.camera.measurement import Measurement
from sciopt.errors import MethodError
from sciopt.solving.options import REQUIRED, Option, options_of
from sciopt.solving.tiling import Tiling

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Solver = TypeVar("Solver", bound=Callable[..., Any])
#: Gives a sentence on why a method should not take a measurement with these options, or None.
Objection = Callable[[Measurement, Mapping[str, Any]], str | None]

GROUP = "sciopt.solvers"
AUTO = "auto"
# No option may take one of these names, since `solve` would keep the value for itself.
DRIVER_ARGUMENTS = {"method", "init", "memory", "executor", "callback", "progress", "check"}


@dataclass(frozen=True)
class Method:
    """A registered solver. `register` explains the fields."""

    name: str
    description: str
    kinds: frozenset[str]
    options: Mapping[str, Option] = field(default_factory=dict)
    solver: Callable[..., Any] | None = field(default=None, repr=False)
    tiling: Tiling | None = field(default=None, repr=False)
    slow: bool = False
    refuses: Objection | None = field(default=None, repr=False)
    rank: float | None = field(default=None, repr=False)
    unsuited: Objection | None = field(default=None, repr=False)

    def settle(self, measurement: Measurement, given: Mapping[str, Any]) -> dict[str, Any]:
        """All the options in force. Raises if they, or the measurement, do not suit this method."""
        if measurement.kind not in self.kinds:
            others = [name for name, each in methods().items() if measurement.kind in each.kinds]
            raise MethodError(
                f"{self.name} does not take {measurement.kind} data. Use {', '.join(others)}."
            )
        if unknown := [name for name in given if name not in self.options]:
            valid = ", ".join(self.options) or "none"
            raise MethodError(
                f"{self.name} has no option {', '.join(unknown)}. Its options: {valid}."
            )
        options = {name: option.default for name, option in self.options.items()}
        options |= {name: self.options[name].checked(value) for name, value in given.items()}
        if missing := [name for name, value in options.items() if value is REQUIRED]:
            raise MethodError(
                f"{self.name} needs the option {', '.join(missing)}. Give it a value."
            )
        if self.refuses and (reason := self.refuses(measurement, options)):
            raise MethodError(reason)
        return options


_registered: dict[str, Method] = {}


def register(
    name: str,
    *,
    kinds: Iterable[str] = KINDS,
    tiling: Tiling | None = Tiling(),
    slow: bool = False,
    refuses: Objection | None = None,
    rank: float | None = None,
    unsuited: Objection | None = None,
) -> Callable[[Solver], Solver]:
    """Make a function a method of `solve`, `compare` and the command line.

    The function takes one normalised snapshot as a `Measurement`, and returns a cube or yields
    successive ones. Its keyword-only parameters are its options, and the first line of its
    docstring describes it.

    `tiling` says how large inputs may be cut; None means never. A `slow` method is compared only
    when named. `refuses` turns down what the method cannot do. `auto` takes the method of highest
    `rank` that neither refuses nor finds itself `unsuited`.
    """
    taken = frozenset([kinds] if isinstance(kinds, str) else kinds)
    if not isinstance(name, str) or not name or name == AUTO:
        raise MethodError(f"A method needs a name other than {AUTO!r}: @register('my-solver').")
    if not taken or not taken <= set(KINDS):
        raise MethodError(
            f"The kinds of {name} must be 'video', 'spectral' or both, not {set(taken)}."
        )

    def add(solver: Solver) -> Solver:
        summary = (inspect.getdoc(solver) or "").partition("\n")[0]
        method = Method(
            name, summary, taken, options_of(solver), solver, tiling, slow, refuses, rank, unsuited
        )
        _check_free(method)
        _registered[name] = method
        return solver

    return add


def methods() -> dict[str, Method]:
    """Every method by name, with its description, kinds and options. A broken one has no kinds."""
    found = {
        AUTO: Method(AUTO, "The best quick method that suits the measurement.", frozenset(KINDS))
    }
    for name in sorted({*_entry_points(), *_registered}):
        try:
            found[name] = find_method(name)
        except MethodError as error:
            found[name] = Method(name, str(error), frozenset())
    return found


def find_method(name: str) -> Method:
    entries = _entry_points().get(name, {})
    if len(entries) > 1:
        raise MethodError(
            f"Several packages provide {name}: {', '.join(entries)}. Uninstall all but one."
        )
    if name not in _registered and entries:
        _load(name, *entries.values())
    if name not in _registered:
        known = ", ".join([AUTO, *sorted({*_entry_points(), *_registered})])
        raise MethodError(f"Unknown method {name!r}. Choose from {known}.")
    return _registered[name]


def _load(name: str, entry: EntryPoint) -> None:
    try:
        solver = entry.load()
        if name not in _registered:
            known = [each for each in _registered.values() if each.solver is solver]
            if known:
                _registered[name] = replace(known[0], name=name)
            else:
                register(name)(solver)
    except (Exception, SystemExit) as error:
        raise MethodError(
            f"The plugin {name} ({entry.value}) failed to load: {error!r}. Repair or uninstall it."
        ) from error


def _check_free(method: Method) -> None:
    """The same function may register again, as it does when a notebook cell is run twice."""

    def origin(function: Any) -> str:
        return f"{function.__module__}:{getattr(function, '__qualname__', '')}"

    ours = origin(method.solver)
    package = ours.partition(":")[0].partition(".")[0]
    entries = _entry_points().get(method.name, {}).values()
    owners = [entry.value for entry in entries if entry.module.partition(".")[0] != package]
    if (earlier := _registered.get(method.name)) and origin(earlier.solver) != ours:
        owners.append(origin(earlier.solver))
    if owners:
        raise MethodError(
            f"The name {method.name} belongs to {owners[0]}. Choose another for {ours}."
        )
    if clashes := DRIVER_ARGUMENTS & method.options.keys():
        raise MethodError(
            f"{', '.join(clashes)} is an argument of solve. Rename that option of {method.name}."
        )


@cache
def _entry_points() -> dict[str, dict[str, EntryPoint]]:
    from importlib.metadata import entry_points

    found: dict[str, dict[str, EntryPoint]] = {}
    for entry in entry_points(group=GROUP):
        found.setdefault(entry.name, {})[entry.value] = entry
    return found
