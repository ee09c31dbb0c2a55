"""The work of `dyetrace issue`, and of its dry run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from dyetrace.cli.batch import Batch, Input, save, say
from dyetrace.cli.local_client import LocalClient
from dyetrace.cli.options import opened
from dyetrace.core import limits
from dyetrace.errors import ConflictError
from dyetrace.formats import names
from dyetrace.registry import carrier_of
from dyetrace.services import access
from dyetrace.services.assets.assets import registered
from dyetrace.services.assets.forecasts import forecast
from dyetrace.services.delivery import copies
from dyetrace.services.people import finding, recipients
from dyetrace.services.people.members import Member
from dyetrace.settings import Settings
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset

REMEDY = "If its master has changed, add --replace. Otherwise name another --out."


@dataclass(frozen=True)
class Order:
    """``folders`` has each recipient's, by name."""

    masters: Sequence[Input]
    members: Sequence[Member]
    folders: Mapping[str, Path]
    format: str | None
    replace: bool


def write_copies(order: Order, batch: Batch, store: Store, workspace: str | None) -> None:
    members = _welcome(order, client := LocalClient(store, workspace))
    issued: list[tuple[Input, str, copies.IssuedCopy, dict[str, Any]]] = []

    def register(given: Input) -> None:
        asset = client.asset(given.path)
        names.chosen(order.format, registered(asset).format, registered(asset).formats)
        made, _ = copies.issue_to_list(store, client.caller, asset.id, members)
        registration = registered(access.find(store, client.caller, Asset, asset.id))
        warning = forecast(registration.trial, registration.recipient_count).warning
        remarks = _remarks(given, warning, registration.notes)
        issued.extend((given, name, copy, remarks) for name, copy in made.items())

    def write(given: Input, name: str, copy: copies.IssuedCopy, remarks: dict[str, Any]) -> None:
        file = client.copy(copy.id, order.format)
        target = batch.target(given, order.folders[name], file.suffix)
        save(file, target, overwrite=order.replace, remedy=REMEDY)
        facts = {"asset_id": copy.asset_id, "copy_id": copy.id, "recipient": copy.recipient, "output": target}
        batch.tell(given.path, facts | remarks, f"{copy.recipient} -> {target}")

    for given in batch.each(order.masters, "Registering"):
        batch.attempt(given, partial(register, given))
    for given, name, copy, remarks in batch.each(issued, "Writing copies"):
        batch.attempt(given, partial(write, given, name, copy, remarks))


def rehearse(order: Order, batch: Batch, settings: Settings, workspace: str | None) -> None:
    """Say where each copy would go, and refuse what can be refused without a trial copy."""
    is_deployed = settings.database_url or settings.sqlite_file.exists()
    client = LocalClient(opened(settings, create=True), workspace) if is_deployed else None
    members = _welcome(order, client) if client else order.members

    def survey(given: Input) -> None:
        carrier = carrier_of(given.path)
        with limits.applied(settings.limits):
            found = carrier.survey(given.path)
        suffix = carrier.formats[names.chosen(order.format, found.format, found.formats)].suffix
        asset = client.known_asset(given.path) if client else None
        remarks = _remarks(given, found.caveat, found.notes)
        for name, folder in ((each.name, order.folders[each.name]) for each in members):
            batch.attempt(
                given, partial(plan, given, asset, name, batch.target(given, folder, suffix), remarks)
            )

    def plan(given: Input, asset: Asset | None, name: str, target: Path, remarks: dict[str, Any]) -> None:
        if not target.exists():
            action = "write"
        elif client and asset and _has_copy(client, asset, name):
            action = "compare"
        elif order.replace:
            action = "replace"
        else:
            raise ConflictError(f"{target} exists, with other content. {REMEDY}")
        facts = {"asset_id": asset and asset.id, "recipient": name, "output": target, "would": action}
        batch.tell(given.path, facts | remarks, f"{name} -> {target} (would {action})")

    for given in batch.each(order.masters, "Checking"):
        batch.attempt(given, partial(survey, given))


def _welcome(order: Order, client: LocalClient) -> list[Member]:
    """The members who may have copies. The others are named."""
    with client.store.database.reading() as session:
        barred = recipients.barred(client.store, session, client.caller, order.members)
    for each in order.members:
        if each.identity in barred:
            say(f"{each.name} is left out: they were {barred[each.identity]}.")
    return [each for each in order.members if each.identity not in barred]


def _has_copy(client: LocalClient, asset: Asset, name: str) -> bool:
    first, holders = access.Paging(limit=1), finding.ids_named(client.caller, name)
    return bool(copies.listed(client.store, client.caller, first, asset_id=asset.id, holders=holders))


def _remarks(given: Input, warning: str | None, notes: Sequence[str]) -> dict[str, Any]:
    """Print what the API would say of a master, and give it for the lines of JSON."""
    if warning:
        say(f"{given.path}: warning: {warning}")
    for note in notes:
        say(f"{given.path}: note: {note}")
    return {"warning": warning, "notes": list(notes)}
