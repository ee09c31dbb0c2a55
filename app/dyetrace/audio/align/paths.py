"""The best path through a matrix of similarities between a leak's frames and a master's (Viterbi)."""

from collections.abc import Iterator

import numpy as np

from dyetrace.core.arrays import Floats, Integers

CHANCE_SIMILARITY = 0.1  # a frame must be more similar than this to be worth matching
SLIP_COST = 0.25  # for repeating or skipping one frame, as a change of tempo does
JUMP_COST = 3.0  # for continuing anywhere else in the master, as after a cut


def best_path(similarities: Floats) -> tuple[float, list[tuple[Integers, Integers]]]:
    """The path's score, and its unbroken runs as (rows, columns). Rows that match nothing are in no run."""
    rows, columns = similarities.shape
    # totals[r + 1, c + 2] is the best score of a path that has row r at column c.
    totals = np.full((rows + 1, columns + 2), -np.inf, np.float32)
    totals[1:, 2:] = similarities - np.float32(CHANCE_SIMILARITY)
    best = np.zeros(rows + 1, np.float32)
    for row in range(rows):
        before = totals[row]
        arrival = np.maximum(before[2:], before[:-2])
        arrival -= SLIP_COST
        np.maximum(arrival, before[1:-1], out=arrival)
        totals[row + 1, 2:] += np.maximum(arrival, best[row] - JUMP_COST, out=arrival)
        best[row + 1] = max(best[row], totals[row + 1].max())
    return float(best[-1]), list(_runs(totals, best))[::-1]


def _runs(totals: Floats, best: Floats) -> Iterator[tuple[Integers, Integers]]:
    """Walk back from the end, taking at each step the move that gave the total."""
    row = len(best) - 1
    while row > 0:
        if best[row] == best[row - 1]:
            row -= 1
            continue
        visited = [int(totals[row].argmax())]
        while True:
            row -= 1
            skipped, stepped, stayed = totals[row, visited[-1] - 2 : visited[-1] + 1].tolist()
            total, move = max((stepped, 1), (stayed - SLIP_COST, 0), (skipped - SLIP_COST, 2))
            if total < best[row] - JUMP_COST:
                break
            visited.append(visited[-1] - move)
        yield row + np.arange(len(visited)), np.array(visited[::-1]) - 2
