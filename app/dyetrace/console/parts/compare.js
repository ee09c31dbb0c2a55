// A copy beside its master, by ear or by eye.

import { fetchFile, may, save } from "../api.js";
import { card, fill, h, hint, notice, row } from "../dom.js";
import { action, field, fields, input, switcher, tick } from "./forms.js";

const GAINS = { least: 1, usual: 32, most: 64 };
const COMPARERS = { audio: byEar, image: byEye };

/** `signal` ends the comparison, and frees the browser's copy of the master. */
export function compareCard(asset, copy, signal) {
  if (!COMPARERS[asset.medium]) return null;
  const title = "Compare with the master";
  if (!may("masters")) return card(title, hint("This needs a key with the scope masters."));
  const start = async () => {
    const marked = await fetchFile(copy.file_url); // first, so that no master is read in vain
    const files = [await fetchFile(`/v1/assets/${asset.id}/master`), marked];
    if (signal.aborted) return;
    const urls = files.map((file) => URL.createObjectURL(file));
    signal.addEventListener("abort", () => urls.forEach((url) => URL.revokeObjectURL(url)));
    fill(body, await COMPARERS[asset.medium](...urls).catch(() => undecodable(asset, files)));
    body.querySelector("input, button").focus();
  };
  const body = h(
    "div.stack",
    hint("The master carries no mark, so a leak of it names nobody. Each reading is logged with your key."),
    row(action("Read the master and compare (logged)", start, "plain")),
  );
  return card(title, body);
}

const undecodable = (asset, [master, copy]) => [
  notice(
    "warn",
    `This browser cannot open this ${asset.format.toUpperCase()} file. Compare in another program.`,
  ),
  row(
    action("Save the unmarked master", () => save(master)),
    action("Save the copy", () => save(copy)),
  ),
];

async function byEar(...urls) {
  const [master, copy] = await Promise.all(
    ["Master", "Copy"].map((name, place) => player(name, urls[place])),
  );
  copy.hidden = true;
  const switchTo = (choice) => {
    const [from, to] = choice === "Copy" ? [master, copy] : [copy, master];
    const wasPlaying = !from.paused;
    from.pause();
    Object.assign(to, { currentTime: from.currentTime, volume: from.volume, muted: from.muted });
    [from.hidden, to.hidden] = [true, false];
    if (wasPlaying) to.play().catch(() => {}); // a quick switch back interrupts it
  };
  const about = hint("Switch while it plays. It goes on from the same place.");
  return [row(switcher("Listen to", ["Master", "Copy"], switchTo), about), master, copy];
}

const player = (name, src) =>
  new Promise((resolve, onerror) => {
    const attributes = {
      src,
      controls: true,
      controlslist: "nodownload",
      preload: "auto",
      "aria-label": name,
    };
    const audio = h("audio", { ...attributes, onerror, onloadedmetadata: () => resolve(audio) });
  });

async function byEye(masterUrl, copyUrl) {
  const pictures = [h("img", { src: masterUrl, alt: "Master" }), h("img", { src: copyUrl, alt: "Copy" })];
  await Promise.all(
    pictures.map((each) => new Promise((onload, onerror) => Object.assign(each, { onload, onerror }))),
  );
  const layers = h("div.layers", { "--wipe": 50, "--gain": GAINS.usual }, pictures);
  const slider = (name, range) =>
    input(name, {
      type: "range",
      ...range,
      oninput: ({ target }) => layers.style.setProperty(name, target.value),
    });
  const wipe = field("Wipe", slider("--wipe", { min: 0, max: 100 }), "Master on the left, copy on the right");
  const gain = field(
    "Amplification",
    slider("--gain", { min: GAINS.least, max: GAINS.most, value: GAINS.usual }),
    `From ${GAINS.least} to ${GAINS.most} times. Black is unchanged`,
  );
  const showAs = (view) => {
    layers.dataset.view = view;
    [wipe.hidden, gain.hidden] = [view !== "Wipe", view !== "Difference"];
  };
  showAs("Wipe");
  const fullSize = tick("Full size", {
    onchange: ({ target }) => layers.classList.toggle("full", target.checked),
  });
  return [
    row(switcher("Show", ["Wipe", "Master", "Copy", "Difference"], showAs), fullSize),
    h("div.viewport", { tabindex: 0, role: "group", "aria-label": "The pictures" }, layers),
    fields(wipe, gain),
  ];
}
