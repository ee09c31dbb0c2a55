"""The response that carries a copy's file."""

from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse
from starlette.types import Message, Receive, Scope, Send

from dyetrace.api.problems import problem
from dyetrace.services.deliveries import Delivery


class Download(FileResponse):
    """Calls ``log`` before any of the file goes out, and not for a HEAD or a range that is refused."""

    chunk_size = 2**20  # each chunk costs a trip to a thread

    def __init__(self, delivery: Delivery, log: Callable[[], None]) -> None:
        # A cache between us and the client must never hand one recipient's copy to another.
        headers = {"ETag": f'"{delivery.sha256}"', "Cache-Control": "private, no-store"}
        super().__init__(delivery.path, 200, headers, delivery.content_type, filename=delivery.filename)
        self._log = log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = False

        async def checked(message: Message) -> None:
            nonlocal refused
            if message["type"] == "http.response.start":
                if refused := message["status"] >= 400:
                    size = self.headers["content-length"]
                    detail = f"The Range header names no part of the file's {size} bytes."
                    await problem(message["status"], detail, {"Content-Range": f"bytes */{size}"})(
                        scope, receive, send
                    )
                elif scope["method"] == "GET":
                    await run_in_threadpool(self._log)
            if not refused:
                await send(message)

        await super().__call__(scope, receive, checked)
