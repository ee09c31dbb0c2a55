"""Assets have tracks, and a trace's result has parts and is stored whole."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

NUMBER, TEXT = sa.BigInteger, sa.String
UNMARKED_COVER = (
    "Any cover art goes out without a mark, since this asset was registered before covers were marked."
    " Register the master again to have it marked."
)


def upgrade() -> None:
    tracks()
    results()
    caches()


def caches() -> None:
    """They are made again. Some were made from samples that version 0.1 misread."""
    op.execute("UPDATE files SET job_id = NULL, expires_at = '2000-01-01 00:00:00' WHERE role = 'cache'")
    op.execute("DELETE FROM jobs WHERE kind IN ('render', 'export')")


def tracks() -> None:
    op.create_table(
        "tracks",
        sa.Column("asset_id", TEXT, sa.ForeignKey("registrations.asset_id"), primary_key=True),
        sa.Column("number", NUMBER, primary_key=True),
        sa.Column("carrier", TEXT, nullable=False),
        sa.Column("version", NUMBER, nullable=False),
        sa.Column("length", NUMBER, nullable=False),
        sa.Column("strength", sa.Double, nullable=False),
        sa.Column("format", TEXT, nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
    )
    op.execute(
        "INSERT INTO tracks (asset_id, number, carrier, version, length, strength, format, sha256)"
        " SELECT id, 0, medium, format_version, code_length, strength, format, master_sha256"
        " FROM registrations JOIN assets ON id = asset_id"
    )
    op.drop_column("registrations", "format_version")
    op.drop_column("registrations", "strength")
    op.add_column(
        "registrations", sa.Column("is_screened", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("index_entries", sa.Column("track", NUMBER, nullable=False, server_default="0"))
    registrations = sa.table("registrations", sa.column("asset_id"), sa.column("notes", sa.JSON))
    recordings = registrations.c.asset_id.in_(sa.text("SELECT id FROM assets WHERE medium = 'audio'"))
    for asset_id, notes in op.get_bind().execute(registrations.select().where(recordings)).all():
        op.execute(registrations.update().filter_by(asset_id=asset_id).values(notes=[*notes, UNMARKED_COVER]))


def results() -> None:
    op.add_column("traces", sa.Column("leak_names", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("traces", sa.Column("result", sa.JSON))
    documents = (sa.column(name, sa.JSON) for name in ("leak_sha256s", "accusations", "leak_names", "result"))
    traces = sa.table("traces", sa.column("id"), sa.column("job_id"), sa.column("verdict"), *documents)
    for trace in op.get_bind().execute(traces.select()).all():
        names = [f"file {place}" for place, _ in enumerate(trace.leak_sha256s, 1)]
        result = {"result": _result(trace, names)} if trace.verdict else {}
        op.execute(traces.update().filter_by(id=trace.id).values(leak_names=names, **result))
    op.drop_column("traces", "accusations")
    for column in ("rank", "trace_number", "verdict", "details"):
        op.drop_column("findings", column)


def _rows(query: str, **values: str) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query).columns(details=sa.JSON), values))


def _named(copy_id: str, bound: float) -> dict[str, Any]:
    """A copy whose row was lost goes by its id, so that it cannot stop the upgrade."""
    rows = _rows("SELECT recipient_id, asset_id FROM copies WHERE id = :id", id=copy_id)
    recipient, asset_id = rows[0] if rows else (copy_id, "")
    return {
        "recipient": recipient,
        "copy_id": copy_id,
        "asset_id": asset_id,
        "false_accusation_bound": bound,
    }


def _result(trace: Any, names: list[str]) -> dict[str, Any]:
    """Each file was one part, and an asset's readings were always tested as one."""
    findings = _rows(
        "SELECT asset_id, title, medium, verdict, trace_number, details FROM findings"
        " JOIN assets ON id = asset_id WHERE trace_id = :id ORDER BY rank",
        id=trace.id,
    )
    used = {
        each.asset_id: [seen["file"] for seen in each.details["readings"] if seen["used"]]
        for each in findings
    }

    def accused(copy_ids: list[str], score: float, bound: float, pooled: bool = False) -> dict[str, Any]:
        parts = sorted({part for id in copy_ids for part in used.get(_named(id, bound)["asset_id"], ())})
        grounds = {"pooled_copy_ids": copy_ids if pooled else [], "parts": parts, "together": len(parts) > 1}
        return _named(copy_ids[0], bound) | {"score": score, **grounds}

    assets = []
    for finding in findings:
        leads = finding.details["leads"]
        own = [accused([lead["copy_id"]], lead["score"], lead["bound"]) for lead in leads if lead["bound"]]
        alone = [
            _named(each["copy_id"], each["false_accusation_bound"]) for each in own if not each["together"]
        ]
        assets.append(
            finding.details
            | {name: getattr(finding, name) for name in ("asset_id", "medium", "verdict", "trace_number")}
            | {
                "title": None,
                "accused": own,
                "leads": [
                    {
                        "recipient": _named(lead["copy_id"], 0)["recipient"],
                        "copy_id": lead["copy_id"],
                        "score": lead["score"],
                        "accused": bool(lead["bound"]),
                    }
                    for lead in leads
                ],
                "readings": [
                    seen
                    | {
                        "part": seen["file"],
                        "accused": alone * seen["used"],
                        "shows_mark": bool(alone) and seen["used"],
                    }
                    for seen in finding.details["readings"]
                ],
            }
        )
    tested = sum(finding.verdict != "unmarked" for finding in findings)
    sizes = dict(_rows("SELECT sha256, size FROM files WHERE job_id = :id", id=trace.job_id))
    return {
        "verdict": trace.verdict,
        "accused": [
            accused(each["copy_ids"], each["score"], each["bound"], each["pooled"])
            | {"chances": each["chances"]}
            for each in trace.accusations
        ],
        "assets": assets,
        "tests": {"alone": 0, "joint": tested + (tested > 1)},
        "parts": [
            {"file": place, "locator": names[place], "sha256": sha256, "size": sizes.get(sha256, 0)}
            | _matches(trace.leak_sha256s.index(sha256), assets)
            for place, sha256 in enumerate(trace.leak_sha256s)
        ],
    }


def _matches(part: int, assets: list[dict[str, Any]]) -> dict[str, Any]:
    matched = [(asset, seen) for asset in assets for seen in asset["readings"] if seen["part"] == part]
    accused = list({each["recipient"]: each for _, seen in matched for each in seen["accused"]}.values())
    is_marked = any(seen["used"] and asset["verdict"] != "unmarked" for asset, seen in matched)
    return {
        "medium": matched[0][0]["medium"] if matched else "unknown",
        "verdict": "attributed"
        if accused
        else "inconclusive"
        if is_marked
        else "unmarked"
        if matched
        else "unknown_asset",
        "asset_ids": [asset["asset_id"] for asset, _ in matched],
        "accused": accused,
    }
