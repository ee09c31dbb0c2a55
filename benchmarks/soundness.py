"""How often each decoder accuses any innocent at a nominal 1%, under modelled and unmodelled attacks."""

import numpy as np
import typer

from benchmarks.simulation import simulate
from dyetrace.codes.decoding import Decoder

BOUND = 0.01
LEAKS = {
    "3 by majority": {"colluders": 3, "attack": "majority", "erasures": 0.05},
    "4 averaging, 5 dB": {"colluders": 4, "attack": "average", "snr_db": 5},
    "20 interleaving": {"colluders": 20},
    "4 by parity": {"colluders": 4, "attack": "parity"},
    "2, a quarter flipped": {"colluders": 2, "flips": 0.25},
}


def main(trials: int = 1000, length: int = 128, recipients: int = 100, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    print(f"{f'Leaks of {trials:,}':22}", *(f"{decoder:>10}" for decoder in Decoder))
    for name, leak in LEAKS.items():
        cases = [simulate(rng, length=length, recipients=recipients, **leak) for _ in range(trials)]
        wrong = (
            sum(bool(case.decode(decoder, BOUND).accused - case.guilty) for case in cases)
            for decoder in Decoder
        )
        print(f"{name:22}", *(f"{count:10}" for count in wrong), flush=True)


if __name__ == "__main__":
    typer.run(main)
