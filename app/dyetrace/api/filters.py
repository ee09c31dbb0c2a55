"""The filters that several lists share."""

from typing import Annotated, Any

from fastapi import Depends, Query
from sqlalchemy import ColumnElement, Select
from sqlalchemy.orm import InstrumentedAttribute

from dyetrace.api.context import Call
from dyetrace.services import access
from dyetrace.services.people import finding
from dyetrace.store.tables import Searchable

LONGEST_SEARCH = 500


async def _person(
    call: Call,
    recipient: Annotated[str | None, Query(description="A whole name, or an address in any spelling")] = None,
    recipient_id: str | None = None,
) -> Select[str] | None:
    named = finding.ids_named(call.caller, recipient) if recipient else None
    if not recipient_id:
        return named
    ids = finding.ids_of(recipient_id)
    return ids if named is None else ids.where(ids.selected_columns[0].in_(named))


Person = Annotated[Select[str] | None, Depends(_person)]
"""The recipient ids of the person whom the list is narrowed to, if any."""

Search = Annotated[
    str | None,
    Query(max_length=LONGEST_SEARCH, description="Words or parts of words, in any letter case and order"),
]


def among(column: InstrumentedAttribute[Any], ids: Select[str] | None) -> ColumnElement[bool] | None:
    return None if ids is None else column.in_(ids)


def found(table: type[Searchable], *searches: str | None) -> ColumnElement[bool]:
    return access.matching(table, " ".join(filter(None, searches)))
