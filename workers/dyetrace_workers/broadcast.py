"""Carries word of jobs from Celery's workers to every API process. Lost word only delays an answer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import Redis, RedisError

from dyetrace.services.jobs import events
from dyetrace.settings import Settings

CHANNEL = "dyetrace.events"
WAIT_SECONDS = 1


def announce(settings: Settings, job_id: str) -> None:
    with suppress(RedisError), _connected(settings) as redis:
        redis.publish(CHANNEL, job_id)


@contextmanager
def listening(settings: Settings) -> Iterator[None]:
    stopped = threading.Event()

    def listen() -> None:
        while not stopped.is_set():
            with suppress(RedisError), _connected(settings) as redis, redis.pubsub() as channel:
                channel.subscribe(**{CHANNEL: lambda message: events.arrived(message["data"].decode())})
                while not stopped.is_set():
                    channel.get_message(timeout=WAIT_SECONDS)
            stopped.wait(WAIT_SECONDS)

    threading.Thread(target=listen, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _connected(settings: Settings) -> Redis:
    assert settings.redis_url
    url = settings.redis_url.get_secret_value()
    return Redis.from_url(url, socket_timeout=WAIT_SECONDS, socket_connect_timeout=WAIT_SECONDS)
