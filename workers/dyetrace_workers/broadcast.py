"""Publishes job events from Celery's workers to every API process. A lost event only delays an answer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

from dyetrace.services.jobs import events
from dyetrace.settings import Settings
from dyetrace_workers import redis_client

CHANNEL = "dyetrace.events"
WAIT_SECONDS = 1


def announce(settings: Settings, job_id: str) -> None:
    with suppress(RedisError), redis_client.connect(settings) as redis:
        redis.publish(CHANNEL, job_id)


@contextmanager
def listening(settings: Settings) -> Iterator[None]:
    stopped = threading.Event()

    def listen() -> None:
        while not stopped.is_set():
            with suppress(RedisError), redis_client.connect(settings) as redis, redis.pubsub() as channel:
                channel.subscribe(**{CHANNEL: lambda message: events.arrived(message["data"].decode())})
                while not stopped.is_set():
                    channel.get_message(timeout=WAIT_SECONDS)
            stopped.wait(WAIT_SECONDS)

    threading.Thread(target=listen, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
