// One person: what they were given, and what they did with it.

import { get, may, patch, remove } from "../api.js";
import { announce, card, h, heading, hint, link, named, notice, titled } from "../dom.js";
import { refresh } from "../navigation.js";
import { activityList } from "../parts/activity.js";
import { action, ask, confirm, field, fields, textarea } from "../parts/forms.js";
import { linkColumns, MANY_PLACES } from "../parts/links.js";
import { FEW_ROWS, fromApi, listing, search } from "../parts/listing.js";
import { mailColumns } from "../parts/mails.js";
import { personActions } from "../parts/people.js";
import { when } from "../words.js";
import { traceColumns } from "./traces.js";

const STATES = {
  revoked: ["bad", "Their access is revoked. Their links do not open, and imports leave them out."],
  erased: [
    "plain",
    "This person was erased. A keyed hash of their address is kept, so that imports leave them out." +
      " Their copies still trace, to this id.",
  ],
};

export async function recipientPage({ id }) {
  const theirs = { recipient_id: id };
  const [recipient, shared] = await Promise.all([
    get(`/v1/recipients/${id}`),
    may("distribute") && get("/v1/links", { ...theirs, many_places: true, revoked: "false", limit: 1 }),
  ]);
  const { name, display_name: displayName, state } = recipient;
  const list = (name, options) =>
    listing({ name, load: fromApi(`/v1/${name}`, theirs), rows: FEW_ROWS, ...options });
  return [
    heading(named(displayName ?? name), {
      up: ["/recipients", "Recipients"],
      about: [displayName && [named(name), " · "], "Added ", when(recipient.created_at)],
      actions: personActions(recipient),
    }),
    STATES[state] && notice(...STATES[state]),
    shared.items?.length > 0 &&
      notice("warn", `A link of theirs is used from many places. ${MANY_PLACES} You can replace it below.`),
    state !== "erased" && detailsCard(recipient),
    may("distribute") && [
      card(
        "Campaigns and links",
        list("links", { columns: { For: purpose, ...linkColumns(refresh) }, empty: "They have no link." }),
      ),
      card(
        null,
        titled(
          "Plays and downloads",
          may("admin") && state !== "erased" && action("Forget addresses", () => forgetAddresses(id)),
        ),
        activityList(theirs, { hidden: ["Recipient"], searchBy: "Search activity by title", rows: FEW_ROWS }),
      ),
      card(
        "Mails",
        list("mails", {
          columns: { Campaign: purpose, ...mailColumns },
          empty: "No mail has been sent to them.",
        }),
      ),
      card(
        "Copies",
        list("copies", {
          columns: {
            "Copy of": (copy) => link(`/copies/${copy.id}`, named(copy.asset_title ?? copy.asset_id)),
            Issued: (copy) => when(copy.created_at),
          },
          filters: [search("Search copies by title")],
          empty: "They hold no copy.",
        }),
      ),
    ],
    may("trace") &&
      card("Traces that name them", list("traces", { columns: traceColumns, empty: "No trace names them." })),
  ];
}

const purpose = ({ campaign_id: campaign, campaign_title: title, copy_id: copy, asset_title: asset }) =>
  campaign ? link(`/campaigns/${campaign}`, named(title)) : link(`/copies/${copy}`, named(asset ?? "A copy"));

function detailsCard(recipient) {
  const cells = Object.entries(recipient.details).filter(([, cell]) => cell);
  const pair = ([label, cell]) => h("div", h("dt", named(label)), h("dd.written", named(cell)));
  return card(
    null,
    titled("Details", may("distribute") && action("Change details", () => correct(recipient))),
    cells.length ? h("dl.facts", cells.map(pair)) : hint("None. An imported list’s columns appear here."),
  );
}

function correct({ id, details, display_name: displayName, outlet }) {
  const known = Object.entries({
    ...(!displayName && { Name: "" }),
    ...(!outlet && { Outlet: "" }),
    ...details,
  });
  const controls = known.map(([, cell]) => textarea(null, cell, { rows: cell.split("\n").length }));
  const submit = () => {
    const typed = known.map(([label], place) => [label, controls[place].value.trim()]);
    const changed = typed.filter(([, cell], place) => cell !== known[place][1]);
    return patch(`/v1/recipients/${id}`, { details: Object.fromEntries(changed) });
  };
  const entries = known.map(([label], place) => field(named(label), controls[place]));
  ask("Their details", "Save details", { submit, after: refresh }, fields(entries));
}

function forgetAddresses(id) {
  const after = () => {
    announce("Their network addresses and browsers are forgotten.");
    return refresh();
  };
  confirm(
    "Forget where they played from?",
    "Forget for good",
    { submit: () => remove(`/v1/recipients/${id}/addresses`), after },
    h(
      "p",
      "The network addresses and browsers are erased. What they played and downloaded, and when, is kept.",
    ),
  );
}
