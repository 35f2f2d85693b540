"""One stream of structured logs on standard error: readable on a terminal, and otherwise a JSON object on each line."""

import logging
import re
import sys

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import Processor

API_KEY = re.compile(r"hypnic_[\w-]{43}")


def start(level: str) -> None:
    """Configure logging for this process: Hypnic's own from `level` up, and libraries' warnings and errors."""
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,  # structlog's own tracebacks print local variables, and so users' data
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        _hide_keys,
    ]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),  # one write a line: several processes share the stream
    )
    library_handler = logging.StreamHandler()
    library_handler.setFormatter(
        ProcessorFormatter(processors=[ProcessorFormatter.remove_processors_meta, *processors])
    )
    logging.basicConfig(handlers=[library_handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


def _hide_keys(_logger: object, _method: str, line: object) -> str:
    """Mask API keys in a rendered line, in case one was pasted into a URL or a field."""
    return API_KEY.sub("hypnic_[hidden]", str(line))
