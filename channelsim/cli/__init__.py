"""The `channelsim` command. Heavy modules are imported by the commands that need them."""

import atexit
import codecs
import gc
import io
import json
import os
import sys
import tomllib
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import click

import channelsim
from channelsim.core.errors import InputError, RunError, suggest
from channelsim.core.wording import printable
lazy from channelsim.cli.summary import print_grid, print_summary
lazy from channelsim.cli.terminal import print_analysis
lazy from channelsim.report import write_figure
lazy from channelsim.report.grid import Grid
lazy from channelsim.report.selection import Selection

_RESUME = "Finished runs are stored, and the same command resumes."
_IN_ASCII = str.maketrans({"±": "+-", "µ": "u", "ν": "nu", "ε": "epsilon", "×": "x", "−": "-"})


def _spell_out(error: Any) -> tuple[str, int]:
    """Codec error handler that spells out in ASCII what a stream's encoding lacks."""
    text = error.object[error.start : error.end].translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


class _Commands(click.Group):
    """A command group that ends on an error with a message and a status, not a traceback."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        codecs.register_error("channelsim", _spell_out)
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="channelsim")
        return super().main(*arguments, **options)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            status, message = 2, str(error)
        except (RunError, MemoryError) as error:
            status, message = 1, str(error) or "out of memory"
        except KeyboardInterrupt:
            status, message = 130, "interrupted"
        lines = [printable(line) for line in f"Error: {message}".split("\n")]
        if status != 2 and context.invoked_subcommand == "run":
            lines.append(_RESUME)
        click.echo("\n".join(lines), err=True)
        context.exit(status)


def _parse_settings(_context: Any, _option: Any, texts: tuple[str, ...]) -> dict[str, Any]:
    """Parse each `--set KEY=VALUE`, reading the value as TOML."""
    settings = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise click.BadParameter(f"{text!r} must be KEY=VALUE, as in probe.cost=2")
        key = key.replace('"', "")
        try:
            settings[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:  # A word needs no quotes.
            settings[key] = value
    return settings


def _takes_scenario(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the SCENARIO argument and the `--set` option."""
    command = click.option(
        "--set",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_parse_settings,
        help="Change a key, as in probe.cost=2. It then leaves the sweep. Repeatable.",
    )(command)
    return click.argument("scenario", type=click.Path(path_type=Path))(command)


def _takes_columns(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the arguments DIR and COLUMN..., and the `--where` option."""
    command = click.option(
        "--where",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_parse_settings,
        help="Keep the rows with this value, or with any of a list. Repeatable.",
    )(command)
    command = click.argument("columns", metavar="COLUMN...", nargs=-1, required=True)(command)
    return click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))(command)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(channelsim.__version__, prog_name="channelsim")
def main() -> None:
    """Simulate channel probing: what is a probe worth, at what cost, with which policy?"""
    # Idle threads, and collections at the start and the end, would take a third of a short run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


@main.command()
@_takes_scenario
@click.option("--out", metavar="DIR", help="The results folder.  [default: results/NAME-HASH]")
@click.option("--workers", type=click.IntRange(min=1), help="[default: the usable cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("--log-slots", is_flag=True, help="Also write every slot to slots.parquet.")
@click.option("--no-report", is_flag=True, help="Leave out report.html and the figures.")
@click.option("--overwrite", is_flag=True, help="Replace the results that the folder holds.")
@click.option("--quiet", is_flag=True, help="Print nothing but the results and errors.")
def run(out: str | None, no_report: bool, **options: Any) -> None:
    """Run every sweep point, policy and replication."""
    results = channelsim.run(out=out or "results/{name}-{hash}", report=not no_report, **options)
    print_summary(results)
    if not options["quiet"]:
        where = results.folder if no_report else Path(str(results.folder), "report.html")
        click.echo(f"Results: {printable(where)}", err=True)


@main.command()
@_takes_scenario
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def analyze(as_json: bool, **options: Any) -> None:
    """Show the best action and the break-even, without simulating."""
    analysis = channelsim.analyze(**options)
    if as_json:
        click.echo(json.dumps(analysis, indent=2))
    else:
        print_analysis(analysis)


@main.command()
@_takes_scenario
@click.option("--out", required=True, metavar="FILE", help="A .csv or .parquet file.")
@click.option("--replication", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--overwrite", is_flag=True, help="Replace the file if it is there.")
def export(**options: Any) -> None:
    """Write the SNR in dB that a run sees, a row a slot."""
    channelsim.export(**options)


@main.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def report(folder: Path) -> None:
    """Draw the report and figures again from stored results."""
    results = channelsim.load_results(folder)
    click.echo(printable(channelsim.write_report(results)))


@main.command()
@_takes_columns
@click.option("--x", metavar="KEY", help="[default: the sweep's main key]")
@click.option("--by", multiple=True, metavar="KEY", help="A line for each value. [default: policy]")
@click.option("--panels", multiple=True, metavar="KEY", help="A panel for each value.")
@click.option("--xscale", type=click.Choice(["linear", "log"]))
@click.option("--yscale", type=click.Choice(["linear", "log"]))
@click.option("--out", required=True, metavar="FILE", help="A .pdf, .png or .svg file.")
@click.option("--overwrite", is_flag=True, help="Replace the file if it is there.")
def plot(folder: Path, columns: list[str], out: str, overwrite: bool, **options: Any) -> None:
    """Plot any column of stored results."""
    given = {name: value for name, value in options.items() if value}
    figure = channelsim.load_results(folder).plot(columns, **given)
    click.echo(printable(write_figure(figure, out, overwrite)))


@main.command()
@_takes_columns
@click.option("--by", multiple=True, metavar="KEY", help="Runs across. [default: policy]")
@click.option("--latex", is_flag=True, help="Print a LaTeX tabular.")
def table(folder: Path, columns: list[str], where: Any, by: list[str], latex: bool) -> None:
    """Print any column of stored results, with the best in bold."""
    results = channelsim.load_results(folder)
    if latex:
        click.echo(results.to_latex(columns, by=by or None, where=where), nl=False)
    else:
        print_grid(Grid(Selection(results, columns, where, by), by or None))


@main.command()
@click.argument("name", required=False)
def example(name: str | None) -> None:
    """List the bundled scenarios, or write one into the current folder."""
    entries = files("channelsim_scenarios").iterdir()
    bundle = {Path(entry.name): entry.read_bytes() for entry in entries if entry.is_file()}
    scenarios = sorted(path.stem for path in bundle if path.suffix == ".toml")
    if name is None:
        for stem in scenarios:
            title = bundle[Path(f"{stem}.toml")].decode().partition("\n")[0].lstrip("# ")
            click.echo(f"{stem:<{max(map(len, scenarios))}}  {title}")
        return
    name = name.removesuffix(".toml").lower().replace("_", "-")
    if name not in scenarios:
        raise InputError(f"no example is {name!r}; {suggest(name, scenarios)}")
    wanted = {path: content for path, content in bundle.items() if path.stem == name}
    try:
        for path, content in wanted.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} is here already and differs; move it away first")
        for path, content in wanted.items():
            path.write_bytes(content)
            click.echo(path)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
