"""How often one of five interleaving colluders among a million is accused, at 1e-6 and 10 dB a symbol."""

import numpy as np
import typer

from benchmarks.simulation import collude, draw_ledger
from dyetrace.codes.tardos.decoding import Decoder

TRIALS_PER_LEDGER = 20  # drawing a million codewords takes longer than decoding them


def main(
    decoder: Decoder, lengths: list[int], trials: int = 100, recipients: int = 10**6, seed: int = 0
) -> None:
    rng = np.random.default_rng(seed)
    for length in lengths:
        caught = wrong = 0
        for trial in range(trials):
            if trial % TRIALS_PER_LEDGER == 0:
                ledger = draw_ledger(rng, length, recipients)
            case = collude(rng, ledger, colluders=5, snr_db=10)
            accused = case.decode(decoder).accused
            caught += bool(accused & case.guilty)
            wrong += bool(accused - case.guilty)
        print(
            f"{length} symbols: a colluder accused in {caught} of {trials}, an innocent in {wrong}",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
