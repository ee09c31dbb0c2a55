"""A client that openapi-python-client generates from /openapi.json."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import get_type_hints

from tests.servers import ADMIN_KEY, PATIENCE_SECONDS, names, program

PACKAGE = "generated_client"


def test_it_is_made_with_no_warning_and_takes_a_master_through_to_a_name(
    client, masters, tmp_path, monkeypatch
):
    document = client.get("/openapi.json")
    (tmp_path / "openapi.json").write_bytes(document.content)
    command = [program("openapi-python-client"), "generate", "--fail-on-warning", "--meta", "none"]
    command += ["--path", tmp_path / "openapi.json", "--output-path", tmp_path / PACKAGE]
    with_ruff = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    outcome = subprocess.run(command, env=with_ruff, capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    operations = {
        each["operationId"] for methods in document.json()["paths"].values() for each in methods.values()
    }
    modules = {file.stem: file.parent.name for file in (tmp_path / PACKAGE).glob("api/*/[a-z]*.py")}
    assert set(modules) == operations

    monkeypatch.syspath_prepend(tmp_path)
    file = import_module(f"{PACKAGE}.types").File
    generated = import_module(PACKAGE).AuthenticatedClient(
        str(client.base_url), ADMIN_KEY, timeout=PATIENCE_SECONDS, httpx_args={"trust_env": False}
    )

    def call(name, *ids, **body):
        send = import_module(f"{PACKAGE}.api.{modules[name]}.{name}").sync
        hints = get_type_hints(send)
        options = {"body": hints["body"](**body)} if body else {}
        options |= {"prefer": f"wait={PATIENCE_SECONDS}"} if "prefer" in hints else {}
        return send(*ids, client=generated, **options)

    with generated:
        asset = call("register_asset", file=file(masters["image"], "master.png"), title="Generated")
        copy = call("issue_copies", asset.id, recipients=names(20)).items[7]
        leak = call("fetch_copy", copy.id).payload
        trace = call("trace_leak", file=[file(leak, "leak.png")], asset_id=asset.id)
        assert [each.recipient for each in trace.accused] == [names(20)[7]]
        assert call("get_trace", trace.id) == trace
        assert call("get_asset", "ast_0").status == 404
