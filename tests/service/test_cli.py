"""The command line."""

import json
import re
import subprocess
import sys
from pathlib import Path

from dyetrace.text.synthetic import write
from tests.servers import accused, dyetrace, on_the_spot


def test_the_demo_makes_its_own_media_and_names_each_leaker():
    outcome = dyetrace("demo")
    assert outcome.returncode == 0, outcome.stderr
    leakers = re.findall(r"(\S+) passes theirs on", outcome.stdout)
    assert len(leakers) == 2
    assert re.findall(r"issued to (\S+)\.", outcome.stdout) == leakers


def test_the_demo_says_why_a_file_will_not_do(tmp_path, masters):
    (tmp_path / "cut.png").write_bytes(masters["image"][:5000])
    outcome = dyetrace("demo", tmp_path / "cut.png")
    assert (outcome.returncode, "truncated" in outcome.stderr, "Traceback" in outcome.stderr) == (
        1,
        True,
        False,
    )


def test_a_bad_setting_is_named_and_its_value_is_not_shown(tmp_path):
    outcome = dyetrace("serve", data_dir=tmp_path, secret="hunter2")
    assert (outcome.returncode, "DYETRACE_SECRET" in outcome.stderr, "hunter2" in outcome.stderr) == (
        1,
        True,
        False,
    )


def test_a_blank_admin_key_does_not_open_the_service(tmp_path):
    outcome = dyetrace("serve", "--port", 0, data_dir=tmp_path, admin_key=" ")
    assert (outcome.returncode, "DYETRACE_ADMIN_KEY" in outcome.stderr) == (1, True)


def test_a_mistyped_folder_does_not_become_a_new_deployment(tmp_path):
    outcome = dyetrace("keys", "create", "ana", "--data-dir", tmp_path / "typo")
    assert (outcome.returncode, "holds no deployment" in outcome.stderr) == (1, True)
    assert not (tmp_path / "typo").exists()


def test_the_command_line_starts_without_numerical_libraries():
    probe = "import sys, dyetrace.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0


def lines(outcome):
    return {Path(line["file"]).name: line for line in map(json.loads, outcome.stdout.splitlines())}


def test_a_folder_is_marked_and_detected_with_telling_exit_codes(tmp_path, masters):
    (source := tmp_path / "in" / "art").mkdir(parents=True)
    (source / "cover.png").write_bytes(masters["image"])
    (source / "notes.txt").write_text("Not media.")
    data, out = {"data_dir": tmp_path / "data"}, tmp_path / "in" / "out"
    marking = on_the_spot("mark", tmp_path / "in", "--out", out, "--json", **data)
    assert (marking.exit_code, "skipped" in lines(marking)["notes.txt"]) == (0, True)

    detecting = on_the_spot("detect", out, "--json", **data)
    [found] = lines(detecting)["cover.png"]["marks"]
    assert (detecting.exit_code, found["payload"]) == (0, lines(marking)["cover.png"]["payload"])
    assert on_the_spot("detect", source / "cover.png", **data).exit_code == 3
    assert on_the_spot("detect", source / "notes.txt", out, **data).exit_code == 1

    over_its_source = on_the_spot("mark", source, "--out", source, **data)
    assert (over_its_source.exit_code, "exists" in over_its_source.stderr) == (1, True)
    assert (source / "cover.png").read_bytes() == masters["image"]


def test_copies_are_issued_to_folders_of_their_own_and_traced(tmp_path):
    write(tmp_path / "memo.txt", slots=300)
    (tmp_path / "list.csv").write_text("recipient\n../ana\n..\\ana\nBen\nben\n")
    data, out = {"data_dir": tmp_path / "data"}, tmp_path / "out"
    command = (
        "issue",
        tmp_path / "memo.txt",
        "--recipients",
        tmp_path / "list.csv",
        "--to",
        "cy\x1b[2J",
        "--json",
    )
    issued = [json.loads(line) for line in on_the_spot(*command, "--out", out, **data).stdout.splitlines()]
    assert len({folder.name.casefold() for folder in out.iterdir()}) == len(issued) == 5
    for each in issued:
        traced = on_the_spot("trace", each["output"], "--json", **data)
        assert (traced.exit_code, accused(lines(traced)["memo.txt"])) == (0, [each["recipient"]])
    assert "\x1b" not in on_the_spot("trace", issued[0]["output"], **data).stdout
    assert on_the_spot("trace", tmp_path / "list.csv", **data).exit_code == 3

    again = on_the_spot(*command, "--out", out, **data).stdout.splitlines()
    assert [json.loads(line)["copy_id"] for line in again] == [each["copy_id"] for each in issued]
