"""The `sciopt` command. Each subcommand is thin over the library."""

from __future__ import annotations

import logging
import sys
import warnings
from collections.abc import Sequence

from sciopt.cli.parser import build_parser
from sciopt.errors import SciOptError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    parsed, extras = parser.parse_known_args(arguments)
    parsed.extras = extras
    if parsed.extras and not parsed.takes_options:
        parser.error(f"unrecognized arguments: {' '.join(parsed.extras)}")
    log, notices = logging.getLogger("sciopt"), _Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: log.warning("Warning: %s", message)
            return int(parsed.run(parsed) or 0)
    except SciOptError as error:
        log.error("Error: %s", error)
        return 1
    except MemoryError as error:
        log.error("Error: out of memory. %s Use a smaller input, or a lower --memory.", error)
        return 1
    except KeyboardInterrupt:
        log.error("Interrupted.")
        return 130
    finally:
        log.removeHandler(notices)


class _Notices(logging.Handler):
    """Looks up stderr each time, since a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)
