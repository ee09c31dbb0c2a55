"""Unusual path prefixes. production/test_proxy.py has the usual ones, behind nginx."""

from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx
import pytest
from fastapi import FastAPI, Request

from dyetrace.api.proxies import BehindProxy


@pytest.mark.parametrize(
    ("prefix", "sent"),
    [
        ("/v1", ""),
        ("/v", ""),
        ("/v", "/v"),
        ("/v1/me", ""),
        ("/a/b", "/a/b"),
        ("/%E6%97%A5%20", "/%E6%97%A5%20"),
    ],
)
def test_a_route_is_found_and_knows_its_public_path(prefix, sent):
    app = FastAPI()

    @app.get("/v1/me")
    def own_path(request: Request):
        return request.url.path

    transport = httpx.ASGITransport(BehindProxy(app, f"https://files.example.com{prefix}/"))
    with ThreadPoolExecutor() as pool:  # another test's browser may hold this thread's event loop
        answer = pool.submit(
            anyio.run, httpx.AsyncClient(transport=transport).get, f"http://test{sent}/v1/me"
        )
    assert answer.result().json() == f"{prefix}/v1/me"
