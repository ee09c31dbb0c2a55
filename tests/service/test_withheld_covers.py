"""A cover that cannot carry a mark stays behind if it is itself a master."""

from io import BytesIO

from mutagen.flac import FLAC

from dyetrace.copying import registering
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies
from tests.service.office import Office
from tests.service.test_relatives import with_cover


def test_an_unmarked_cover_goes_out_only_until_it_is_registered(store, masters, monkeypatch):
    monkeypatch.setattr(registering, "MOST_COVERS", 0)
    office = Office(store)
    ana, ben, *_ = office.issue(with_cover(masters["audio"], masters["image"]), ["ana", "ben"])
    assert [cover.data for cover in FLAC(BytesIO(office.fetch(ana))).pictures] == [masters["image"]]
    office.issue(masters["image"], [])
    assert FLAC(BytesIO(office.fetch(ben))).pictures == []


def test_assembled_copies_leave_out_a_cover_that_is_a_master(store, masters):
    office, song = Office(store), with_cover(masters["audio"], masters["image"])
    office.issue(masters["image"], [])
    asset = office.done(assets.submit(store, office.caller, BytesIO(song), assembled=True))
    copy = office.fetch(*copies.issue(store, office.caller, asset.id, ["ana"]))
    assert len(copy) > 100_000
    assert masters["image"][:1000] not in copy
