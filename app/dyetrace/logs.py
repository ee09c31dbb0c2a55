"""The service's own log: a line of JSON for each event, with the id of its request or job."""

import logging

import structlog


def configure() -> None:
    formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.stdlib.ExtraAdder(
                ["resource_id", "outcome", "seconds", "method", "route", "status", "key_id"]
            ),
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,  # without local variables, which hold keys
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.JSONRenderer(),
        ]
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in ("dyetrace", "dyetrace_workers", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)
