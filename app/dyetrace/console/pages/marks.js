// Putting a payload in a file, the list of marks, and one mark.

import { download, get } from "../api.js";
import { bullets, card, facts, folded, h, heading, hint, link, notice } from "../dom.js";
import { mediumOf } from "../parts/assets.js";
import { clear, dropZone } from "../parts/drop-zone.js";
import { action, copyText, field, fields, form, input, select } from "../parts/forms.js";
import { statusBadge, submit, jobList, unfinished } from "../parts/jobs.js";
import { fromApi, listing, search, upTo } from "../parts/listing.js";
import { fileName, number, when } from "../words.js";

const SCHEMES = { spread: "audio", wavelet: "audio", tiles: "pictures", moments: "pictures" };
const QUALITIES = { snr_db: "Signal over mark", psnr_db: "Peak signal over mark" };
const MEASURES =
  "The payload was read back from this very file. A clarity of 14 is the least that reads, and the more" +
  " decibels, the fainter the mark.";

export function schemeField(usual) {
  const schemes = Object.entries(SCHEMES).map(([scheme, medium]) => [scheme, `${scheme} (${medium})`]);
  return field("Scheme", select("scheme", [["", usual], ...schemes]));
}

export function marksPage() {
  const list = listing({
    name: "marks",
    load: fromApi("/v1/marks"),
    columns: {
      File: (mark) => link(`/marks/${mark.id}`, fileName(mark)),
      Payload: (mark) => h("code", mark.payload),
      Kind: (mark) => (mark.status === "done" ? kindOf(mark) : statusBadge(mark)),
      Marked: (mark) => when(mark.created_at),
      "": (mark) => mark.file_expires_at && action("Download", () => download(mark.file_url)),
    },
    filters: [search("Search by file name or payload"), upTo()],
    empty: "No file has been marked yet.",
  });
  const about = "Hide a number in audio or a picture, and read it back later without the original.";
  return [
    heading("Marks", { about }),
    card("Mark files", markForm(), jobList("marks", list)),
    card("All marks", list),
  ];
}

const kindOf = (mark) => `${mediumOf(mark)}, ${mark.format.toUpperCase()}`;

function markForm() {
  const mark = (data, element) => {
    submit(
      "marks",
      data.getAll("file").map((file) => ({ ...Object.fromEntries(data), file })),
    );
    clear(element);
  };
  const payload = input("payload", { pattern: "([0-9a-fA-F]{16}){1,2}", title: "16 or 32 hex digits" });
  const strength = input("strength", { type: "number", min: 0.25, max: 4, step: "any", placeholder: "1" });
  return form(
    "Mark",
    mark,
    dropZone("Audio or pictures to mark"),
    fields(field("Payload", payload, "16 or 32 hex digits, such as an order’s number. Empty: random")),
    folded(
      "Options",
      fields(
        schemeField("The usual one"),
        field("Strength", strength, "From 0.25 to 4. Higher survives more, and shows more"),
        field("Format", input("format"), "Such as mp3 or jpeg. Empty: the file’s own"),
      ),
    ),
  );
}

export async function markPage({ id, signal }) {
  const mark = await get(`/v1/marks/${id}`);
  const actions = [
    action("Copy payload", () => copyText(mark.payload, "The payload"), "plain"),
    mark.file_expires_at && action("Download marked file", () => download(mark.file_url), "primary"),
  ];
  const head = heading(["Mark in ", fileName(mark)], {
    up: ["/marks", "Marks"],
    about: ["Payload ", h("code", mark.payload)],
    actions,
  });
  if (mark.status !== "done") return [head, unfinished("marks", mark, signal)];
  const qualities = Object.entries(QUALITIES).filter(([measure]) => measure in mark.quality);
  return [
    head,
    !mark.file_expires_at &&
      notice("plain", "The marked file is no longer kept. Its mark can still be detected."),
    card(
      "The marked file",
      facts({
        Kind: kindOf(mark),
        Scheme: mark.scheme,
        Strength: number(mark.strength, 2),
        Clarity: number(mark.clarity, 1),
        ...Object.fromEntries(
          qualities.map(([measure, label]) => [label, `${number(mark.quality[measure], 1)} dB`]),
        ),
        Marked: when(mark.created_at),
        "Kept until": mark.file_expires_at && when(mark.file_expires_at),
      }),
      hint(MEASURES),
    ),
    mark.notes.length > 0 && card("What the file could not keep", bullets(mark.notes)),
  ];
}
