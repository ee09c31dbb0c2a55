// One trace: the verdict, the grounds for it, and the papers to hand on.

import { download, fetchFile, get, save } from "../api.js";
import { awaited, card, facts, folded, h, heading, hint, named, notice, row, table } from "../dom.js";
import { alignmentFacts } from "../parts/alignment.js";
import { assetLink } from "../parts/assets.js";
import { censusChart } from "../parts/census.js";
import { action } from "../parts/forms.js";
import { unfinished } from "../parts/jobs.js";
import { verdictBadge, verdictCard } from "../parts/verdict.js";
import { number, odds, percent, when } from "../words.js";

export async function tracePage({ id, signal }) {
  const path = `/v1/traces/${id}`;
  const trace = await get(path);
  const isDone = trace.status === "done";
  const actions = isDone && [
    action("Evidence (ZIP)", () => download(`${path}/evidence`), "plain"),
    action("Report (PDF)", () => download(`${path}/report`), "primary"),
  ];
  const head = heading(["Trace of ", when(trace.created_at)], { up: ["/traces", "Traces"], actions });
  if (!isDone) return [head, unfinished("traces", trace, signal)];
  const exhibits = trace.accused.length > 0 && get(`${path}/exhibits`).then(({ items }) => items);
  return [
    head,
    verdictCard(trace),
    trace.assets.map((found) => foundCard(trace, found)),
    exhibits && card("The leak beside the copy", awaited(exhibits.then(figures), "Drawing the pictures…")),
    recordCard(trace),
  ];
}

function foundCard(trace, found) {
  const areSeveral = trace.leak_sha256s.length > 1;
  const reading = ({ file, used, alignment }) => [
    areSeveral && h("h3", `File ${file + 1}`, !used && " (left out: it shows no mark)"),
    facts(alignmentFacts(alignment)),
  ];
  const grounds = h(
    "div.stack",
    facts({
      "This asset alone": trace.assets.length > 1 && verdictBadge(found.verdict),
      "Recipients tested": found.recipients_tested > 0 && number(found.recipients_tested),
      "Code read": percent(found.share_of_code_read),
    }),
    found.readings.map(reading),
  );
  const chart = found.recipients_tested > 0 && censusChart(found);
  return card(
    ["Found: ", assetLink(found)],
    chart ? h("div.grounds", grounds, chart) : grounds,
    leads(trace, found),
  );
}

function leads(trace, found) {
  const accused = new Set(trace.accused.map(({ recipient }) => recipient));
  const others = found.leads.filter((lead) => !lead.accused && !accused.has(lead.recipient));
  const columns = { "Not a match": (lead) => named(lead.recipient), Score: (lead) => number(lead.score, 1) };
  const order = hint("They stand in the decoder’s order, which weighs more than this score.");
  const warning =
    "Someone always scores highest, even when all are innocent. These scores are no evidence against" +
    " anyone, and the report and the evidence leave them out.";
  return (
    others.length > 0 &&
    folded("Leads: these are not matches", notice("warn", warning), table(columns, others), order)
  );
}

function figures(exhibits) {
  const picture = (src, alt, label) => src && h("div", h("p.hint", label), h("img", { src, alt }));
  const figure = ({ leak, copy, recipient, caption }) =>
    h(
      "figure.exhibit",
      h(
        "div.halves",
        picture(leak, "The leak", "The leak"),
        picture(copy, "The copy", ["The copy issued to ", named(recipient)]),
      ),
      h("figcaption", caption),
    );
  return exhibits.length ? exhibits.map(figure) : hint("There is nothing to show.");
}

function recordCard(trace) {
  const digests = trace.leak_sha256s.map((digest, file) =>
    facts({ [`SHA-256 of file ${file + 1}`]: h("code", digest) }),
  );
  const saveKey = async () => save(await fetchFile("/v1/signing-key"), "signing-key.pem");
  return card(
    "For the record",
    facts({
      "Risk allowed of naming an innocent": odds(trace.false_accusation_bound),
      Decoder: trace.decoder,
      "Number among its asset’s traces": trace.trace_number,
    }),
    facts({ Trace: h("code", trace.id) }),
    digests,
    hint(
      "The evidence is signed. Whoever receives it can check it offline, with ",
      h("code", "dyetrace verify"),
      ".",
    ),
    row(action("Public signing key", saveKey)),
  );
}
