"""The README's commands, as they stand there."""

import re
import subprocess
from pathlib import Path

from tests.servers import program, serving

ROOT = Path(__file__).parents[2]
SERVE, TEST, CALLS = re.findall(r"```sh\n(.*?)\n```", (ROOT / "README.md").read_text(), re.DOTALL)


def test_the_four_calls_lead_from_master_to_name(tmp_path, masters):
    program("curl")
    (tmp_path / "master.wav").write_bytes(masters["audio"])
    with serving(tmp_path / "dyetrace-data", admin_key=None) as service:
        script = CALLS.replace("http://127.0.0.1:8000", service.url)
        said = subprocess.check_output(
            ["sh", "-ec", f"export no_proxy='*'\n{script}"], cwd=tmp_path, text=True
        )
    assert '"accused":[{"recipient":"ana@example.com"' in said


def test_ci_runs_the_readmes_test_command():
    assert TEST in (ROOT / ".ci" / "run").read_text()
