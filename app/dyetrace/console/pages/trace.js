// One trace: the verdict, the grounds for it, and the report and evidence to hand on.

import { download, fetchFile, get, save } from "../api.js";
import { awaited, card, facts, folded, h, heading, hint, named, row } from "../dom.js";
import { notesCard, partsCard } from "../parts/examined.js";
import { action } from "../parts/forms.js";
import { foundCards } from "../parts/found.js";
import { unfinished } from "../parts/jobs.js";
import { fromMemory, listing } from "../parts/listing.js";
import { leakName, locator, verdictCard } from "../parts/verdict.js";
import { count, when } from "../words.js";

export async function tracePage({ id, signal }) {
  const path = `/v1/traces/${id}`;
  const trace = await get(path);
  const isDone = trace.status === "done";
  const actions = isDone && [
    action("Evidence (ZIP)", () => download(`${path}/evidence`), "plain"),
    action("Report (PDF)", () => download(`${path}/report`), "primary"),
  ];
  const head = heading(["Trace of ", leakName(trace)], {
    up: ["/traces", "Traces"],
    about: when(trace.created_at),
    actions,
  });
  if (!isDone) return [head, unfinished("traces", trace, signal)];
  const exhibits = trace.accused.length > 0 && get(`${path}/exhibits`).then(figures);
  return [
    head,
    verdictCard(trace),
    partsCard(trace),
    notesCard(trace),
    exhibits && card("The leak beside the copy", awaited(exhibits, "Drawing the pictures…")),
    foundCards(trace),
    recordCard(trace),
  ];
}

function figures({ items, left_out: more }) {
  const picture = (src, alt, label) => src && h("div", h("p.hint", label), h("img", { src, alt }));
  const figure = (exhibit) =>
    h(
      "figure.exhibit",
      h("h3", locator(exhibit), ", and the copy issued to ", named(exhibit.recipient)),
      h(
        "div.halves",
        picture(exhibit.leak, "The leak", "The leak"),
        picture(exhibit.copy, "The copy", exhibit.track ? "The copy’s cover" : "The copy"),
      ),
      h("figcaption", named(exhibit.caption)),
    );
  if (!items.length) return hint("There is nothing to show.");
  return [items.map(figure), more > 0 && hint(`Not shown: ${count(more, "further comparison")}.`)];
}

function recordCard(trace) {
  const files = trace.leak_names.map((name, place) => ({ name, sha256: trace.leak_sha256s[place] }));
  const columns = { File: (file) => named(file.name), "SHA-256": (file) => h("code", file.sha256) };
  const saveKey = async () => save(await fetchFile("/v1/signing-key"), "signing-key.pem");
  return card(
    "For the record",
    facts({ "Risk allowed of naming an innocent": trace.odds, Trace: h("code", trace.id) }),
    folded(
      "The files that were sent, with their checksums",
      listing({ load: fromMemory(() => files), columns }),
    ),
    hint(
      "The evidence is signed. Whoever receives it can check it offline, with ",
      h("code", "dyetrace verify"),
      ".",
    ),
    row(action("Public signing key", saveKey)),
  );
}
