"""A label that uses the real routes with no workers. Its jobs run in this process, when a test says so."""

import csv
import hashlib
import io
import threading
import time
from contextlib import ExitStack, closing, contextmanager, nullcontext
from types import SimpleNamespace

import uvicorn

from dyetrace.api.app import create_app
from dyetrace.services.admin import keys
from dyetrace.services.jobs import events
from dyetrace.services.jobs.run import run_job
from dyetrace.services.jobs.upkeep import repeating
from dyetrace.services.mail import dispatch
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import Scope
from tests.servers import Client, eventually, free_port

ANA, BEN, CY = "ana@example.com", "ben@example.com", "cy@example.com"


@contextmanager
def labels():
    """Gives a function that makes a `Label` of a folder. One server serves whichever was made last."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    app = create_app(SimpleNamespace(settings=Settings(public_url=url)), nullcontext(), lambda: False)
    app.state.runner = SimpleNamespace(send=lambda job_id, is_urgent: run_job(app.state.store, job_id))
    server = uvicorn.Server(uvicorn.Config(app, port=port, lifespan="off", log_config=None, ws="none"))
    threading.Thread(target=server.run, daemon=True).start()
    eventually(lambda: server.started)
    with ExitStack() as stack:

        def make(folder, workspace="a label", **settings):
            app.state.store = store = open_store(
                Settings(data_dir=folder / "data", public_url=url, **settings)
            )
            stack.enter_context(closing(store.database))
            label = stack.enter_context(Label(url, keys.create(store, workspace, "a test", tuple(Scope))))
            label.store = store
            return label

        stack.enter_context(repeating(lambda: events.watch(app.state.store), 0))
        yield make
    server.should_exit = True


class Label(Client):
    def confirm(self, page_url):
        notice = hashlib.sha256(self.get(self.route).json()["notice"].encode()).hexdigest()
        assert self.post(f"{page_url}/confirmations/{notice}").is_success

    def begin(self, recipients=(ANA, BEN, CY), asset=None, **plan):
        self.id = self.campaign(
            [asset or self.register(code_length=64)], recipients=list(recipients), **plan
        )["id"]
        self.route = f"/v1/campaigns/{self.id}"
        return self

    def add_list(self, *rows):
        csv.writer(text := io.StringIO()).writerows(rows)
        added = self.post(f"{self.route}/recipients.csv", files={"file": ("list", text.getvalue().encode())})
        assert added.status_code == 200, added.text

    def ask(self, action, **body):
        return self.post(f"{self.route}/mail/{action}", json=body)

    def queue(self, action="send", **body):
        answer = self.ask(action, **body)
        assert answer.status_code == 202, answer.text
        return answer.json()["queued"]

    def work(self):
        """Run jobs for as long as mail is due."""
        for _ in range(3):
            time.sleep(0.005)
            dispatch.start_job(self.store, lambda job_id, is_urgent: run_job(self.store, job_id))

    def mail(self, action="send", **body):
        queued = self.queue(action, **body)
        self.work()
        return queued

    def overview(self):
        return self.get(f"{self.route}/mail").json()

    def latest(self):
        return {
            mail["recipient"]: mail for mail in self.everything("/v1/mails", campaign_id=self.id, latest=True)
        }

    def statuses(self):
        return {name: mail["status"] for name, mail in self.latest().items()}

    def links(self):
        return {
            each["recipient"]: each
            for each in self.everything("/v1/links", campaign_id=self.id, revoked=False)
        }
