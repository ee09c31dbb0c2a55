"""Inserting thousands of rows. SQLAlchemy's work on each would cost more than the database's."""

from collections.abc import Iterable, Sequence

from sqlalchemy.orm import Session

from dyetrace.store.tables import Base

Row = tuple[str | int | bytes | None, ...]


def insert_rows(
    session: Session,
    table: type[Base],
    columns: Sequence[str],
    rows: Iterable[Row],
    *,
    unless_there: bool = False,
    **shared: object,
) -> None:
    """Each row has values for ``columns``, and all have the ``shared`` ones. No default is filled in."""
    connection = session.connection()
    dialect, fixed = connection.dialect, []
    for name, value in shared.items():
        convert = table.__table__.c[name].type.dialect_impl(dialect).bind_processor(dialect)
        fixed.append(convert(value) if convert else value)
    names = [dialect.identifier_preparer.quote(name) for name in (*columns, *shared)]
    places = ["?" if dialect.paramstyle == "qmark" else "%s"] * len(names)
    statement = f"INSERT INTO {table.__tablename__} ({', '.join(names)}) VALUES ({', '.join(places)})"
    if whole := [(*row, *fixed) for row in rows]:
        connection.exec_driver_sql(statement + " ON CONFLICT DO NOTHING" * unless_there, whole)
