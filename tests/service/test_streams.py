"""What the player is given for any master, and how a campaign's streams are prepared."""

import io
from dataclasses import replace
from datetime import timedelta

import av
import numpy as np
import pytest
import soundfile
import soxr
from PIL import Image
from sqlalchemy import select, update

from dyetrace.image import screen
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies, links, streams, visits
from dyetrace.services.delivery.renders import NotReadyError
from dyetrace.services.jobs.run import run_job
from dyetrace.services.people import campaigns
from dyetrace.services.people.members import member
from dyetrace.store.tables import Campaign, Copy, File, Job, Render, Status, now
from tests.service.office import Office, template


@pytest.fixture
def office(store):
    return Office(store)


def streamed_and_traced(office, master, **options):
    """What Ana's page gets, once it has traced to her."""
    store, caller = office.store, office.caller
    asset = office.done(assets.submit(store, caller, io.BytesIO(master), **options))
    copy, _ = copies.issue(store, caller, asset.id, ["ana", "ben"])
    visit = visits.of(store, links.create(store, caller, copy.id, {"max_downloads": 0}))
    renderer, item = visit.renderer(lambda job_id, _: run_job(store, job_id)), visit.streamed(copy.id)
    try:
        file = visit.stream(renderer, item)
    except NotReadyError:
        file = visit.stream(renderer, item)
    content = b"".join(file.whole())
    assert [each.recipient for each in office.result(office.trace(asset.id, content)).accused] == ["ana"]
    return io.BytesIO(content)


@pytest.mark.parametrize(
    ("rate", "channels", "assembled"), [(8000, 1, False), (48_000, 6, False), (44_100, 2, True)]
)
def test_any_recording_streams_as_mp3_that_traces(office, masters, rate, channels, assembled):
    sound, own_rate = soundfile.read(io.BytesIO(masters["audio"]), always_2d=True)
    sound = soxr.resample(sound[: 8 * own_rate], own_rate, rate)
    soundfile.write(master := io.BytesIO(), np.tile(sound, 6)[:, :channels], rate, format="FLAC")
    with av.open(streamed_and_traced(office, master.getvalue(), assembled=assembled)) as file:
        assert (file.format.name, file.streams.audio[0].channels) == ("mp3", min(channels, 2))


@pytest.mark.parametrize(("mode", "format"), [("CMYK", "tiff"), ("RGBA", "png")])
def test_any_picture_is_shown_as_a_smaller_jpeg_that_traces(office, masters, monkeypatch, mode, format):
    monkeypatch.setattr(screen, "SCREEN_PIXELS", 400 * 300)
    Image.open(io.BytesIO(masters["image"])).convert(mode).save(master := io.BytesIO(), format)
    shown = Image.open(streamed_and_traced(office, master.getvalue()))
    assert (shown.format, shown.mode, shown.size) == ("JPEG", "RGB", (400, 300))


@pytest.fixture
def album(office, tmp_path):
    """Ana's and Ben's links to two texts, which open in a month and have just been sent."""
    store, caller = office.store, office.caller
    texts = [io.BytesIO(template(tmp_path, seed=seed)) for seed in range(2)]
    ids = [office.done(assets.submit(store, caller, text)).id for text in texts]
    plan = {"title": "Notes", "asset_ids": ids, "not_before": now() + timedelta(days=30)}
    campaign, _ = campaigns.create(store, caller, [member("ana"), member("ben")], plan)
    streams.prepare_campaign(store, caller, campaign.id)
    return ids


def queued_by_chore(store):
    """Runs what the chore queues. Gives each render's recipient and asset."""
    streams.queue_next(store, lambda job_id, is_urgent: None)
    streams.queue_next(store, lambda job_id, is_urgent: None)  # which finds the queue full
    queued = select(Job, Copy).join(Render, Render.job_id == Job.id).join(Copy).order_by(Job.id)
    with store.database.reading() as session:
        rows = session.execute(queued.where(Job.status == Status.QUEUED, ~Job.is_urgent)).all()
    for job, _ in rows:
        run_job(store, job.id)
    return [(copy.recipient.name, copy.asset_id) for _, copy in rows]


def test_first_tracks_are_prepared_first_and_outlast_the_embargo(store, album):
    for asset_id in album:
        assert queued_by_chore(store) == [("ana", asset_id), ("ben", asset_id)]
    assert queued_by_chore(store) == []
    with store.database.reading() as session:
        ends = session.scalars(select(File.expires_at).join(Render, Render.job_id == File.job_id)).all()
    assert [round((end - now()) / timedelta(days=1)) for end in ends] == [38] * 4


def test_preparing_waits_for_room_and_passes_over_a_closed_campaign(store, album):
    assert len(queued_by_chore(store)) == 2
    with store.database.reading() as session:
        size = sum(session.scalars(select(File.size).join(Render, Render.job_id == File.job_id)))
    assert (
        queued_by_chore(replace(store, settings=store.settings.model_copy(update={"disk_budget": 2 * size})))
        == []
    )
    with store.database.writing() as session:
        session.execute(update(Campaign).values(closed_at=now()))
    assert queued_by_chore(store) == []
