"""The command line: finds the command, runs it, and turns a failure into one message."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, NoReturn

from flows import catalog
from storage.errors import MtflowsError, UsageError, redact

if TYPE_CHECKING:
    from flows.cli.arguments import Call

_HELP = ("-h", "--help", "help")
_FILTERS = {"translate", "score", "links", "predict"}


def main() -> NoReturn:
    # Workers are the parallelism, and BLAS would start a thread for each core in each of them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Numba makes and drops many errors as it compiles, and to colour one sets up the terminal anew.
    os.environ.setdefault("NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING", "1")
    # Imports make many objects that live to the end. To trace them again and again is waste.
    gc.set_threshold(200_000, 20, 20)
    if _FILTERS.intersection(sys.argv[1:2]):
        # Where cffi is installed, Numba starts its C parser: a tenth of the time to a first answer.
        sys.modules.setdefault("cffi", None)  # type: ignore[arg-type]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = run(sys.argv[1:])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        status = _dispatch(arguments) or 0
        sys.stdout.flush()
        return status
    except MtflowsError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 128 + signal.SIGINT)
    except BrokenPipeError:
        _drop_output()
        return 128 + signal.SIGPIPE
    except OSError as error:
        _drop_output()
        return _fail(f"{error.filename or 'Input or output'}: {error.strerror or error}", 1)
    except MemoryError:
        return _fail("Out of memory. Give --memory, or fewer --workers.", 1)
    except Exception:
        import traceback

        return _fail(f"This failure was not foreseen.\n{traceback.format_exc()}", 1)


def _fail(message: str, status: int) -> int:
    print(f"mtflows: {redact(message)}", file=sys.stderr)
    return status


def _drop_output() -> None:
    """Python flushes standard output as it exits, which must not fail a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(arguments: list[str]) -> int | None:
    name, *rest = arguments or [""]
    if name == "help" and rest:
        return _dispatch([*rest, "--help"])
    if name == "--version":
        from importlib.metadata import version

        print(f"mtflows {version('mtflows')}")
        return 0
    if not name or name in _HELP:
        print(_overview(), file=sys.stdout if name else sys.stderr)
        return 0 if name else 2
    from flows.cli.arguments import parse

    _check_known(name, catalog.FLOWS | catalog.TOOLS, "mtflows")
    module = catalog.load(name)
    if hasattr(module, "SUBCOMMANDS"):
        return _run_subcommand(name, module, rest)
    rest = getattr(module, "rewrite_arguments", list)(rest)
    call = parse(name, module.Parameters, module.EXAMPLE, rest)
    from flows.cli.terminal import logging_to_terminal

    with logging_to_terminal(call.quiet):
        if name not in catalog.FLOWS:
            return module.run(call.parameters)
        _run_flow(name, call)
    return 0


def _run_flow(name: str, call: "Call") -> None:
    from flows.cli.progress import showing_progress

    with showing_progress(call.quiet) as observer:
        if call.direct:
            from flows.running import run_stages

            summary = run_stages(name, call.parameters, observer)
        else:
            from flows.prefect.adhoc import run_with_prefect

            summary = run_with_prefect(name, call.parameters, observer)
    if summary.output:
        print(summary.output.removesuffix("\n"), flush=True)
    for line in summary.lines():
        logging.getLogger("mtflows").info("%s", line)
    summary.check()


def _run_subcommand(name: str, module: ModuleType, arguments: list[str]) -> int | None:
    from flows.cli.arguments import parse
    from flows.cli.terminal import logging_to_terminal

    known = {
        each: (subcommand.parameters.__doc__ or "").splitlines()[0]
        for each, subcommand in module.SUBCOMMANDS.items()
    }
    chosen, *rest = arguments or [""]
    if not chosen or chosen in _HELP:
        example = next(iter(module.SUBCOMMANDS.values())).example
        print(
            f"usage: mtflows {name} COMMAND [flags]\n\n{module.__doc__}\n\n"
            f"commands:\n{_listing(known)}\n\nexample:\n  {example}",
            file=sys.stdout if chosen else sys.stderr,
        )
        return 0 if chosen else 2
    _check_known(chosen, known, f"mtflows {name}")
    model, function, example = module.SUBCOMMANDS[chosen]
    call = parse(f"{name} {chosen}", model, example, rest)
    with logging_to_terminal(call.quiet):
        return function(call.parameters)


def _check_known(name: str, known: Mapping[str, str], program: str) -> None:
    from mtcore.mapreduce.parameters import suggestion

    if name not in known:
        hint = suggestion(name, known)
        raise UsageError(f"There is no command '{name}'.{hint} See `{program} --help`.")


def _listing(summaries: Mapping[str, str]) -> str:
    return "\n".join(f"  {name:<13}{summary}" for name, summary in summaries.items())


def _overview() -> str:
    return (
        "usage: mtflows COMMAND [flags]\n\n"
        "Statistical machine translation, language models and MapReduce.\n\n"
        f"flows, which write their result to --out:\n{_listing(catalog.FLOWS)}\n\n"
        f"tools:\n{_listing(catalog.TOOLS)}\n\n"
        "example:\n"
        "  mtflows train --source train.de --target train.en --out runs/de-en\n"
        "  echo 'Ein Hund läuft.' | mtflows translate --model runs/de-en\n\n"
        "`mtflows COMMAND --help` lists a command's flags."
    )
