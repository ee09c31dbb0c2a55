// What of a file matched, and what had been done to it, from an `alignment` of any medium.

import { clock, count, percent } from "../words.js";

const LEAST_CHANGE = 0.002; // below this, a ratio is within the error of its measurement
const JOIN_SECONDS = 1; // stretches this close are shown as one
const MOST_SPANS = 8;

/** Labelled values, for `facts`. */
export function alignmentFacts(alignment) {
  const { matched_seconds: seconds, share_of_master: share, start_seconds: start, lines } = alignment;
  const changes = changesIn(alignment);
  return {
    Matched:
      (seconds !== undefined &&
        `${count(seconds, "second")}${alignment.sampled ? ", which was enough" : ""}`) ||
      (share !== undefined && `${percent(share)} of the picture`) ||
      (lines?.length > 0 && `Lines ${listed(lines.map((range) => [...new Set(range)].join("–")))}`),
    "Where in the master": alignment.stretches && listed(spans(alignment.stretches)),
    "Found at": start !== undefined && `${clock(start)}–${clock(alignment.end_seconds)}`,
    "Changes undone": changes.length > 0 && changes.join(", "),
    "Left out": alignment.ambiguous_passages && "Passages that fit in several places",
  };
}

function changesIn({ mirrored, scale, rotation_degrees: turn, speed, pitch }) {
  const isChanged = (ratio) => Math.abs(ratio - 1) > LEAST_CHANGE;
  const scales = [scale ?? []].flat();
  return [
    mirrored && "Mirrored",
    scales.some(isChanged) && `Scaled to ${[...new Set(scales.map((each) => percent(each)))].join(" by ")}`,
    turn && `Turned ${Math.abs(turn)}° ${turn > 0 ? "clockwise" : "anticlockwise"}`,
    isChanged(speed) && `Speed ${percent(speed, 1)}`,
    isChanged(pitch) && `Pitch ${percent(pitch, 1)}`,
  ].filter(Boolean);
}

function spans(stretches) {
  const joined = [];
  for (const { master_start: start, seconds } of stretches.toSorted(
    (a, b) => a.master_start - b.master_start,
  )) {
    const last = joined.at(-1);
    if (last && start < last[1] + JOIN_SECONDS) last[1] = Math.max(last[1], start + seconds);
    else joined.push([start, start + seconds]);
  }
  return joined.map((span) => span.map(clock).join("–"));
}

function listed(parts) {
  const more = parts.length - MOST_SPANS;
  return parts.slice(0, MOST_SPANS).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
