"""Trial copies, on a medium whose mark is only as clear as the test says."""

from dataclasses import replace

import numpy as np
import pytest

from dyetrace.codes.soft import SoftSymbols
from dyetrace.copying.trial import trial_record
from dyetrace.interfaces.embedding import Extent, Format, Reading, Sample, Survey, Trial
from dyetrace.registry import CARRIERS
from dyetrace.services import access
from dyetrace.services.assets import assets
from dyetrace.services.assets.forecasts import forecast
from dyetrace.services.delivery import copies, deliveries
from dyetrace.services.jobs.run import run_job
from dyetrace.store.tables import Asset, Render
from dyetrace.text.bare import BareCarrier

LENGTH = 100


class Faint(BareCarrier):
    """Its clarity is ``at_unit_strength`` times the strength. Its format `coarse` loses the mark."""

    trials = (Trial(1, clarity=30), Trial(2, clarity=30), Trial(3, clarity=15))

    def __init__(self, at_unit_strength):
        self.at_unit_strength = at_unit_strength
        self.formats = {**BareCarrier.formats, "coarse": Format("text/plain", ".txt")}

    def survey(self, master):
        return replace(super().survey(master), formats=list(self.formats))

    def render(self, master, parameters, codeword, target, format, covers=None):
        super().render(master, parameters, codeword & (format != "coarse"), target, format)

    def read(self, leak, master, parameters):
        signs = super().read(leak, master, parameters)[0].symbols.values
        variance = LENGTH / (self.at_unit_strength * parameters.strength) ** 2
        return [Reading(SoftSymbols(signs, np.full(LENGTH, variance)), {})]


@pytest.fixture
def registered(store, caller, monkeypatch):
    def register(clarity):
        monkeypatch.setitem(CARRIERS, (BareCarrier.name, 1), Faint(clarity))
        asset = assets.submit_bare_code(store, caller, LENGTH)
        run_job(store, asset.job_id)
        return access.find(store, caller, Asset, asset.id)

    return register


@pytest.mark.parametrize(("clarity", "strength"), [(40, 1), (20, 2), (6, 3)])
def test_a_weak_mark_is_strengthened_no_more_than_it_needs(registered, clarity, strength):
    assert registered(clarity).registration.tracks[0].strength == strength


def test_a_mark_that_stays_too_weak_is_refused_with_the_reason(store, registered):
    asset = registered(4)
    assert (asset.registration, asset.job.error_status) == (None, 422)
    assert "clarity of 12.0, and 15 is needed" in asset.job.error
    assert not list(store.blobs.names())


def test_a_format_that_loses_the_mark_is_never_delivered(store, caller, registered):
    copy = copies.issue(store, caller, registered(40).id, ["ana"])[0]
    for _ in range(2):
        render = deliveries.request(store, caller, copy.id, "coarse")
        run_job(store, render.job_id)
        render = access.find(store, caller, Render, render.id)
        assert (render.job.files, render.job.error_status) == ([], 422)
        assert "as coarse could not be traced" in render.job.error


def test_a_format_is_tried_with_a_codeword_that_is_nobodys(store, caller, registered, monkeypatch):
    copy, read = copies.issue(store, caller, registered(40).id, ["ana"])[0], []
    monkeypatch.setattr(
        Faint,
        "simulate_channel",
        lambda self, copy, target, keep: read.append(copy.read_text()) or copy.rename(target),
    )
    monkeypatch.setattr(Faint, "render", BareCarrier.render)
    run_job(store, deliveries.request(store, caller, copy.id, "coarse").job_id)
    assert len(read) == 1
    assert read != [copy.codeword]


def test_a_large_master_is_tried_by_its_sample_alone(store, caller, monkeypatch):
    rendered = []

    class Large(Faint):
        def survey(self, master):
            sample = Sample(0.01, lambda target: target.write_bytes(master.read_bytes()))
            return replace(super().survey(master), sample=sample)

        def render(self, master, *arguments):
            rendered.append(master.name)
            super().render(master, *arguments)

    monkeypatch.setitem(CARRIERS, (BareCarrier.name, 1), Large(20))
    asset = assets.submit_bare_code(store, caller, LENGTH)
    run_job(store, asset.job_id)
    registration = access.find(store, caller, Asset, asset.id).registration
    assert (rendered, registration.tracks[0].strength, registration.trial["share"]) == (
        ["sample"] * 2,
        2,
        0.01,
    )


@pytest.mark.parametrize("scattered", [True, False])
def test_a_sample_forecasts_the_same_excerpt_for_any_length_and_no_more_than_the_code_can_do(scattered):
    def foreseen(seconds):
        extent, sample = Extent(seconds, 1, "seconds", scattered), Sample(90 / seconds, print)
        return forecast(trial_record(40, 900, Survey("", [], 1024, extent, {}, sample=sample)), 1000)

    short, long = foreseen(90), foreseen(36_000)
    perfect = forecast(trial_record(1e3, 1024, Survey("", [], 1024, Extent(1, 1, "", scattered), {})), 1000)
    assert long.smallest_excerpt == pytest.approx(short.smallest_excerpt, rel=0.06)
    assert short.largest_coalition < long.largest_coalition <= perfect.largest_coalition
