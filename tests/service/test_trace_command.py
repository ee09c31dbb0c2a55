"""`dyetrace trace`, on folders as they are found."""

import json
import os
from email.message import EmailMessage

import pytest

from tests.servers import on_the_spot
from tests.service.office import Office, Report, template, zipped


@pytest.fixture
def office(store):
    return Office(store)


@pytest.fixture
def leak(tmp_path):
    (folder := tmp_path / "leak").mkdir()
    (folder / "00-release.nfo").write_text("Greetings to all our friends.")
    return folder


def trace(tmp_path, *arguments):
    return on_the_spot("trace", *arguments, data_dir=tmp_path / "data")


def test_together_each_accused_goes_with_their_own_file_even_in_an_archive_or_a_mail(office, leak, tmp_path):
    ana, bo = map(office.fetch, office.issue(template(tmp_path), ["ana", "bo"], "Memo")[:2])
    (leak / "pack.zip").write_bytes(zipped({"memo\x1b[2J.txt": ana}))
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.com", "b@example.com", "See"
    mail.add_attachment(bo, "application", "octet-stream", filename="m.txt")
    (leak / "sent.eml").write_bytes(bytes(mail))
    (leak / "empty").touch()

    outcome = trace(tmp_path, leak, "--together")
    assert outcome.exit_code == 0, outcome.output
    for words in (
        f"{leak}/pack.zip: made from the copy issued to ana, of “Memo”",
        f"{leak}/sent.eml: made from the copy issued to bo, of “Memo”",
        "  leak/pack.zip/memo\ufffd[2J.txt: matches “Memo”",
        "  leak/00-release.nfo: matches no asset",
        "  note: leak/empty: The file is empty",
        "  advice: ",
    ):
        assert words in outcome.stdout
    facts = json.loads(trace(tmp_path, leak, "--together", "--json").stdout)
    assert (
        facts["matched_files"]
        == [facts["file"], f"{leak}/sent.eml"]
        == [f"{leak}/pack.zip", f"{leak}/sent.eml"]
    )


def test_a_folder_that_matches_nothing_is_reported_as_the_folder(office, leak, tmp_path):
    (leak / "other.txt").write_text("Nothing of the kind.")
    outcome = trace(tmp_path, leak, "--together")
    assert (outcome.exit_code, outcome.stdout.split()[:2]) == (3, [f"{leak}:", "unknown_asset."])


def test_the_line_and_the_report_say_which_of_two_versions_leaked_and_give_one_figure(office, leak, tmp_path):
    first = template(tmp_path, 120)
    old, new = (office.issue(each, ["ana"], "Chapter 1")[0] for each in (first, first + b"\nThe end."))
    (file := leak / "chapter.txt").write_bytes(office.fetch(new))
    line = trace(tmp_path, file, "--evidence", tmp_path / "out").stdout.splitlines()[0]
    (result,) = [json.loads(trace(tmp_path, file, "--json").stdout)]
    registered = result["assets"][0]["registered_at"][:19].replace("T", " ")
    version, odds = f"{new.asset_id}, registered {registered} UTC", result["accused"][0]["odds"]
    assert (version in line, old.asset_id in line, line.endswith(f"at most {odds}.")) == (True, False, True)
    report = Report(next((tmp_path / "out").glob("*.pdf")).read_bytes())
    assert not report.lacks(f"It is a copy of “Chapter 1”, asset {version}", f"at most {odds} (")


def test_a_file_whose_name_is_not_unicode_or_that_cannot_be_opened_stops_nothing(office, leak, tmp_path):
    copy = office.fetch(office.issue(template(tmp_path), ["ana"])[0])
    (leak / os.fsdecode(b"caf\xe9\n.txt")).write_bytes(copy)
    (leak / "gone.png").symlink_to("nowhere")
    outcome = trace(tmp_path, leak, "--together", "--evidence", tmp_path / "out")
    assert (outcome.exit_code, "gone.png: error" in outcome.stderr) == (1, True)
    assert "leak/caf\ufffd\ufffd.txt: matches" in outcome.stdout
    assert on_the_spot("verify", next((tmp_path / "out").glob("*.zip"))).exit_code == 0
