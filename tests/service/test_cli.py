"""The command line."""

import re
import subprocess
import sys

from tests.servers import dyetrace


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
