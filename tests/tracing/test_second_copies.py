"""Pooled tests, when a holder has two copies of an asset."""

import pytest

from dyetrace.tracing.ledger import Entry
from tests.tracing.test_verdicts import FAINT, World, named

ASSETS, OLDER, NEWER = 6, 7, 39


class Doubled(World):
    """The last copy of each asset but the first is a second one of the recipient `7`."""

    def holders(self, asset_id):
        holders = super().holders(asset_id)
        return holders if asset_id == "a0" else [*holders[:NEWER], str(OLDER)]

    def entries_at(self, asset_id, places):
        holders, words = self.holders(asset_id), self.ledgers[asset_id].codewords
        return {
            place: Entry(f"{asset_id}/{place}", holders[place], words[place].tobytes()) for place in places
        }


@pytest.mark.parametrize("leaked", [OLDER, NEWER])
def test_either_set_of_copies_is_pooled_and_each_set_counts_in_the_bound(leaked):
    world = Doubled.of(3, assets=ASSETS)
    places = [OLDER, *[leaked] * (ASSETS - 1)]
    result = world.trace([world.seen(asset, place, 2 * FAINT) for asset, place in enumerate(places)])
    assert list(named(result)) == [str(OLDER)]
    (accused,) = result.accused
    assert sorted(accused.pooled_copy_ids) == [f"a{asset}/{place}" for asset, place in enumerate(places)]
    assert accused.chances == 41 * result.tests.joint_factor  # 40 holders, and one further set
