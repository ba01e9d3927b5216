"""The one channel for whatever a user should know, though it stops nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from cogsig_infer.errors import BadRow

OnNote = Callable[[str], object]
OnReject = Callable[[str, int, str], object]
"""Is given a bad row's source, line and reason: by any thread, and in no particular order."""
Result = TypeVar("Result")
_PLACES_SHOWN, _RECENT = 3, 16


class Understood(str):
    """The note that says how a source was read. A command shows it on a terminal only."""


@dataclass(frozen=True)
class Omission:
    """Something that was left out."""

    what: str
    """A noun, such as `trial`."""
    reason: str
    where: str
    count: int = 1
    text: str = ""
    """For a trial, the id of its text, if it has one."""


@dataclass(frozen=True)
class Notes:
    """Gathered during one call, and handed to its caller at the end."""

    understood: dict[str, list[str]] = field(default_factory=dict)
    """For each source, what it was taken for."""
    left_out: list[Omission] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    unused: list[tuple[str, str]] = field(default_factory=list)
    """The columns whose rows belied their names, each after its source."""
    on_reject: OnReject | None = None
    """With this, bad rows are passed over."""

    def understand(self, source: str, fact: str) -> None:
        if fact not in (facts := self.understood.setdefault(source, [])):
            facts.append(fact)

    def add(self, *lines: str) -> None:
        self.cautions.extend(line for line in dict.fromkeys(lines) if line not in self.cautions)

    def set_aside(self, source: str, column: str, why: str) -> None:
        """A column has lost the role that its name gave it."""
        self.unused.append((source, column))
        self.add(why)

    def omit(self, what: str, reason: str, where: str, count: int = 1, text: str = "") -> None:
        """Omissions that are alike become one, so that a long file does not fill the memory."""
        for place in range(max(len(self.left_out) - _RECENT, 0), len(self.left_out)):
            earlier = self.left_out[place]
            if (earlier.what, earlier.reason, earlier.where) == (what, reason, where):
                self.left_out[place] = replace(earlier, count=earlier.count + int(count))
                return
        if count:
            self.left_out.append(Omission(what, reason, where, int(count), text))

    def reject(self, source: str, line: int, reason: str, unit: str = "line") -> None:
        """A bad row: an error, unless the user has asked for a list of them."""
        if self.on_reject is None:
            raise BadRow(f"{source}, {unit} {line}: {reason}")
        self.on_reject(source, int(line), reason)

    def apart(self) -> "Notes":
        """Empty notes for work that runs beside other work, to be absorbed when its turn comes.

        If both wrote here, the order of the lines would depend on the number of threads.
        """
        return Notes(on_reject=self.on_reject)

    def absorb(self, other: "Notes") -> None:
        for source, facts in other.understood.items():
            for fact in facts:
                self.understand(source, fact)
        for omission in other.left_out:
            self.omit(**vars(omission))
        self.add(*other.cautions)
        self.unused.extend(other.unused)

    def absorbing(self, results: Iterable[tuple[Result, "Notes"]]) -> Iterator[Result]:
        """The results of workers, each of which comes with the notes that it gave rise to."""
        for result, notes in results:
            self.absorb(notes)
            yield result

    @property
    def warnings(self) -> list[str]:
        """A line for each reason to leave something out, and then the cautions."""
        by_reason = defaultdict(list)
        for omission in self.left_out:
            by_reason[omission.what, omission.reason].append(omission)
        return [*map(_summary, by_reason.values()), *self.cautions]

    @property
    def lines(self) -> list[str]:
        """The warnings, and then what was understood: a line for all sources read alike."""
        alike = defaultdict(list)
        for source, facts in self.understood.items():
            alike["; ".join(facts)].append(source)
        read = (Understood(f"Read {_some(names)}: {facts}.") for facts, names in alike.items())
        return [*self.warnings, *read]

    def deliver(self, on_note: OnNote | None) -> None:
        if on_note:
            for line in self.lines:
                on_note(line)


def _summary(omissions: list[Omission]) -> str:
    count = sum(omission.count for omission in omissions)
    what = omissions[0].what + "s" * (count > 1)
    return f"Left out {count:,} {what} {omissions[0].reason} ({_some(o.where for o in omissions)})."


def _some(places: Iterable[str]) -> str:
    shown = list(dict.fromkeys(places))
    if len(shown) > _PLACES_SHOWN:
        shown[_PLACES_SHOWN:] = [f"{len(shown) - _PLACES_SHOWN:,} more"]
    return "; ".join(shown)
