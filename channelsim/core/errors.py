"""The errors that users see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(Exception):
    """A scenario, file or option is at fault. Nothing has been written; exit status 2."""


class RunError(Exception):
    """A failure while running. Finished work is kept; exit status 1."""


class BadKeyError(ValueError):
    """One key of a scenario's table is at fault; the loader adds the file and the table."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


@contextmanager
def within(table: str) -> Iterator[None]:
    """Put a table's path before the key of any fault inside it."""
    try:
        yield
    except BadKeyError as error:
        raise BadKeyError(f"{table}.{error.key}", error.problem) from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint for an unknown `word`: the nearest of the `choices`, or else the first few."""
    known = list(choices)
    near = [choice for choice in known if choice.startswith(f"{word}_")]
    if near := near or get_close_matches(word, known, n=1):
        return f"did you mean {near[0]!r}?"
    return "choose from " + ", ".join(known[:24]) + (", ..." if len(known) > 24 else "")


def require_channel(key: str, name: str, channel_names: list[str]) -> None:
    if name not in channel_names:
        raise BadKeyError(key, f"no channel is {name!r}; {suggest(str(name), channel_names)}")
