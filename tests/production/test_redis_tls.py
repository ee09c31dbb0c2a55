"""Redis over TLS, with a certificate from a private authority."""

from types import SimpleNamespace

import pytest
from redis import Redis

from dyetrace.settings import Settings
from dyetrace_workers import broadcast
from dyetrace_workers.celery_app import celery_sender
from tests.servers import (
    DYETRACE,
    environment,
    eventually,
    free_port,
    on_the_spot,
    redis_server,
    running,
    serving,
)

PASSWORD = "the-password-of-the-tests"


@pytest.fixture(scope="module")
def redis(tmp_path_factory, certificates):
    """``observer`` is a client on a second port, without TLS."""
    plain, secure = free_port(), free_port()
    options = ["--requirepass", PASSWORD, "--tls-port", secure, "--tls-auth-clients", "no"]
    options += ["--tls-cert-file", certificates.certificate, "--tls-key-file", certificates.key]
    with (
        redis_server(plain, tmp_path_factory.mktemp("redis"), *options),
        Redis("127.0.0.1", plain, password=PASSWORD) as observer,
    ):
        yield SimpleNamespace(port=secure, plain_port=plain, observer=observer)


def passwords_refused(redis):
    """How often Redis was sent a wrong password since the last call, which shows that one was sent."""
    count = sum(entry["count"] for entry in redis.observer.acl_log())
    redis.observer.acl_log_reset()
    return count


def use_every_client(**settings):
    """Gives what the health check says."""
    with celery_sender(Settings(**settings)) as sender:  # which also listens for job events
        sender.send("job_0")
        broadcast.announce(Settings(**settings), "job_0")
        return " ".join(sender.troubles())


@pytest.mark.parametrize(
    ("address", "knows_the_authority"),
    [
        ("127.0.0.1:{}/0", False),
        ("127.0.0.1:{}/0?ssl_cert_reqs=none", False),
        ("localhost:{}/0", True),
        ("localhost:{}/0?ssl_check_hostname=false", True),
    ],
)
def test_no_client_sends_the_password_to_a_wrong_certificate(
    redis, certificates, address, knows_the_authority
):
    url = f"rediss://:wrong@{address.format(redis.port)}"
    ca_file = certificates.authority if knows_the_authority else None
    assert "certificate" in use_every_client(redis_url=url, ca_file=ca_file)
    assert passwords_refused(redis) == 0


def test_the_right_certificate_is_sent_the_password(redis, certificates):
    url = f"rediss://:wrong@127.0.0.1:{redis.port}/0"
    assert "password" in use_every_client(redis_url=url, ca_file=certificates.authority)
    assert passwords_refused(redis) >= 3


def test_a_worker_refuses_a_wrong_certificate_and_ignores_celerys_variables(redis, tmp_path):
    settings = {"redis_url": f"rediss://:wrong@127.0.0.1:{redis.port}/0", "workers": 1}
    stray = f"redis://:wrong@127.0.0.1:{redis.plain_port}/0"
    strays = {f"CELERY_{name}": stray for name in ("BROKER_URL", "BROKER_READ_URL", "RESULT_BACKEND")}
    variables, log = environment(**settings, data_dir=tmp_path / "data") | strays, tmp_path / "log"
    assert on_the_spot("migrate", data_dir=tmp_path / "data").exit_code == 0
    with log.open("w") as errors, running(DYETRACE, "worker", env=variables, stderr=errors):
        eventually(lambda: "Cannot connect" in log.read_text())
    assert "CERTIFICATE_VERIFY_FAILED" in log.read_text()
    assert passwords_refused(redis) == 0


def test_jobs_and_their_events_pass_with_a_private_authority(redis, certificates, tmp_path):
    settings = {"redis_url": f"rediss://:{PASSWORD}@127.0.0.1:{redis.port}/0"}
    settings |= {"ca_file": certificates.authority, "workers": 1}
    with (
        serving(tmp_path, **settings) as service,
        running(DYETRACE, "worker", env=environment(**settings, data_dir=tmp_path)),
        service.client() as client,
    ):
        assert client.get("/readyz").status_code == 200
        assert client.register(code_length=8)["status"] == "done"
        assert redis.observer.pubsub_numsub(broadcast.CHANNEL) == [(broadcast.CHANNEL.encode(), 1)]
        eventually(lambda: "cmdstat_publish" in redis.observer.info("commandstats"))
