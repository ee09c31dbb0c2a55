"""`dyetrace issue` on folders as people keep them, and what the file commands take as input."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, PngImagePlugin

from dyetrace.cli.batch import inputs
from dyetrace.image.synthetic import paint
from dyetrace.text.synthetic import write
from tests.servers import accused, on_the_spot


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.delenv("DYETRACE_DATA_DIR", raising=False)


def memo(name, seed=0):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write(Path(name), slots=200, seed=seed)


def issue(*arguments, out="../out", to=("a",)):
    return on_the_spot("issue", *arguments, *(f"--to={name}" for name in to), "--out", out)


def written(out="../out"):
    return {
        file.relative_to(out).as_posix(): file.read_bytes() for file in Path(out).rglob("*") if file.is_file()
    }


def listed(*arguments):
    return [json.loads(line) for line in on_the_spot("assets", "--json", *arguments).stdout.splitlines()]


def traced(file):
    return json.loads(on_the_spot("trace", file, "--json").stdout)


@pytest.mark.parametrize("out", ["../out", "out"])
def test_a_second_run_takes_neither_the_data_folder_nor_the_copies_as_masters(out):
    memo("memo.txt")
    assert issue(".", out=out, to="ab").exit_code == 0
    first = written(out)
    assert on_the_spot("backup", "backup").exit_code == 0
    for paths in (["."], [*Path().iterdir()]):  # the second as a shell's `*` gives them
        assert issue(*paths, out=out, to="ab").exit_code == 0
        assert (written(out), len(listed())) == (first, 1)
    assert sorted(first) == ["a/memo.txt", "b/memo.txt"]
    assert accused(traced(f"{out}/a/memo.txt")) == ["a"]


def test_no_path_leads_into_a_data_folder_or_the_output(monkeypatch):
    def taken(*paths, output=None):
        return [given.path.as_posix() for given in inputs([*map(Path, paths)], output and Path(output))]

    evidence = f"trc_{'0' * 30}-evidence.zip"
    for name in ("one.txt", "kept/blobs/cache/x", "kept/secret", "kept/two.txt", "out/a/one.txt", evidence):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    monkeypatch.setenv("DYETRACE_DATA_DIR", "kept")
    for link, target in {"cache": "kept/blobs/cache", "copy": "out/a/one.txt", "loop": "."}.items():
        Path(link).symlink_to(target)
    assert taken(".", output="out") == ["one.txt", evidence]
    assert taken("kept", "kept/secret", "kept/blobs/cache/x") == ["kept/two.txt"]
    assert evidence not in taken(".", output=".")
    assert issue(".", out=".").exit_code == 2


def test_warnings_and_notes_are_printed():
    Path("short.txt").write_text("A {big|large} dog, a {small|little} cat and a {quick|fast} fox met there.")
    cartoon = Image.new("RGB", (640, 480), "white")
    ImageDraw.Draw(cartoon).ellipse((100, 60, 520, 420), fill="black")
    cartoon.save("cartoon.png")
    paint(Path("photo.png"), size=(320, 256))
    (caption := PngImagePlugin.PngInfo()).add_text("Description", "A caption")
    Image.open("photo.png").save("photo.png", pnginfo=caption)

    assert "short.txt: warning: This asset carries too few symbols" in issue("short.txt").stderr
    assert "cartoon.png: warning: " in issue("cartoon.png").stderr
    for _ in range(2):  # also when the master is registered already
        outcome = issue("photo.png", "--format", "webp", "--json")
        assert "photo.png: note: In a format other than the master's" in outcome.stderr
        assert "other than the master's" in json.loads(outcome.stdout)["notes"][0]


def test_no_media_goes_undelivered_without_a_failure_and_sidecars_are_passed_over():
    for seed, name in enumerate(("../elsewhere/linked.txt", "...and the winner is.txt", ".38 Special/x.txt")):
        memo(name, seed)
    Path("more").symlink_to("../elsewhere")
    Path("photo.xmp").write_text('<x:xmpmeta xmlns:x="adobe:ns:meta/"/>')
    for junk in ("._photo.jpg", ".DS_Store", "Thumbs.db", "project.bin", ".private.jpg"):
        Path(junk).write_bytes(bytes(range(32)) * 9)
    outcome = issue(".")
    assert (outcome.exit_code, outcome.stderr.splitlines()[-1]) == (0, "In all: 3 written, 3 skipped.")
    assert ".private.jpg: skipped: It is hidden" in outcome.stderr
    assert sorted(written()) == ["a/...and the winner is.txt", "a/.38 Special/x.txt", "a/more/linked.txt"]

    Path("corrupt.JPG").write_bytes(bytes(999))
    Path("empty.wav").touch()
    Path("unplugged").symlink_to("/no/such/disk")
    outcome = issue(".")
    assert outcome.exit_code == 1
    assert outcome.stderr.endswith("3 written, 3 skipped, 3 failed (corrupt.JPG, empty.wav, unplugged).\n")


def test_files_of_one_name_get_distinct_names():
    for seed, name in enumerate(("x/memo.txt", "y/memo.txt", "y/other.md", "y/other.txt")):
        memo(name, seed)
    assert issue("x", "y").exit_code == 0
    first = written()
    assert sorted(first) == ["a/other (2).txt", "a/other.txt", "a/x/memo.txt", "a/y/memo.txt"]
    assert len(set(first.values())) == 4
    assert (issue("y", "x").exit_code, written()) == (0, first)


def test_a_changed_master_is_replaced_on_request_and_its_earlier_copies_still_trace():
    memo("in/memo.txt", 1)
    memo("in/same.txt", 2)
    planned = issue("in", "--dry-run", "--json")
    assert [json.loads(line)["would"] for line in planned.stdout.splitlines()] == ["write"] * 2
    assert (Path("dyetrace-data").exists(), Path("../out").exists()) == (False, False)
    assert issue("in").exit_code == 0
    assert sorted(json.loads(line)["output"] for line in planned.stdout.splitlines()) == [
        f"../out/{name}" for name in sorted(written())
    ]
    first = written()
    shutil.copy("../out/a/memo.txt", "../earlier")
    memo("in/memo.txt", 3)

    assert "add --replace" in issue("in", "--dry-run").stderr
    planned = issue("in", "--dry-run", "--replace", "--json")
    assert [json.loads(line)["would"] for line in planned.stdout.splitlines()] == ["replace", "compare"]
    assert len(listed()) == 2
    refused = issue("in")
    assert (refused.exit_code, "add --replace" in refused.stderr, written()) == (1, True, first)

    assert issue("in", "--replace").exit_code == 0
    assert [name for name, content in written().items() if content != first[name]] == ["a/memo.txt"]
    old, new = listed("--title", "MEMO")
    assert [traced(file)["asset_id"] for file in ("../earlier", "../out/a/memo.txt")] == [
        old["id"],
        new["id"],
    ]
    assert on_the_spot("assets").stdout.splitlines()[0].split()[::4] == [old["id"], "1"]
