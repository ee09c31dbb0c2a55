// Reading payloads from a file, the list of detections, and one detection.

import { get, may } from "../api.js";
import { badge, card, facts, folded, h, heading, hint, link, named, notice, table } from "../dom.js";
import { alignmentFacts } from "../parts/alignment.js";
import { clear, dropZone } from "../parts/drop-zone.js";
import { fields, form } from "../parts/forms.js";
import { statusBadge, submit, jobList, unfinished } from "../parts/jobs.js";
import { fromApi, listing, search, upTo } from "../parts/listing.js";
import { fileName, number, when } from "../words.js";
import { schemeField } from "./marks.js";

const CONTENTS = {
  matches: {
    tone: "good",
    label: "Content matches",
    meaning: "It holds the content that the mark was put in.",
  },
  differs: {
    tone: "bad",
    label: "Content differs",
    meaning: "This is not what was marked. The mark may have been pasted onto it.",
  },
  unknown: {
    tone: "warn",
    label: "Content unknown",
    meaning: "It cannot be told whether this is the content that was marked.",
  },
};
const ABOUT =
  "Read the payloads in a file, or in all that a video, document, mail or archive holds. The file is not kept.";
const NO_EVIDENCE =
  "A payload tells which marked file this stems from. It is no evidence against a person: for that, issue" +
  " copies of an asset and trace the leak.";

export function detectionsPage() {
  const list = listing({
    name: "detections",
    load: fromApi("/v1/detections"),
    columns: {
      File: (each) => link(`/detections/${each.id}`, fileName(each)),
      Examined: (each) => when(each.created_at),
      Found: summary,
    },
    filters: [search("Search by file name or payload"), upTo()],
    empty: "No file has been examined yet.",
  });
  const detect = (data, element) => {
    submit(
      "detections",
      data.getAll("file").map((file) => ({ file, scheme: data.get("scheme") })),
    );
    clear(element);
  };
  const options = folded("Options", fields(schemeField("Look for all")));
  return [
    heading("Detections", { about: ABOUT }),
    card(
      "Detect marks",
      form("Detect", detect, dropZone("Audio, videos or pictures to examine"), options),
      jobList("detections", list),
    ),
    card("Earlier detections", list),
  ];
}

function summary(detection) {
  if (detection.status !== "done") return statusBadge(detection);
  const line = ({ payload, content }) =>
    h("div", h("code", payload), " ", badge(CONTENTS[content].label, CONTENTS[content].tone));
  const unread = detection.notes.length > 0 && badge("Not all was searched", "warn");
  return [detection.marks.length ? detection.marks.map(line) : h("div", "No mark"), unread];
}

export async function detectionPage({ id, signal }) {
  const detection = await get(`/v1/detections/${id}`);
  const head = heading(["Detection in ", fileName(detection)], {
    up: ["/detections", "Detections"],
    about: when(detection.created_at),
  });
  if (detection.status !== "done") return [head, unfinished("detections", detection, signal)];
  const none = detection.notes.length
    ? "Not all of the file could be searched: see below."
    : "The file was not marked in this workspace, or too little of its mark is left to read.";
  return [
    head,
    detection.marks.length
      ? [detection.marks.map(foundCard), notice("plain", NO_EVIDENCE)]
      : h("section.card.verdict.plain", h("h2", "No mark was found"), h("p", none)),
    detection.notes.length > 0 && notesCard(detection.notes),
    hint("SHA-256 of the file: ", h("code", detection.file_sha256)),
  ];
}

function foundCard(found) {
  const { tone, label, meaning } = CONTENTS[found.content];
  return h(
    "section.card.verdict.found",
    h("div", h("h2.lead-in", "The file carries the payload"), h("p.name", h("code", found.payload))),
    notice(tone, h("strong", `${label}. `), meaning),
    facts({
      Scheme: found.scheme,
      "Chance of a false find": ["At most ", found.odds],
      Clarity: number(found.clarity, 1),
      ...alignmentFacts(found.alignment),
      Mark: found.mark_id && may("mark") && link(`/marks/${found.mark_id}`, "See the mark"),
    }),
    found.parts.length > 0 &&
      table(
        {
          "Read in": (part) => named(part.locator),
          "This part": (part) => CONTENTS[part.content].label,
        },
        found.parts,
      ),
  );
}

function notesCard(notes) {
  const columns = { Part: (note) => named(note.locator), Why: (note) => named(note.reason) };
  return card("Not searched in full", table(columns, notes));
}
