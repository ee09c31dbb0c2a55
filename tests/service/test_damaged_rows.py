"""One flipped bit in a row never gives an untraceable copy or a wrong name. The row is refused by its id."""

import pytest
from sqlalchemy import select, update

from dyetrace.cli.local_client import LocalClient
from dyetrace.errors import DyetraceError
from dyetrace.image.synthetic import paint
from dyetrace.services.admin import audit
from dyetrace.services.delivery import copies
from dyetrace.store.tables import Copy, File, Mark, Recipient, Registration, Role, Track, WrappedKey
from dyetrace.text.synthetic import write
from tests.servers import on_the_spot

OF_THE_ASSET = [Registration.packed_biases, Track.strength, Track.length, WrappedKey.wrapped]


@pytest.fixture
def copy(store, caller, tmp_path):
    write(tmp_path / "memo", slots=200)
    return copies.issue(store, caller, LocalClient(store).asset(tmp_path / "memo").id, ["ana1"])[0]


def flip_a_bit(store, column):
    table = column.class_
    which = [WrappedKey.owner.startswith("ast")] if table is WrappedKey else []
    with store.database.writing() as session:
        match session.scalar(select(column).where(*which)):
            case bytes(value):
                changed = value[:-2] + bytes([value[-2] ^ 1]) + value[-1:]
            case str(value):
                changed = value[:-1] + chr(ord(value[-1]) ^ 1)
            case int(value):
                changed = value ^ 1
            case float(value):
                changed = value / 2
        session.execute(update(table).where(*which).values({column: changed}))


@pytest.mark.parametrize("column", [*OF_THE_ASSET, Copy.codeword], ids=str)
def test_no_copy_is_made_from_a_damaged_row(store, copy, column):
    flip_a_bit(store, column)
    named = copy.id if column is Copy.codeword else copy.asset_id
    with pytest.raises(DyetraceError, match=named):
        LocalClient(store).copy(copy.id)
    assert [named in fault for fault in audit.faults(store)] == [True]


def test_no_codeword_is_drawn_from_damaged_biases(store, caller, copy):
    flip_a_bit(store, Registration.packed_biases)
    with pytest.raises(DyetraceError, match=copy.asset_id):
        copies.issue(store, caller, copy.asset_id, ["ben"])


def test_a_damaged_name_is_never_accused(store, copy, tmp_path):
    (tmp_path / "leak").write_bytes(b"".join(LocalClient(store).copy(copy.id).whole()))
    flip_a_bit(store, Recipient.name)
    outcome = on_the_spot("trace", tmp_path / "leak", data_dir=store.settings.data_dir)
    assert (outcome.exit_code, copy.id in outcome.stderr, "ana0" in outcome.output) == (1, True, False)


def test_the_check_finds_a_changed_piece_of_a_cached_copy(store, copy):
    LocalClient(store).copy(copy.id)
    with store.database.writing() as session:
        piece = session.scalars(select(File).filter_by(role=Role.CACHE)).one()
        piece.sha256 = ""  # as a piece has none
    assert list(audit.faults(store)) == []
    (store.settings.data_dir / "blobs" / piece.name).write_bytes(bytes(piece.size))
    assert [piece.name in fault for fault in audit.faults(store)] == [True]


def test_the_check_finds_a_damaged_fingerprint(store, tmp_path):
    paint(tmp_path / "a.png", size=(320, 256))
    on_the_spot("mark", tmp_path / "a.png", "--out", tmp_path / "out", data_dir=store.settings.data_dir)
    assert list(audit.faults(store)) == []
    flip_a_bit(store, Mark.fingerprint)
    assert [fault.startswith("The mark mrk_") for fault in audit.faults(store)] == [True]
