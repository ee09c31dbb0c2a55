"""People on PostgreSQL, whose `C` locale knows the case of no letter outside ASCII."""

from dyetrace.services import access
from dyetrace.services.admin import keys
from dyetrace.services.delivery import copies
from dyetrace.services.people import campaigns, erasing, rosters
from tests.upkeep import issue_one, opened


def test_someone_is_found_in_any_script_and_stays_out_once_erased(new_database, tmp_path):
    settings = {
        "data_dir": tmp_path,
        "database_url": new_database("people"),
        "secret": "the secret of the tests",
    }
    copy, listed = issue_one(settings, "ez@example.com"), rosters.typed("Émile Иванов <EZ@example.com>")
    with opened(settings) as store:
        caller, plan = keys.operator(store), {"title": "Été", "asset_ids": [copy.asset_id]}
        campaigns.create(store, caller, listed, plan)
        assert copies.listed(store, caller, access.Paging(), search="ÉMILE иван") == [copy]
        erasing.erase(store, caller, copy.recipient_id)
        assert campaigns.create(store, caller, listed, plan)[1].left_out == {"EZ@example.com": "erased"}
