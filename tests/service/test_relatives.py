"""Assets that were made from one another: inherited marks, covers, and carriers of several versions."""

from contextlib import contextmanager
from io import BytesIO
from unittest.mock import patch

import numpy as np
import pytest
import soundfile
from mutagen.flac import FLAC, Picture
from PIL import Image

from dyetrace.cli.local_client import LocalClient
from dyetrace.errors import DyetraceError
from dyetrace.registry import CARRIERS
from dyetrace.services.assets import assets, tasks
from dyetrace.services.assets.catalogue import StoredCatalogue
from dyetrace.services.assets.screening import screen_the_rest
from dyetrace.services.delivery import copies
from dyetrace.services.people import erasing
from dyetrace.services.traces import traces
from dyetrace.store.tables import Copy, Job
from dyetrace.text import synthetic
from dyetrace.text.plugin import TextCarrier
from dyetrace.tracing.observe import Observed, Observer
from dyetrace.tracing.parts import Note
from tests.servers import names


class Label(LocalClient):
    """Takes and gives bytes."""

    def register(self, master):
        return self.done(assets.submit(self.store, self.caller, BytesIO(master)))

    def give(self, asset, name, format=None):
        issued = copies.issue(self.store, self.caller, asset.id, [name, *names(30)])
        return b"".join(self.copy(issued[0].id, format).whole())

    def trace(self, *leaks, asset=None):
        submitted = traces.submit(self.store, self.caller, list(map(BytesIO, leaks)), asset and asset.id)
        return self.result(self.done(submitted))


@pytest.fixture
def label(store):
    return Label(store)


@contextmanager
def as_the_first_release_registered():
    with patch.object(tasks, "screen", return_value=False):
        yield


def accused(result):
    return sorted(each.recipient for each in result.accused)


def cut(medium, content):
    """The first three fifths."""
    edit = BytesIO()
    if medium == "audio":
        samples, rate = soundfile.read(BytesIO(content))
        soundfile.write(edit, samples[: len(samples) * 3 // 5], rate, format="WAV")
    else:
        picture = Image.open(BytesIO(content))
        picture.crop((0, 0, picture.width * 3 // 5, picture.height)).save(edit, "png")
    return edit.getvalue()


def with_cover(sound, cover):
    samples, rate = soundfile.read(BytesIO(sound))
    soundfile.write(file := BytesIO(), samples, rate, format="FLAC")
    file.seek(0)
    tagged, picture = FLAC(file), Picture()
    picture.type, picture.mime, picture.data = 3, "image/png", cover
    tagged.add_picture(picture)
    file.seek(0)
    tagged.save(file)
    return file.getvalue()


@pytest.mark.parametrize("medium", ["audio", "image"])
def test_a_master_that_was_cut_from_a_copy_is_refused_with_its_recipients_name(label, masters, medium):
    anas = label.give(label.register(masters[medium]), "ana")
    with pytest.raises(DyetraceError, match='issued to "ana"') as refusal:
        label.register(cut(medium, anas))
    assert refusal.value.status == 422
    assert label.register(cut(medium, masters[medium])).registration.is_screened


def test_erasing_a_recipient_takes_their_name_out_of_such_a_refusal(label, masters):
    anas = label.give(asset := label.register(masters["image"]), "ana")
    refused = assets.submit(label.store, label.caller, BytesIO(anas))
    with patch("dyetrace.cli.local_client.jobs.forget"), pytest.raises(DyetraceError):
        label.done(refused)
    with label.store.database.reading() as session:
        ana = session.get_one(
            Copy, copies.issue(label.store, label.caller, asset.id, ["ana"])[0].id
        ).recipient_id
    erasing.erase(label.store, label.caller, ana)
    with label.store.database.reading() as session:
        assert f"issued to {ana}." in session.get_one(Job, refused.job_id).error


@pytest.mark.parametrize("medium", ["audio", "image"])
def test_an_inherited_mark_accuses_nobody_and_hides_nobody(label, masters, medium):
    original = label.register(masters[medium])
    anas, carls = label.give(original, "ana"), label.give(original, "carl")
    with as_the_first_release_registered():
        edit = label.register(cut(medium, anas))
    bens = label.give(edit, "ben")

    result = label.trace(bens)
    assert accused(result) == ["ben"]
    assert [mark.asset_ids for found in result.assets for mark in found.inherited] == [[edit.id]]
    assert "inherited" in result.advice[0]
    assert '"ana"' not in result.model_dump_json()
    assert accused(label.trace(bens, asset=original)) == []
    assert accused(label.trace(cut(medium, anas))) == []
    assert accused(label.trace(anas)) == ["ana"]
    assert accused(label.trace(cut(medium, carls))) == ["carl"]


def test_an_inherited_mark_is_recognised_though_the_leak_does_not_match_the_heir(label, masters):
    anas = label.give(label.register(masters["image"]), "ana")
    with as_the_first_release_registered():
        edit = label.register(cut("image", anas))
    search = Observer._search

    def missing_the_edit(observer, *arguments):
        hints = search(observer, *arguments)
        observer.observed.candidates.discard(edit.id)
        return {track: hint for track, hint in hints.items() if track.asset != edit.id}

    with patch.object(Observer, "_search", missing_the_edit):
        result = label.trace(label.give(edit, "ben"))
    assert (accused(result), result.assets[0].inherited[0].asset_ids) == ([], [edit.id])


@pytest.fixture
def text(tmp_path):
    def written(slots, seed):
        synthetic.write(tmp_path / "text", slots=slots, seed=seed)
        return (tmp_path / "text").read_bytes()

    return written


def test_naming_an_asset_that_the_index_misses_in_its_heir_accuses_nobody(label, text):
    anas = label.give(original := label.register(text(120, 0)), "ana")
    indexed = StoredCatalogue.indexed

    def missing_the_original(*arguments):
        return {number: track for number, track in indexed(*arguments).items() if track.asset != original.id}

    with patch.object(StoredCatalogue, "indexed", missing_the_original):
        heir = label.register(anas + text(5, 1))
        result = label.trace(label.give(heir, "ben"), asset=original)
    assert heir.registration.is_screened
    assert (accused(result), result.assets[0].inherited[0].asset_ids) == ([], [heir.id])


def test_faint_marks_that_many_masters_inherited_do_not_add_up_to_an_accusation(label, text):
    anas = label.give(label.register(text(120, 0)), "ana").split(b" ")
    quotations = [b" ".join(words) for words in np.array_split(np.array(anas, object), 12)]
    quoting = [label.register(quoted + b"\n\n" + text(2, seed)) for seed, quoted in enumerate(quotations, 1)]
    result = label.trace(*(label.give(asset, "ben") for asset in quoting))
    assert "ana" not in accused(result)
    assert any(found.inherited for found in result.assets)


def test_reindexing_clears_the_earlier_masters_that_hold_no_mark(label, masters):
    with as_the_first_release_registered():
        anas = label.give(original := label.register(masters["image"]), "ana")
        clean, heir = (label.register(cut("image", source)) for source in (masters["image"], anas))
    assert dict(screen_the_rest(label.store)) == {original.id: True, clean.id: True, heir.id: False}
    assert dict(screen_the_rest(label.store)) == {heir.id: False}
    bens, unread = label.give(heir, "ben"), Observed(notes=[Note(0, "", "A fault.")], is_complete=False)
    assert accused(label.trace(bens)) == ["ben"]
    with (
        patch("dyetrace.tracing.inheritance.marks_in", return_value=unread),
        pytest.raises(DyetraceError, match="could not be checked"),
    ):
        label.trace(bens)


def test_a_cover_that_was_someones_copy_does_not_accuse_them(label, masters):
    anas = label.give(label.register(masters["image"]), "ana")
    with pytest.raises(DyetraceError, match='issued to "ana"'):
        label.register(with_cover(masters["audio"], anas))
    with as_the_first_release_registered(), patch("dyetrace.audio.plugin.cover_art.of", return_value=[]):
        song = label.register(with_cover(masters["audio"], anas))
    assert accused(label.trace(label.give(song, "ben"))) == ["ben"]


def test_a_cover_carries_its_recipients_mark_as_a_track_of_its_own(label, masters):
    label.register(masters["image"])
    song = label.register(with_cover(masters["audio"], masters["image"]))
    assert [track.carrier for track in song.registration.tracks] == ["audio", "image"]
    assert song.registration.notes == []
    copy = label.give(song, "ana")
    cover = FLAC(BytesIO(copy)).pictures[0].data
    assert cover != masters["image"]
    assert cover in label.give(song, "ana", "mp3")
    (ana,) = (result := label.trace(cover)).accused
    assert (ana.recipient, ana.asset_id, result.assets[0].readings[0].track) == ("ana", song.id, 1)
    assert [[each.recipient for each in part.accused] for part in label.trace(copy).parts] == [["ana"]] * 2


def test_a_cover_that_is_too_small_is_noted(label, masters):
    Image.fromarray(np.arange(64 * 64, dtype=np.uint8).reshape(64, 64)).save(small := BytesIO(), "png")
    (note,) = label.register(with_cover(masters["audio"], small.getvalue())).registration.notes
    assert note.startswith("The cover art goes out without a mark. The picture is too small")


def test_an_asset_keeps_its_version_of_the_carrier_when_a_newer_one_comes(label, tmp_path, monkeypatch):
    class Inverted(TextCarrier):
        version = 2

        def render(self, master, parameters, codeword, *others):
            super().render(master, parameters, ~codeword, *others)

        def read(self, *arguments):
            readings = super().read(*arguments)
            for reading in readings:
                reading.symbols.values[:] *= -1
            return readings

    def registered(seed):
        synthetic.write(tmp_path / "text", slots=300, seed=seed)
        return label.register((tmp_path / "text").read_bytes())

    anas = label.give(old := registered(1), "ana")
    monkeypatch.setitem(CARRIERS, ("text", 2), Inverted())
    bens = label.give(new := registered(2), "ben")
    assert [asset.registration.tracks[0].version for asset in (old, new)] == [1, 2]
    assert accused(label.trace(anas, bens, label.give(old, "carl"))) == ["ana", "ben", "carl"]
    monkeypatch.delitem(CARRIERS, ("text", 2))
    with pytest.raises(DyetraceError, match="later dyetrace"):
        label.trace(bens)
