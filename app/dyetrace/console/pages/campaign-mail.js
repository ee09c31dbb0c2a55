// Mailing a campaign's links: writing, sending and reminding, and each person's status.

import { get, post } from "../api.js";
import { announce, card, fill, h, hint, named, notice, row, titled, totals } from "../dom.js";
import { composer } from "../parts/composer.js";
import { action, ask, switcher } from "../parts/forms.js";
import { choice, fromApi, listing, search } from "../parts/listing.js";
import { mailColumns, STATUSES } from "../parts/mails.js";
import { personLink } from "../parts/people.js";
import { count, number } from "../words.js";
import { exportLinks } from "./campaign-recipients.js";

const POLL_MS = 3000;
const KINDS = {
  invitation: {
    route: "send",
    audience: "unsent",
    verb: "Send to",
    who: "It goes to those who have not been sent their link yet. Each mail holds that person’s link only.",
  },
  reminder: {
    route: "remind",
    audience: "unopened",
    verb: "Remind",
    who: "It goes to those who were sent their link, and have not confirmed, played or downloaded anything.",
  },
};

const people = (many) => count(many, "person", "people");

export async function mailTab(campaign, { signal }) {
  const path = `/v1/campaigns/${campaign.id}/mail`;
  const first = await get(path);
  if (!first.available) return mailMergeCard(campaign, first);

  const [trouble, figures, buttons] = [
    h("div.stack"),
    h("div.stack"),
    { invitation: h("div"), reminder: h("div") },
  ];
  const composers = {};
  let [drawn, timer] = ["", 0];

  // Only what has changed is drawn again, so that typing and the keyboard's focus are left alone.
  function draw(overview) {
    clearTimeout(timer);
    if (overview.counts.queued + overview.counts.sending && !signal.aborted) {
      timer = setTimeout(() => update().catch(() => draw(overview)), POLL_MS);
    }
    const state = JSON.stringify({ ...overview, invitation: null, reminder: null });
    if (state === drawn) return;
    drawn = state;
    fill(trouble, troubleOf(overview, update));
    fill(figures, statusOf(path, overview, update));
    for (const [kind, { audience, verb }] of Object.entries(KINDS)) {
      const label = overview[audience]
        ? `${verb} ${people(overview[audience])}`
        : `Nobody to ${verb.toLowerCase()}`;
      const button = action(label, () => send(kind), "primary");
      fill(buttons[kind], Object.assign(button, { disabled: !overview[audience] }));
    }
  }

  async function update() {
    const [overview] = await Promise.all([get(path), list.reload()]);
    draw(overview);
  }

  async function send(kind) {
    const { route, audience, who } = KINDS[kind];
    const overview = await get(path);
    const submit = () => post(`${path}/${route}`, composers[kind].words()).then(queued);
    const minutes = Math.round(overview[audience] / overview.mails_per_minute);
    const pace =
      minutes > 1 && hint(`That takes about ${count(minutes, "minute")}. You can close this tab meanwhile.`);
    ask(`Mail ${people(overview[audience])}?`, "Send now", { submit, after: update }, h("p", who), pace);
  }

  const again = (mail) =>
    ask(
      "Send the invitation again?",
      "Send now",
      { submit: () => post(`${path}/send`, { to: [mail.recipient_id] }).then(queued), after: update },
      h("p", h("strong", named(mail.recipient)), " gets the saved invitation, with their present link."),
    );
  const statuses = Object.entries(STATUSES).map(([status, [label]]) => [status, label]);
  const list = listing({
    name: "mails",
    load: fromApi("/v1/mails", { campaign_id: campaign.id, latest: true }),
    columns: {
      Recipient: personLink,
      ...mailColumns,
      "": (mail) => !["queued", "sending"].includes(mail.status) && action("Send again", () => again(mail)),
    },
    filters: [
      search("Search by name, address or outlet"),
      choice("status", "Status", [["", "Any status"], ...statuses]),
    ],
    empty: "No mail has been sent yet.",
  });

  const writing = h("div");
  const write = (label) => {
    const kind = label.toLowerCase();
    fill(writing, (composers[kind] ??= composer(path, kind, first, buttons[kind])));
  };
  write("Invitation");
  draw(first);
  signal.addEventListener("abort", () => clearTimeout(timer));
  return [
    trouble,
    card(
      null,
      titled("Write the mail", switcher("Kind of mail", ["Invitation", "Reminder"], write)),
      writing,
    ),
    card("Each person’s latest mail", figures, list),
  ];
}

const queued = ({ queued }) =>
  announce(
    queued
      ? `${count(queued, "mail is", "mails are")} on the way.`
      : "Nobody could be mailed: no link is in force.",
  );

function troubleOf({ paused, delayed, without_address: unreachable }, update) {
  const resume = action("Try again now", () => post("/v1/mails/resume").then(update));
  return [
    (paused || delayed) &&
      notice(
        paused ? "bad" : "warn",
        row(
          h("p", paused ? "Sending is paused. " : "Sending is delayed. ", named(paused ?? delayed)),
          resume,
        ),
      ),
    unreachable > 0 &&
      notice(
        "plain",
        `${count(unreachable, "recipient has", "recipients have")} no mail address.` +
          ` Copy their link from the list of recipients.`,
      ),
  ];
}

function statusOf(path, { counts, unsent }, update) {
  const waiting = counts.queued + counts.sending;
  const cancel = () => post(`${path}/cancel`).then(update);
  const retry = () => post(`${path}/send`, { to: "failed" }).then(queued).then(update);
  return [
    totals({
      "Not yet mailed": number(unsent),
      Waiting: number(waiting),
      Sent: number(counts.sent),
      Failed: number(counts.failed),
      "Perhaps sent": counts.unknown > 0 && number(counts.unknown),
    }),
    counts.sent + counts.unknown > 0 &&
      hint(
        "“Sent” means that your mail server took it.",
        counts.unknown > 0 && " “Perhaps sent” means that it did not answer: only you can send those again.",
      ),
    row(
      counts.queued > 0 && action("Stop sending", cancel),
      counts.failed > 0 && action("Try the failed again", retry),
    ),
  ];
}

const mailMergeCard = (campaign, { unavailable }) =>
  card(
    "Mail the links with your own program",
    h(
      "p",
      "The export has a row for each person, with their link and the columns that you imported." +
        " Use it for a mail merge.",
    ),
    row(exportLinks(campaign, "primary")),
    hint(unavailable),
  );
