"""The first half of a trace: which assets a leak holds, and what each reads as. It uses no codeword."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from dyetrace.audio.common.duration import is_lengthy
from dyetrace.codes.merging import marked_ones, merged
from dyetrace.codes.soft import SoftSymbols
from dyetrace.core import progress
from dyetrace.core.arrays import Floats
from dyetrace.errors import DyetraceError, GoneError
from dyetrace.interfaces.embedding import Reading
from dyetrace.registry import carrier_of, newest
from dyetrace.services.assets import catalogue
from dyetrace.services.assets.source import Source, source_of
from dyetrace.services.jobs.context import JobContext
from dyetrace.store.tables import Trace


@dataclass
class Sighting:
    """One asset's readings, by the place of their file among those that were sent."""

    biases: Floats
    readings: dict[int, Reading] = field(default_factory=dict)

    def merged(self) -> tuple[SoftSymbols, list[dict[str, Any]]]:
        """The readings as one, and an account of each that says whether it is part of that."""
        every = [reading.symbols for reading in self.readings.values()]
        used = marked_ones(every, self.biases)
        accounts = [
            {"file": place, "used": index in used, "alignment": dict(reading.alignment)}
            for index, (place, reading) in enumerate(self.readings.items())
        ]
        return merged([every[index] for index in used]), accounts


def sightings(context: JobContext, asked: Trace) -> dict[str, Sighting]:
    """By asset. A file that was sent twice is read once."""
    found: dict[str, Sighting] = {}
    leaks = {file.sha256: file for file in context.job.files}
    for done, (sha256, file) in enumerate(leaks.items()):
        place = asked.leak_sha256s.index(sha256)
        try:
            with progress.step(done, len(leaks)):
                for asset_id, source, reading in _readings(context, context.fetch(file), asked.asset_id):
                    if reading:
                        found.setdefault(asset_id, Sighting(source.parameters.biases)).readings[place] = (
                            reading
                        )
        except DyetraceError as error:
            if len(leaks) == 1:
                raise
            raise type(error)(f"File {place + 1}: {error}") from error
    return found


def _readings(
    context: JobContext, file: Path, named: str | None
) -> Iterator[tuple[str, Source, Reading | None]]:
    source = source_of(context, named) if named else None
    if named and source and not is_lengthy(source.master):
        yield named, source, next(iter(source.medium.read_file(file, source.master, source.parameters)), None)
        return
    medium = source.medium if source else carrier_of(file)
    partition = catalogue.partition(context.store, context.job.workspace_id, medium.name)
    assets = {
        number: id
        for number, id in catalogue.complete(context.store, partition).items()
        if named in (None, id)
    }
    with ExitStack() as stack:
        with progress.stage(0, 0.3):
            leak = stack.enter_context(newest()[medium.name].finder.examine(file))
        hints: dict[str, Any] = {named: None} if named else {}
        if assets:
            hints |= {
                assets[each.asset]: each.hint for each in leak.candidates(partial(partition.look_up, assets))
            }
        for done, (asset_id, hint) in enumerate(hints.items()):
            with progress.stage(0.3, 1), progress.step(done, len(hints)):
                try:
                    source = source_of(context, asset_id)
                except GoneError:  # it was deleted while the trace ran
                    continue
                reading = next(iter(source.medium.read(leak, source.master, source.parameters, hint)), None)
                if named and hint is not None and not reading:
                    reading = next(iter(source.medium.read(leak, source.master, source.parameters)), None)
            yield asset_id, source, reading
