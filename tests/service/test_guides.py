"""The guides' commands and the library's example, as they stand in the docs."""

import csv
import json
import os
import re
import subprocess
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from dyetrace.audio.synthetic import compose
from tests.servers import DYETRACE, accused, environment, names, program, refusal
from tests.service.test_round_trip import clipped_to_mp3

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)\n```", (DOCS / page).read_text(), re.DOTALL))


@pytest.fixture
def follow(service, tmp_path):
    """Runs a guide in a folder, with a key that has only the scope that the guide asks for."""
    program("curl"), program("jq")

    def run(guide, workspace):
        [scope] = re.findall(r"the\sscope `(\w+)`", (DOCS / "guides" / guide).read_text())
        script = blocks(f"guides/{guide}", "sh").replace("http://127.0.0.1:8000", service.url)
        path = f"{Path(DYETRACE).parent}{os.pathsep}{os.environ['PATH']}"
        variables = environment() | {
            "KEY": service.new_key(workspace, [scope]),
            "PATH": path,
            "no_proxy": "*",
        }
        return subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=variables, text=True)

    return run


def test_an_album_goes_to_400_journalists_and_a_leaked_track_is_brought_to_a_lawyer(
    service, follow, tmp_path
):
    (tmp_path / "album").mkdir()
    for seed, title in enumerate(["1. Dusk, at last", "2. Dawn; again"]):
        compose(tmp_path / "album" / f"{title}.wav", seconds=11, seed=20 + seed)
    rows = [f"Journalist {number};{name}" for number, name in enumerate([*names(400), names(1)[0].upper()])]
    (tmp_path / "press.csv").write_text("\r\n".join(["Name;Email", *rows]), "utf-8-sig")
    assert '"added":400,"merged":1' in follow("promo.md", "a promoter")

    with (tmp_path / "links.csv").open(encoding="utf-8-sig", newline="") as file:
        links = list(csv.DictReader(file))
    assert (len(links), links[123]["Name"], links[-1]["recipient"]) == (
        401,
        "Journalist 123",
        "late@example.com",
    )
    with (
        service.client(None) as journalist,
        ZipFile(BytesIO(journalist.get(f"{links[123]['link']}/zip").content)) as album,
    ):
        assert album.namelist() == ["1. Dusk, at last.mp3", "2. Dawn; again.mp3"]
        (tmp_path / "leak").write_bytes(clipped_to_mp3(album.read(album.namelist()[1])))

    assert f"Made from the copy issued to {links[123]['recipient']}." in follow(
        "investigator.md", "a promoter"
    )
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def test_a_sale_gets_a_copy_that_traces_to_its_order_even_after_a_refund(service, follow, tmp_path):
    compose(tmp_path / "book.mp3", seconds=20, seed=30)
    follow("shop.md", "a bookshop")
    with service.client(service.new_key("a bookshop")) as client:
        assert refusal(client.get(json.loads((tmp_path / "link.json").read_text())["url"]), 410)
        assert accused(client.search((tmp_path / "bought.mp3").read_bytes())) == ["order-1042"]


def test_an_order_of_two_items_gets_two_links(service, follow, tmp_path):
    for seed in (31, 32):
        compose(tmp_path / "book.mp3", seconds=10, seed=seed)
        assert "/l/" in follow("shop.md", "a shop with two books")
    with service.client(service.new_key("a shop with two books")) as client:
        assert len({link["copy_id"] for link in client.everything("/v1/links", recipient="order-1042")}) == 2


def test_the_librarys_example_runs(tmp_path, masters, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photo.png").write_bytes(masters["image"])
    Path("song.wav").write_bytes(masters["audio"])
    exec(blocks("marks.md", "python"), results := {})
    assert results["found"].payload == "0123456789abcdef"
    exec(blocks("library.md", "python"), results)
    assert results["result"].verdict == "attributed"


def test_every_link_in_the_docs_leads_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.rglob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings
                ], (page.name, anchor)
