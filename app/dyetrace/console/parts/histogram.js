// The accused's scores against everyone else's.

import { h, named } from "../dom.js";
import { count, number } from "../words.js";

const EDGE = 6; // the histogram runs from -6 to 6 deviations, and its outer bins take all beyond
const BIN = 0.25;
const HISTOGRAM_WIDTH = 0.62; // of the chart, when the rest is needed for scores beyond the edge
const BREAK_WIDTH = 0.06;
const TICKS = [-6, -3, 0, 3, 6];

export function scoreHistogram({ score_census: counts, accused, recipients_tested: tested }) {
  const scores = accused.map(({ score }) => score);
  const others = [...counts];
  // The counts are of one test, in which those whom another test accused have an innocent's score.
  for (const score of scores) {
    const bin = Math.min(Math.floor((score + EDGE) / BIN), counts.length - 1);
    others[bin] = Math.max(0, others[bin] - 1);
  }
  const grey = others.reduce((sum, people) => sum + people, 0);
  const [tallest, best] = [Math.max(1, ...others), Math.max(...scores)];
  const width = best > EDGE ? HISTOGRAM_WIDTH : 1;
  const across = (score) =>
    score <= EDGE
      ? (width * (score + EDGE)) / (2 * EDGE)
      : width + BREAK_WIDTH + ((1 - width - BREAK_WIDTH) * (score - EDGE)) / (best - EDGE);

  const bar = (people, bin) => {
    const shape = {
      "--at": across(bin * BIN - EDGE),
      "--width": width / counts.length,
      "--height": people / tallest,
    };
    return people > 0 && h("span.bar", { ...shape, title: count(people, "recipient") });
  };
  const rest = count(grey, accused.length ? "other recipient" : "recipient");
  const who = accused.length === 1 ? named(accused[0].recipient) : `${accused.length} accused, up to`;
  const plot = h(
    "div.plot",
    { role: "img", "aria-label": summary(others, scores, rest) },
    others.map(bar),
    scores.map((score) => h("span.pin", { "--at": across(score) })),
    h("span.others", { "--at": across(0) }, rest),
    accused.length > 0 && h("span.flag", { "--at": across(best) }, who, h("strong", number(best, 1))),
    TICKS.map((score) => h("span.mark", { "--at": across(score) }, String(score).replace("-", "−"))),
    best > EDGE && h("span.break", { "--at": width + BREAK_WIDTH / 2 }),
  );
  const caption = [
    "A score says how closely the leak follows a recipient’s own mark. Those whose copies had no part in it",
    " score around 0, and seldom above 4. The grey bars count the recipients at each score.",
    grey > tested - accused.length && " They are from one part, and include those whom only others name.",
    best > EDGE && " The axis is shortened beyond 6.",
  ];
  return h("figure.histogram", plot, h("figcaption", caption));
}

function summary(others, scores, rest) {
  const top = (others.findLastIndex((people) => people > 0) + 1) * BIN - EDGE;
  const ofOthers =
    top < EDGE ? `Of ${rest}, none scored over ${top}.` : `Of ${rest}, some scored about 6 or more.`;
  return scores.length
    ? `The accused scored ${scores.map((score) => number(score, 1)).join(", ")}. ${ofOthers}`
    : ofOthers;
}
