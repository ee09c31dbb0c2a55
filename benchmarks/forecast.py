"""Holds each master's forecast against traces of its own copies, cut or merged just as far as it allows."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from numpy.random import Generator

from benchmarks.simulation import Case, Ledger, collude, draw_ledger
from dyetrace.codes.tardos.decoding import Decoder
from dyetrace.copying.asset import Track
from dyetrace.copying.trial import settle
from dyetrace.interfaces.embedding import EmbeddingParameters
from dyetrace.registry import carrier_of
from dyetrace.services.assets.forecasts import forecast


def main(masters: list[Path], trials: int = 4, recipients: int = 1000, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    totals = np.zeros(2, int)
    for master in masters:
        carrier = carrier_of(master)
        survey = carrier.survey(master)
        ledger = draw_ledger(rng, survey.code_length, recipients)
        track = Track(
            carrier, EmbeddingParameters(rng.bytes(32), ledger.biases), master.resolve, survey.format
        )
        with TemporaryDirectory() as scratch:
            settled = settle(track, survey, Path(scratch))
        track, said = (
            replace(track, parameters=replace(track.parameters, strength=settled.strength)),
            forecast(settled.record, recipients),
        )
        if not said.smallest_share:
            print(f"{master.name:32} {said.warning}")
            continue
        hits = [
            sum(is_caught(leaked(rng, track, ledger, *limits)) for _ in range(trials))
            for limits in ((1, said.smallest_share), (said.largest_coalition, 1))
        ]
        totals += hits
        print(
            f"{master.name:32} {said.smallest_excerpt:8g} {said.unit}: {hits[0]} of {trials};"
            f" {said.largest_coalition:3} colluders: {hits[1]} of {trials}",
            flush=True,
        )
    print(f"Of {trials * len(masters)}: excerpts named {totals[0]}, coalitions exposed {totals[1]}")


def leaked(rng: Generator, track: Track, ledger: Ledger, colluders: int, keep: float) -> Case:
    """The colluders interleave their symbols, the result is rendered and re-encoded, and the leak is read."""
    case = collude(rng, ledger, colluders=colluders)
    with TemporaryDirectory() as folder:
        copy = Path(folder, "copy")
        track.render(case.symbols.values > 0, copy, track.format)
        return replace(
            case, symbols=track.carrier.read_degraded(copy, track.master(), track.parameters, keep)
        )


def is_caught(case: Case) -> bool:
    accused = case.decode(Decoder.JOINT).accused
    assert accused <= case.guilty, "an innocent was accused"
    return bool(accused)


if __name__ == "__main__":
    typer.run(main)
