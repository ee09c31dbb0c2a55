"""What `dyetrace demo` does and says."""

import secrets
from math import ceil, log10
from pathlib import Path
from tempfile import TemporaryDirectory

from typer import echo

from dyetrace.audio.synthetic import compose
from dyetrace.cli.local_client import LocalClient
from dyetrace.image.synthetic import paint
from dyetrace.registry import newest
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies
from dyetrace.services.traces import traces
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store

RECIPIENTS = [f"recipient-{number:03}@example.com" for number in range(1000)]
SHARE_KEPT = 0.6


def tell(file: Path | None) -> bool:
    """Run the demo on a file, or on media made for it. True if each leak named its leaker alone."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        masters = [file] if file else [folder / "tune.wav", folder / "landscape.png"]
        if not file:
            compose(masters[0])
            paint(masters[1])
        client = LocalClient(open_store(Settings.model_construct(data_dir=folder / "data")))
        outcomes = [_story(client, master, folder) for master in masters]
    return all(outcomes)


def _story(client: LocalClient, master: Path, folder: Path) -> bool:
    asset = client.asset(master)
    length = assets.registered(asset).code_length
    echo(f"Registered {master.name!r} ({asset.medium}), with a code of {length:,} symbols.")

    leaked = secrets.choice(copies.issue(client.store, client.caller, asset.id, RECIPIENTS))
    echo(f"Issued {len(RECIPIENTS):,} copies. {leaked.recipient} passes theirs on,")
    with (folder / "copy").open("wb") as copy:
        copy.writelines(client.copy(leaked.id).whole())
    newest()[str(asset.medium)].simulate_channel(folder / "copy", folder / "leak", SHARE_KEPT)
    echo(f"cut to {SHARE_KEPT:.0%} and re-encoded.")

    with (folder / "leak").open("rb") as content:
        result = client.result(client.done(traces.submit(client.store, client.caller, [content])))
    echo(f"The trace's verdict: {result.verdict}.")
    for accused in result.accused:
        echo(f"  Made from the copy issued to {accused.recipient}.")
        exponent = ceil(log10(accused.false_accusation_bound))
        echo(f"  The chance that any innocent would match this well is below 1e{exponent}.")
    echo()
    return [accused.recipient for accused in result.accused] == [leaked.recipient]
