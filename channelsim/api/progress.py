"""Messages and a progress bar, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from channelsim.core.jit import on_compile


class Narrator:
    """Says nothing if `quiet`, and draws its bar only on a terminal."""

    def __init__(self, quiet: bool) -> None:
        self._quiet, self._runs = quiet, 0
        self._bar: Any = None
        self._task = 0
        self._stack = ExitStack()

    def say(self, message: str) -> None:
        if not self._quiet:
            print(message, file=sys.stderr, flush=True)

    def extend(self, runs_left: int, runs: int) -> None:
        """Is told first of the sweep, and then of each round of the break-even search."""
        if self._runs:
            self._runs += runs_left
            if self._bar:
                self._bar.update(self._task, total=self._runs, description="Finding the break-even")
            return
        self._runs, stored_runs = runs, runs - runs_left
        if stored_runs:
            self.say(f"{stored_runs:,} of {runs:,} runs are stored already.")
        if sys.stderr.isatty() and not self._quiet:
            from rich.console import Console
            from rich.progress import Progress

            bar: Any = Progress(console=Console(stderr=True), transient=True)
            self._task = bar.add_task(f"{runs:,} runs", total=runs, completed=stored_runs)
            self._bar = self._stack.enter_context(bar)

    def advance(self, runs: float) -> None:
        if self._bar:
            self._bar.advance(self._task, runs)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """For the length of a study."""
        say_once = cache(
            lambda: self.say("Compiling what this scenario needs, for later runs too.")
        )
        with on_compile(say_once), self._stack:
            yield
