"""The command line. Exit status: 0, 1 for an error in a script or its data, 2 for a wrong command line."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from decidelang.core.errors import DecideError, Source
from decidelang.core.version import __version__
from decidelang.files.text import as_stored, decoded, read_text

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="decidelang",
        usage="decidelang [options] [SCRIPT | -e STATEMENTS]\n       decidelang check SCRIPT...",
        description="Combine imperfect tests, and model expert judgment. With no script it starts the prompt, or runs "
        "what is piped in. `check` runs scripts without output or writing files, and lists only their errors.",
        epilog='Try: decidelang -e "base_rate .1; test A sens .7 spec .7; combine vote A B C; compare ttb"',
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("scripts", nargs="*", metavar="SCRIPT", help="a .dcs file, or - for standard input")
    add("-e", dest="statements", action="append", default=[], metavar="STATEMENTS", help="run these statements")
    add("-i", dest="interactive", action="store_true", help="stay at the prompt afterwards")
    add("--format", choices=["text", "json", "csv", "markdown"], default="text", help="how results are printed")
    add("--report", type=Path, metavar="FILE", help="also write a report: .html, .docx or .md")
    add("--plugin", action="append", default=[], type=Path, metavar="FILE.py", help="load a plugin file")
    add("--no-plugins", action="store_true", help="ignore installed plugins")
    add("--version", action="version", version=f"decidelang {__version__}")
    arguments = parser.parse_intermixed_args(argv)
    arguments.check = arguments.scripts[:1] == ["check"]
    names = arguments.scripts[arguments.check :]
    arguments.scripts = [name if name.isascii() else str(as_stored(Path(name))) for name in names]
    if arguments.check and not (arguments.scripts or arguments.statements):
        parser.error("check needs a script: decidelang check study.dcs")
    if arguments.scripts and any(text.startswith("'") for text in arguments.statements):
        advice = 'write -e "STATEMENTS", with any text inside in single ones'
        parser.error(f"this shell does not take single quotes: {advice}")
    if not arguments.check and len(arguments.scripts) > 1:
        parser.error("give one script; to run statements, put them in quotes after -e")
    if arguments.interactive and (arguments.check or arguments.format == "json"):
        parser.error("-i cannot be used with check or with --format json")
    if arguments.report and arguments.check:
        parser.error("check writes no files, so it cannot be used with --report")
    if arguments.report and arguments.report.suffix.lower() not in (".html", ".htm", ".docx", ".md"):
        parser.error("a report's name must end in .html, .docx or .md: decidelang study.dcs --report study.html")
    for path in arguments.plugin:
        if not os.path.isfile(path):
            parser.error(f"there is no plugin file {path}")
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write a file or a pipe in the local code page, which lacks most letters.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    arguments = _arguments(argv)
    try:
        return _check(arguments) if arguments.check else _run(arguments)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        print(f"error: The output could not be written: {error.strerror}.", file=sys.stderr)
        return 1


def _script(name: str) -> Source:
    if name == "-":
        return Source(decoded(sys.stdin.buffer.read(), "The input"), "<stdin>")
    return Source(read_text(Path(name)), name, Path(name).parent)


def _run(arguments: argparse.Namespace) -> int:
    from decidelang.front.shell import Terminal, print_error

    options, paths = (arguments.format, arguments.plugin, not arguments.no_plugins), [*map(Path, arguments.scripts)]
    reads_input = sys.stdin is not None and (arguments.interactive or not (arguments.scripts or arguments.statements))
    prompts = reads_input and sys.stdin.isatty()
    try:
        scripts = [*map(_script, arguments.scripts)]
        piped = [_script("-")] if reads_input and not prompts else []
        sources = [*scripts, *(Source(text, "<-e>") for text in arguments.statements), *piped]
        terminal = Terminal(*options)
        if arguments.report:
            from decidelang.front.reporting import Reporter

            terminal = Reporter(arguments.report, paths, *options)
        terminal.format.aside([f"{script.name} is empty." for script in scripts if not script.text.strip()])
        terminal.protect(paths)
        failure = terminal.attempt(sources)
        if prompts:
            from decidelang.front.repl.loop import run_repl

            run_repl(terminal)
            sources, failure = [] if failure else sources, None  # The prompt has gone on from any failure.
        terminal.finish(sources, failure)
    except DecideError as error:
        print_error(error)
        return 1
    return 1 if failure else 0


def _check(arguments: argparse.Namespace) -> int:
    from decidelang.session.interpreter import Interpreter, errors_in

    errors: list[DecideError] = []
    for script in [*arguments.scripts, *(Source(text, "<-e>") for text in arguments.statements)]:
        session = Interpreter(lambda item: None, arguments.plugin, not arguments.no_plugins, dry_run=True)
        try:
            errors += errors_in(script if isinstance(script, Source) else _script(script), session)
        except DecideError as error:
            errors.append(error)
    sys.stderr.writelines(f"{error}\n" for error in errors)
    return 1 if errors else 0
