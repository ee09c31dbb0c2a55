"""How often each decoder accuses any innocent at a nominal 1%, under modelled and unmodelled attacks."""

import numpy as np
import typer

from benchmarks.simulation import simulate
from dyetrace.codes.tardos.decoding import Decoder

BOUND = 0.01
LEAKS = {
    "3 by majority": {"colluders": 3, "attack": "majority", "erasures": 0.05},
    "4 averaging, 5 dB": {"colluders": 4, "attack": "average", "snr_db": 5},
    "20 interleaving": {"colluders": 20},
    "4 by parity": {"colluders": 4, "attack": "parity"},
    "2, a quarter flipped": {"colluders": 2, "flips": 0.25},
}


def main(
    decoder: list[Decoder] | None = None,
    trials: int = 1000,
    length: int = 128,
    recipients: int = 100,
    seed: int = 0,
) -> None:
    decoders = decoder or list(Decoder)
    rng = np.random.default_rng(seed)
    print(f"{f'Leaks of {trials:,}':22}", *(f"{name:>10}" for name in decoders))
    for name, leak in LEAKS.items():
        cases = [simulate(rng, length=length, recipients=recipients, **leak) for _ in range(trials)]
        wrong = (
            sum(bool(case.decode(method, BOUND).accused - case.guilty) for case in cases)
            for method in decoders
        )
        print(f"{name:22}", *(f"{count:10}" for count in wrong), flush=True)


if __name__ == "__main__":
    typer.run(main)
