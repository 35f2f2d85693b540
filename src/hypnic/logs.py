"""One stream of structured logs on standard error: readable on a terminal, and otherwise a JSON object on each line."""

import logging
import re
import sys

import structlog
from structlog.typing import Processor

KEY = re.compile(r"hypnic_[\w-]{43}")


def start(level: str) -> None:
    steps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,  # structlog's own tracebacks print local variables, and so users' data
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        lambda _, __, line: KEY.sub("hypnic_[hidden]", str(line)),  # in case one was pasted into a URL or a field
    ]
    structlog.configure(
        processors=steps,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),  # one write a line: several processes share the stream
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *steps]
        )
    )
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
