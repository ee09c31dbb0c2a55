"""A database that was changed behind the service's back must not lead to a wrong name."""

from io import BytesIO

import pytest
from sqlalchemy import delete, update

from dyetrace.services import access
from dyetrace.services.admin import audit
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies
from dyetrace.services.jobs.run import run_job
from dyetrace.services.traces import traces
from dyetrace.store.tables import Copy, Recipient, Trace, Track
from tests.servers import names


@pytest.fixture
def issued(store, caller):
    asset = assets.submit_bare_code(store, caller, 300)
    run_job(store, asset.job_id)
    return copies.issue(store, caller, asset.id, names(8))


def change(store, statement):
    with store.database.writing() as session:
        session.execute(statement)


def traced(store, caller, copy):
    trace = traces.submit(store, caller, [BytesIO(copy.codeword.encode())], copy.asset_id)
    run_job(store, trace.job_id)
    return access.find(store, caller, Trace, trace.id)


def test_a_lost_row_does_not_shift_the_blame_to_a_neighbour(store, caller, issued):
    change(store, delete(Copy).filter_by(id=issued[2].id))
    accused = traced(store, caller, issued[5]).result["accused"]
    assert [each["copy_id"] for each in accused] == [issued[5].id]


@pytest.mark.parametrize(
    "statement",
    [
        delete(Copy).filter_by(number=2),
        update(Copy).filter_by(number=2).values(codeword=bytes(38)),
        update(Recipient).filter_by(name=names(3)[2]).values(name="someone else"),
    ],
)
def test_the_check_finds_a_copy_that_is_not_as_it_was_issued(store, issued, statement):
    assert list(audit.faults(store)) == []
    change(store, statement)
    assert [issued[2].id in fault for fault in audit.faults(store)] == [True]


@pytest.mark.parametrize(
    "statement",
    [delete(Copy).filter_by(number=2), update(Copy).filter_by(number=2).values(codeword=bytes(38))],
)
def test_a_leaker_whose_codeword_was_lost_is_not_missed_without_a_word(store, caller, issued, statement):
    change(store, statement)
    trace = traced(store, caller, issued[2])
    assert (trace.verdict, "lost the codewords of 1 of its copies" in trace.job.error) == (None, True)


def test_a_track_whose_version_was_changed_is_not_misread(store, caller, issued):
    change(store, update(Track).values(version=7))
    trace = traced(store, caller, issued[0])
    assert (trace.verdict, trace.job.error_status, "damaged" in trace.job.error) == (None, 500, True)
