"""Queries for the recipient ids of a person, to be used as in ``Link.recipient_id.in_(...)``."""

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import aliased

from dyetrace.core import addresses
from dyetrace.services.access import Caller, matching
from dyetrace.store.tables import Recipient


def ids_of(recipient_id: str) -> Select[str]:
    """All ids of the person who has this one."""
    return _of_people(Recipient.id == recipient_id)


def ids_named(caller: Caller, name: str) -> Select[str]:
    """Those of the person with this name, in any spelling."""
    return _of_people(
        Recipient.workspace_id == caller.workspace_id, Recipient.identity == addresses.identity(name)
    )


def ids_matching(caller: Caller, words: str) -> Select[str]:
    """Those of everyone whose name, address or details hold the words."""
    return _of_people(Recipient.workspace_id == caller.workspace_id, matching(Recipient, words))


def _of_people(*conditions: ColumnElement[bool]) -> Select[str]:
    same = aliased(Recipient)
    return select(same.id).where(
        same.person_id.in_(select(Recipient.person_id).where(*conditions).correlate(None))
    )
