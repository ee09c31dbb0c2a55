// A trace's verdict. It speaks of whose copy was used, never of who leaked it.

import { badge, bullets, h, hint, named } from "../dom.js";
import { odds } from "../words.js";

export const VERDICTS = {
  attributed: { label: "Attributed", tone: "found" },
  inconclusive: { label: "Inconclusive", tone: "warn", headline: "Nobody can be named" },
  unmarked: { label: "Unmarked", tone: "plain", headline: "The leak carries no mark" },
  unknown_asset: { label: "Unknown asset", tone: "plain", headline: "No asset was found in the leak" },
};

export const verdictBadge = (verdict) => badge(VERDICTS[verdict].label, VERDICTS[verdict].tone);

export function verdictCard(trace) {
  const { tone, headline } = VERDICTS[trace.verdict];
  const body = headline ? [h("h2", headline), h("p", trace.explanation)] : attribution(trace.accused);
  const advice = trace.advice.length > 0 && [h("h3", "What would help"), bullets(trace.advice)];
  return h(`section.card.verdict.${tone}`, h("p", verdictBadge(trace.verdict)), body, advice);
}

function attribution(accused) {
  const copies = accused.length > 1 ? "copies" : "copy";
  return [
    h("h2.lead-in", `The leak was made from the ${copies} issued to`),
    accused.map(({ recipient, false_accusation_bound: bound, pooled_copy_ids: pooled }) =>
      h(
        "div.accused",
        h("p.name", named(recipient)),
        h(
          "p",
          "The chance that any innocent recipient would match this well is at most ",
          h("strong", odds(bound)),
          ".",
        ),
        pooled.length > 0 &&
          hint(`${pooled.length} of their copies were tested together. At least one is in the leak.`),
      ),
    ),
    hint(`This shows whose ${copies} it came from, not who passed it on: a copy can be stolen or shared.`),
  ];
}
