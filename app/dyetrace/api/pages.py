"""The pages that a link's holder sees."""

import base64
import hashlib
from collections.abc import Mapping

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from dyetrace.api.download import NEVER_CACHED
from dyetrace.errors import DyetraceError
from dyetrace.services.delivery import confirmations, links
from dyetrace.services.delivery.visits import ARCHIVE, Visit
from dyetrace.services.people import details
from dyetrace.store.tables import Link, now

LONGEST_REFRESH_SECONDS = 24 * 3600

_loader = PackageLoader("dyetrace.api")
_templates = Environment(loader=_loader, autoescape=True)
_style, _script = (_loader.get_source(_templates, name)[0] for name in ("page.css", "page.js"))


def _allowing(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def _addressee(link: Link) -> str:
    return details.display_name(details.of_link(link)) or link.recipient.name


POLICY = (
    "default-src 'none'",
    f"script-src {_allowing(_script)}",
    f"style-src {_allowing(_style)}",
    "img-src 'self' data:",  # the page's empty icon
    "media-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
HEADERS = NEVER_CACHED | {
    "Content-Security-Policy": "; ".join(POLICY),
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex, nofollow",
}
_templates.globals |= {"style": Markup(_style), "script": Markup(_script), "archive": ARCHIVE}
_templates.filters |= {"clock": _clock, "addressee": _addressee}


def of_visit(visit: Visit, token: str) -> HTMLResponse:
    """The player, or the notice that must be confirmed first."""
    if notice := confirmations.unconfirmed(visit.link):
        return _page("notice", visit=visit, notice=notice, sha256=confirmations.sha256_of(notice))
    cover_id = visit.cover and visit.items[1:] and visit.cover.copy_id  # it is not shown a second time
    pictures = [item for item in visit.of_medium("image") if item.copy_id != cover_id]
    others = [item for item in visit.items if item.medium not in ("audio", "text") and item not in pictures]
    return _page("link", visit=visit, token=token, pictures=pictures, other_files=others)


def waiting(token: str, item: str, query: str) -> HTMLResponse:
    return _page("waiting", 202, {"Refresh": f"1; url=?{query}"}, token=token, is_archive=item == ARCHIVE)


def of_refusal(refusal: DyetraceError, token: str | None = None) -> HTMLResponse:
    """``token`` is given if a file was refused, so that the page can lead back to the others."""
    link = refusal.link if isinstance(refusal, links.NotOpenError) else None
    if link and link.not_before and links.state(link) == "embargoed":
        seconds = min(int((link.not_before - now()).total_seconds()) + 1, LONGEST_REFRESH_SECONDS)
        return _page("embargo", refusal.status, {"Refresh": str(seconds)}, link=link)
    expired_at = link.expires_at if link and links.state(link) == "expired" else None
    may_return = token and not link and refusal.status != 404
    return _page(
        "refusal", refusal.status, refusal=refusal, token=token, expired_at=expired_at, may_return=may_return
    )


def _page(name: str, status: int = 200, headers: Mapping[str, str] = {}, **values: object) -> HTMLResponse:
    return HTMLResponse(
        _templates.get_template(f"{name}.html").render(values), status, {**HEADERS, **headers}
    )
