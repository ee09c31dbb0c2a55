"""Mail under both runners, as real processes that are stopped and killed."""

import asyncio
from datetime import datetime, timedelta

from tests.relay import mailing_service, relaying
from tests.servers import (
    DYETRACE,
    children_at_work,
    environment,
    eventually,
    free_port,
    names,
    redis_server,
    running,
)


def send(client, people):
    campaign = client.campaign([client.register(code_length=64)], recipients=people)
    assert client.post(f"/v1/campaigns/{campaign['id']}/mail/send").json() == {"queued": len(people)}


def final_statuses(client):
    statuses = [mail["status"] for mail in client.everything("/v1/mails")]
    return {"queued", "sending"}.isdisjoint(statuses) and statuses


def test_a_restart_loses_no_mail_and_sends_none_twice_and_a_crash_leaves_one_unknown(tmp_path):
    people = names(6)

    async def stop_the_service(server):
        service.process.terminate()
        await asyncio.sleep(1)

    async def kill_the_worker(server):
        [worker] = children_at_work(service.process)
        worker.kill()

    with relaying(tmp_path) as relay:
        relay.answers = {("DATA", people[1]): [stop_the_service], ("DATA", people[3]): [kill_the_worker]}
        with mailing_service(tmp_path / "data", relay) as service, service.client() as client:
            send(client, people)
            eventually(lambda: service.process.poll() is not None)
        assert relay.addressees == people[:2]
        with (
            mailing_service(tmp_path / "data", relay, lease_seconds=2, spawned=True) as service,
            service.client() as client,
        ):
            assert eventually(lambda: final_statuses(client)) == [*["sent"] * 3, "unknown", "sent", "sent"]
        assert relay.addressees == people


def test_celerys_workers_keep_one_pace(tmp_path):
    redis_url, folder = f"redis://127.0.0.1:{(port := free_port())}/0", tmp_path / "data"
    with relaying(tmp_path, "tls") as relay, redis_server(port, tmp_path):
        relay.settings |= {"redis_url": redis_url, "mails_per_minute": 300}
        with mailing_service(folder, relay) as service, service.client() as client:
            variables = environment(**relay.settings, public_url=service.url, workers=2)
            with running(DYETRACE, "worker", "--data-dir", folder, env=variables):
                for people in (names(8)[:4], names(8)[4:]):
                    send(client, people)
                assert eventually(lambda: final_statuses(client)) == ["sent"] * 8
                queued_at = client.everything("/v1/mails")[0]["created_at"]
                last_sent_at = client.everything("/v1/mails")[-1]["sent_at"]
    assert relay.addressees == names(8)
    assert datetime.fromisoformat(last_sent_at) - datetime.fromisoformat(queued_at) >= timedelta(
        seconds=7 * 0.2
    )
