"""The queries that choose and count a campaign's mails, on PostgreSQL."""

from tests.relay import relaying
from tests.service.label import ANA, BEN, CY, labels


def test_a_campaign_is_mailed_reminded_and_counted(new_database, tmp_path):
    database = {"database_url": new_database("mail"), "secret": "the secret of the tests"}
    with relaying(tmp_path) as relay, labels() as new_label:
        label = new_label(tmp_path, **relay.settings, **database).begin(notice="Keep it to yourself.")
        relay.answers["RCPT", BEN] = ["550 no such\0user"]
        assert (label.ask("preview").json()["to"], label.mail(subject="For\0 you")) == (ANA, 3)
        assert label.statuses() == {ANA: "sent", BEN: "failed", CY: "sent"}
        label.confirm(relay.taken[0].link)
        assert (label.mail("remind"), label.mail(to="failed")) == (1, 1)
        assert (relay.addressees, label.overview()["counts"]["sent"]) == ([ANA, CY, CY, BEN], 3)
