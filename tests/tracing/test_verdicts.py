"""From simulated observations to a result: what the order, repeats and number of files may not change."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulation import draw_ledger
from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos import joint
from dyetrace.codes.tardos.decoding import SAFETY_FACTOR, Decoder
from dyetrace.interfaces.embedding import Reading
from dyetrace.tracing.advice import advice
from dyetrace.tracing.catalogue import TrackId
from dyetrace.tracing.ledger import Entry
from dyetrace.tracing.observe import Observation, Observed
from dyetrace.tracing.parts import Part
from dyetrace.tracing.plan import plan
from dyetrace.tracing.trace import conclude

CLEAR, FAINT = 0.05, 45.0  # variances; at 2,048 symbols, a faint reading is too weak to name anyone alone


@dataclass
class World:
    """Assets `a0`, `a1`, ..., each issued to the recipients `0`, `1`, ... It is its own ledger."""

    rng: np.random.Generator
    ledgers: dict

    @classmethod
    def of(cls, seed, assets=3, length=2048, recipients=40):
        rng = np.random.default_rng(seed)
        return cls(rng, {f"a{number}": draw_ledger(rng, length, recipients) for number in range(assets)})

    def codewords(self, asset_id):
        return [self.ledgers[asset_id].codewords]

    def holders(self, asset_id):
        return list(map(str, range(len(self.ledgers[asset_id].codewords))))

    def entry_of(self, asset_id, holder):
        return Entry(f"{asset_id}/{holder}", holder, self.ledgers[asset_id].codewords[int(holder)].tobytes())

    def entries_at(self, asset_id, places):
        return {place: self.entry_of(asset_id, str(place)) for place in places}

    def seen(self, asset, holder, variance):
        """An observation of someone's copy, or with no holder of the master."""
        ledger = self.ledgers[f"a{asset}"]
        length = len(ledger.biases)
        signs = 0 if holder is None else 2.0 * np.unpackbits(ledger.codewords[holder], count=length) - 1
        values = signs + self.rng.normal(0, variance**0.5, length)
        symbols, sha256 = SoftSymbols(values, np.full(length, variance)), hashlib.sha256(values).hexdigest()
        return Observation.of(
            TrackId(f"a{asset}", 0), sha256, "audio", ledger.biases, 0, Reading(symbols, {})
        )

    def asset(self, asset_id):
        return None

    def possible_heirs(self, asset_id):
        return ()

    def trace(self, observations, *, is_complete=True, **options):
        parts = [
            Part(file, f"file {file}", "audio", Path(), each.sha256) for file, each in enumerate(observations)
        ]
        distinct = {each.sha256: each for each in observations}
        observed = Observed(
            parts, dict.fromkeys(distinct, 1), observations=list(distinct.values()), is_complete=is_complete
        )
        return conclude([], observed, self, self, Path(), **options).result


def named(result):
    return {each.recipient: each.false_accusation_bound for each in result.accused}


def findings(result):
    assets = [(each.asset_id, each.verdict, named(each), each.leads) for each in result.assets]
    return result.verdict, list(named(result).items()), [each[:3] for each in assets], result.tests


LEAKS = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from([None, 0, 1, 2]), st.sampled_from([CLEAR, 10, FAINT])),
    min_size=1,
    max_size=5,
)


@pytest.fixture
def short_chains(monkeypatch):
    """For what must hold whether or not the decoder's chains converge."""
    monkeypatch.setattr(joint, "RANKING_STEPS", 200)
    monkeypatch.setattr(joint, "TESTING_STEPS", 50)


@pytest.mark.usefixtures("short_chains")
@settings(max_examples=12, derandomize=True, deadline=None)
@given(leak=LEAKS, seed=st.integers(0, 99), shuffle=st.randoms())
def test_order_and_repetition_change_no_verdict(leak, seed, shuffle):
    world = World.of(seed)
    observations = [world.seen(*each) for each in leak]
    same_bytes = shuffle.choices(observations, k=3)
    other_format = [
        replace(each, sha256=f"{each.sha256} as FLAC") for each in shuffle.choices(observations, k=2)
    ]
    shuffle.shuffle(padded := [*observations, *same_bytes, *other_format])
    assert findings(world.trace(padded)) == findings(world.trace(observations))


@pytest.mark.usefixtures("short_chains")
@settings(max_examples=8, derandomize=True, deadline=None)
@given(padding=LEAKS, seed=st.integers(0, 99))
def test_further_files_cost_a_recipient_only_the_sharing_of_the_bound(padding, seed):
    world = World.of(seed)
    clip = world.seen(0, 7, 10)
    padded = world.trace([*(world.seen(*each) for each in padding), clip])
    factor = max(padded.tests.alone_factor, padded.tests.joint_factor)
    assert named(padded)["7"] <= 1.000001 * factor * named(world.trace([clip]))["7"]
    assert [each.recipient for each in padded.parts[-1].accused] == ["7"]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(leak=LEAKS)
def test_the_tests_shares_add_up_to_no_more_than_the_bound(leak):
    world = World.of(0)
    assert sum(1 / test.factor for test in plan([world.seen(*each) for each in leak]).tests) <= 1 + 1e-12


def test_eight_recipients_whole_copies_are_each_named_by_their_own_file():
    world = World.of(1)
    result = world.trace([world.seen(0, holder, CLEAR) for holder in range(8)])
    assert [[each.recipient for each in part.accused] for part in result.parts] == [
        [str(n)] for n in range(8)
    ]
    assert sorted((each.parts, each.together) for each in result.accused) == [([n], False) for n in range(8)]
    assert sum(lead.accused for lead in result.assets[0].leads) == 8


@pytest.mark.parametrize("assets", [(0, 0, 0, 0, 0, 0), (0, 1, 2, 0, 1, 2)], ids=["fused", "pooled"])
def test_faint_files_name_their_recipient_together_even_beside_clear_copies_of_others(assets):
    world = World.of(2)
    faint = [world.seen(asset, 5, 3 * FAINT) for asset in assets]
    result = world.trace(
        [*faint, *(world.seen(asset, holder, CLEAR) for asset in range(3) for holder in (0, 1))]
    )
    (five,) = (each for each in result.accused if each.recipient == "5")
    assert (named(result).keys(), five.together, sorted(five.parts)) == ({"0", "1", "5"}, True, [*range(6)])
    assert bool(five.pooled_copy_ids) == (len(set(assets)) > 1)
    assert not any(part.accused for part in result.parts[:6])


def test_innocents_are_accused_within_the_bound_when_a_trace_makes_hundreds_of_tests():
    bound, traces, wrong, right = 0.4, 60, 0, 0
    for seed in range(traces):
        world = World.of(seed, assets=4, length=96, recipients=12)
        leak = [world.seen(number % 4, number % 3, 1.0) for number in range(200)]
        result = world.trace(leak, decoder=Decoder.SYMMETRIC, bound=bound)
        assert result.tests.alone + result.tests.joint > 200
        wrong, right = (
            wrong + bool(named(result).keys() - set("012")),
            right + len(named(result).keys() & set("012")),
        )
    assert wrong <= bound / SAFETY_FACTOR * traces
    assert right > 2 * traces, "a test that never accuses would prove nothing"


def test_a_leak_is_never_called_unmarked_while_candidates_were_left_untried():
    world = World.of(3)
    master = [world.seen(0, None, CLEAR)]
    assert world.trace(master).verdict == "unmarked"
    assert world.trace(master, is_complete=False).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("length", "leak", "verdict", "words"),
    [
        (2048, [(0, 1, CLEAR)], "attributed", "not cleared"),
        (2048, [(0, 1, 500)], "inconclusive", "less damaged"),
        (16, [(0, 1, 0.01)], "inconclusive", "16 symbols are too few"),
        (2048, [(0, None, CLEAR)], "unmarked", "damage"),
        (2048, [], "unknown_asset", "Nothing in the leak matched"),
    ],
)
def test_every_verdict_has_advice_that_is_true_for_it(length, leak, verdict, words):
    world = World.of(4, length=length)
    result = world.trace([world.seen(*each) for each in leak])
    said = " ".join(advice(result))
    assert (result.verdict, words in said) == (verdict, True)
    assert ("less damaged" in said) == (words == "less damaged")


def test_parts_that_match_nothing_are_mentioned_beside_a_verdict_on_others():
    world = World.of(4)
    result = world.trace([world.seen(0, None, CLEAR)])
    assert "matched no asset" not in " ".join(advice(result))
    result.parts.append(result.parts[0].model_copy(update={"verdict": "unknown_asset", "asset_ids": []}))
    assert "1 of the 2 parts matched no asset" in " ".join(advice(result))
