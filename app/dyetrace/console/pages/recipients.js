// The people whom copies were issued to.

import { may, post } from "../api.js";
import { announce, badge, card, heading, hint } from "../dom.js";
import { action, ask, field, input } from "../parts/forms.js";
import { choice, fromApi, listing, search } from "../parts/listing.js";
import { person } from "../parts/people.js";
import { when } from "../words.js";

const ACCESS = { active: ["Active", "good"], revoked: ["Revoked", "bad"], erased: ["Erased"] };
const STATES = [
  ["", "Everyone"],
  ["revoked", "Revoked"],
  ["erased", "Erased"],
];

export function recipientsPage() {
  const list = listing({
    name: "recipients",
    load: fromApi("/v1/recipients"),
    columns: {
      Recipient: (each) => person({ ...each, recipient: each.name, recipient_id: each.id }),
      Access: (each) => badge(...ACCESS[each.state]),
      Added: (each) => when(each.created_at),
    },
    filters: [search("Search by name, address or outlet"), choice("state", "Show", STATES)],
    empty: "No copy has been issued yet.",
  });
  const actions = may("admin") && action("Readmit someone", readmit, "plain");
  return [
    heading("Recipients", { about: "Everyone who has been issued a copy.", actions }),
    card(null, list),
  ];
}

function readmit() {
  const submit = (data) => post("/v1/recipients/readmit", { recipient: data.get("recipient") });
  ask(
    "Readmit someone who was erased",
    "Readmit",
    { submit, after: () => announce("They can be added again, as a new recipient.") },
    hint("Imports leave an erased person out. This ends that, for one who asks to come back."),
    field("Name or address", input("recipient", { required: true })),
  );
}
