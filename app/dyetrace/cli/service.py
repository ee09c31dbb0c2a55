"""Commands that run the service."""

from typing import Annotated

import typer

from dyetrace.cli.options import DataDir, settings_of

SHUTDOWN_SECONDS = 5  # for calls in flight; their jobs are in SQL, and go on at the next start


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    data_dir: DataDir = None,
) -> None:
    """Run the API, with workers of its own unless DYETRACE_REDIS_URL is set."""
    import uvicorn

    from dyetrace import logs
    from dyetrace.api.app import create_app
    from dyetrace.services.admin.keys import ensure_first
    from dyetrace.store.opening import in_service

    with in_service(settings_of(data_dir), create=True) as store:
        if key_file := ensure_first(store):
            typer.echo(f"The first API key is in {key_file}")
        if store.settings.redis_url:
            from dyetrace_workers.celery_app import celery_sender as runner
        else:
            from dyetrace_workers.embedded import embedded_pool as runner
        logs.configure()
        store.scratch.take_temporary_files()
        app = create_app(store, runner(store.settings), lambda: server.should_exit)
        server: uvicorn.Server = uvicorn.Server(
            uvicorn.Config(
                app,
                host,
                port,
                forwarded_allow_ips=[str(network) for network in store.settings.trusted_proxies],
                timeout_graceful_shutdown=SHUTDOWN_SECONDS,
                log_config=None,
                access_log=False,
            )
        )
        server.run()
    raise typer.Exit(not server.started)


def worker(data_dir: DataDir = None) -> None:
    """Run a Celery worker on DYETRACE_REDIS_URL. It needs the API's settings."""
    from dyetrace.store.opening import in_service
    from dyetrace_workers.celery_app import run_worker

    settings = settings_of(data_dir)
    with in_service(settings, create=bool(settings.database_url)):
        run_worker(settings)
