"""Text by phrase substitution, over HTTP."""

import textwrap

from dyetrace.text.synthetic import write
from tests.servers import accused, names


def test_a_reflowed_excerpt_names_its_recipient_and_spliced_copies_name_both(client, tmp_path):
    write(tmp_path / "master", slots=900)
    asset = client.register((tmp_path / "master").read_bytes())
    copies = client.issue(asset, names(1000))
    ana, ben = (client.fetch(copy).decode() for copy in copies[:2])
    assert (asset["medium"], asset["forecast"]["warning"], "{" in ana) == ("text", None, False)

    third = len(ana) // 3
    excerpt = textwrap.fill(ana[third : 2 * third].upper().replace("'", "\u2019"), 50, subsequent_indent="> ")
    assert accused(client.trace(asset, excerpt.encode())) == names(1)
    assert sorted(
        accused(client.trace(asset, (ana[: len(ana) // 2] + ben[len(ben) // 2 :]).encode()))
    ) == names(2)
    assert client.trace(asset, (tmp_path / "master").read_bytes())["verdict"] == "inconclusive"


def test_a_text_with_few_alternatives_is_accepted_with_a_warning(client):
    asset = client.register(
        b"The results were {good|fine}, {but|yet} a {big|large} share of the work remains."
    )
    assert (asset["code_length"], asset["forecast"]["largest_coalition"]) == (3, 0)
    assert "more alternatives" in asset["forecast"]["warning"]
