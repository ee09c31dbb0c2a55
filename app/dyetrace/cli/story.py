"""What `dyetrace demo` does and says."""

import secrets
from math import ceil, log10
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from typer import echo

from dyetrace.audio.synthetic import compose
from dyetrace.errors import DyetraceError
from dyetrace.image.synthetic import paint
from dyetrace.services import access, assets, copies, deliveries, traces
from dyetrace.services.work.media import MEDIA
from dyetrace.services.work.run import run_job
from dyetrace.settings import Settings
from dyetrace.store.opening import Store, open_store
from dyetrace.store.tables import Status, Worked

RECIPIENTS = [f"recipient-{number:03}@example.com" for number in range(1000)]
SHARE_KEPT = 0.6

Resource = TypeVar("Resource", bound=Worked)


def tell(file: Path | None) -> bool:
    """Run the demo on a file, or on media made for it. True if each leak named its leaker alone."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        masters = [file] if file else [folder / "tune.wav", folder / "landscape.png"]
        if not file:
            compose(masters[0])
            paint(masters[1])
        story = _Story(open_store(Settings.model_construct(data_dir=folder / "data")), folder / "leak")
        outcomes = [story.tell(master) for master in masters]
    return all(outcomes)


class _Story:
    def __init__(self, store: Store, leak: Path) -> None:
        caller = access.authenticate(store, access.create_key(store, access.FIRST_WORKSPACE, "demo"))
        assert caller
        self._store, self._caller, self._leak = store, caller, leak

    def tell(self, master: Path) -> bool:
        store, caller = self._store, self._caller
        with master.open("rb") as content:
            asset = self._done(assets.submit(store, caller, content))
        length = assets.registered(asset).code_length
        echo(f"Registered {master.name!r} ({asset.medium}), with a code of {length:,} symbols.")

        leaked = secrets.choice(copies.issue(store, caller, asset.id, RECIPIENTS))
        echo(f"Issued {len(RECIPIENTS):,} copies. {leaked.recipient} passes theirs on,")
        delivery = deliveries.locate(store, self._done(deliveries.request(store, caller, leaked.id)))
        MEDIA[str(asset.medium)].wear(delivery.path, self._leak, SHARE_KEPT)
        echo(f"cut to {SHARE_KEPT:.0%} and re-encoded.")

        with self._leak.open("rb") as content:
            trace = self._done(traces.submit(store, caller, content, asset.id))
        assert trace.findings
        names = traces.names_in(store, [trace])
        accused = {names[lead["copy_id"]]: lead["bound"] for lead in trace.findings["leads"] if lead["bound"]}
        echo(f"The trace's verdict: {trace.findings['verdict']}.")
        for name, bound in accused.items():
            echo(f"  Made from the copy issued to {name}.")
            echo(f"  The chance that any innocent would match this well is below 1e{ceil(log10(bound))}.")
        echo()
        return set(accused) == {leaked.recipient}

    def _done(self, resource: Resource) -> Resource:
        while resource.job.status == Status.QUEUED:
            run_job(self._store, resource.job_id)
            resource = access.find(self._store, self._caller, type(resource), resource.id)
        if resource.job.error:
            raise DyetraceError(resource.job.error)
        return resource
