// Uploads, and the work that follows them: progress, cancelling and the outcome.

import { get, post, session, upload } from "../api.js";
import { badge, card, fill, h, link, named, problem } from "../dom.js";
import { go, refresh } from "../navigation.js";
import { capital, number, percent } from "../words.js";
import { action } from "./forms.js";

const POLL_MS = { first: 200, longest: 3000, growth: 1.25 };
const PASSING_STATUSES = [0, 429, 502, 503, 504]; // the job goes on, so asking again will do
const STAGES = { queued: "Waiting for a worker", running: "Working" };

const jobLists = new Map();
let lastUpload = Promise.resolve();
let unsent = 0;

addEventListener("beforeunload", (event) => {
  if (unsent) event.preventDefault();
});
session.addEventListener("signout", () => jobLists.clear());

export const isFinished = ({ status }) => status === "done" || status === "failed";
export const statusBadge = ({ status }) => badge(capital(status), status === "failed" ? "bad" : "plain");

/** The progress of a section's uploads, which is kept across pages. `list` is reloaded as each ends. */
export function jobList(section, list) {
  if (!jobLists.has(section)) jobLists.set(section, h("div.stack"));
  return Object.assign(jobLists.get(section), { list });
}

/** Start a job for each form. With `open`, a single job's page is opened when it is done. */
export function submit(section, forms, { open = true } = {}) {
  const shown = jobLists.get(section);
  for (const over of shown.querySelectorAll(".job.over")) over.remove();
  for (const fields of forms) {
    const [{ name }, ...more] = [fields.file].flat();
    const meter = new Meter(more.length ? `${name} and ${number(more.length)} more` : name);
    shown.append(meter.element);
    run(section, fields, meter).then((resource) => {
      if (!shown.isConnected) return;
      if (resource && open && forms.length === 1) go(`/${section}/${resource.id}`);
      else shown.list.reload();
    });
  }
}

/** Run one job with its progress in `place`, and give the finished resource. */
export async function completed(section, fields, place) {
  const meter = new Meter(fields.file.name);
  fill(place, meter.element);
  try {
    return await work(section, fields, meter);
  } finally {
    fill(place);
  }
}

/** The card of a resource that is not done. Its page is drawn again when the work ends. */
export function unfinished(section, resource, signal, mayCancel = true) {
  if (resource.status === "failed") return problem({ message: resource.error });
  const meter = new Meter(resource.id);
  meter.onCancel(mayCancel && (() => post(`/v1/${section}/${resource.id}/cancel`)));
  followed(section, resource, meter, signal).then(
    () => signal.aborted || refresh(),
    (error) => meter.end("Unknown", problem(error)),
  );
  return card(null, meter.element);
}

async function run(section, fields, meter) {
  try {
    const resource = await work(section, fields, meter);
    meter.end(link(`/${section}/${resource.id}`, "Done"));
    return resource;
  } catch (error) {
    if (error.name === "AbortError") meter.end("Cancelled");
    else meter.end("Not done", problem(error));
    return null;
  }
}

async function work(section, fields, meter) {
  const accepted = await uploaded(section, fields, meter);
  meter.onCancel(() => post(`/v1/${section}/${accepted.id}/cancel`));
  const resource = await followed(section, accepted, meter);
  if (resource.error) throw new Error(resource.error);
  return resource;
}

// One at a time, so that an album's tracks are registered in their order.
function uploaded(section, fields, meter) {
  const stop = new AbortController();
  session.addEventListener("signout", () => stop.abort(), { once: true }); // the next key may be another's
  meter.show("Waiting to upload");
  meter.onCancel(() => {
    stop.abort();
    meter.end("Cancelled");
  });
  const onProgress = (share) => {
    meter.show("Uploading", share);
    if (share === 1) meter.onCancel(null); // the service has it all, so only its job can be cancelled now
  };
  unsent++;
  const sent = lastUpload.then(() => upload(`/v1/${section}`, fields, { onProgress, signal: stop.signal }));
  lastUpload = Promise.allSettled([sent]).then(() => unsent--);
  return sent;
}

async function followed(section, resource, meter, signal) {
  for (let pause = POLL_MS.first; !isFinished(resource) && !signal?.aborted; pause *= POLL_MS.growth) {
    meter.show(STAGES[resource.status], resource.progress);
    await new Promise((resolve) => setTimeout(resolve, Math.min(pause, POLL_MS.longest)));
    try {
      resource = await get(`/v1/${section}/${resource.id}`);
    } catch (error) {
      if (!PASSING_STATUSES.includes(error.status)) throw error;
    }
  }
  return resource;
}

class Meter {
  #stage = h("span", { role: "status" });
  #share = h("span"); // apart from the stage, so that a screen reader does not speak each percent
  #button = h("span");
  #bar;

  constructor(name) {
    this.#bar = h("progress", { "aria-label": `Progress of ${name}` });
    const state = h("span.hint", this.#stage, this.#share);
    this.element = h("div.job", h("strong", named(name)), state, this.#button, this.#bar);
  }

  show(stage, share) {
    if (this.#stage.textContent !== stage) fill(this.#stage, stage);
    fill(this.#share, share > 0 && ` ${percent(share)}`);
    if (share) this.#bar.value = share;
    else this.#bar.removeAttribute("value");
  }

  onCancel(cancel) {
    fill(this.#button, cancel && action("Cancel", cancel));
  }

  end(outcome, trouble = "") {
    this.show(outcome);
    this.onCancel(null);
    this.#bar.replaceWith(trouble);
    this.element.classList.add("over");
  }
}
