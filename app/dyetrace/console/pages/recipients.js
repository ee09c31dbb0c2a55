// The people whom copies were issued to, and erasing one.

import { may, remove } from "../api.js";
import { announce, badge, card, h, heading, named } from "../dom.js";
import { action, confirm } from "../parts/forms.js";
import { fromApi, listing, search } from "../parts/listing.js";
import { when } from "../words.js";

export function recipientsPage() {
  const isErased = (recipient) => recipient.name === recipient.id;
  const list = listing({
    name: "recipients",
    load: fromApi("/v1/recipients"),
    columns: {
      Name: (recipient) => [named(recipient.name), isErased(recipient) && [" ", badge("Erased")]],
      "First copy": (recipient) => when(recipient.created_at),
      "": (recipient) =>
        may("admin") && !isErased(recipient) && action("Erase", () => erase(recipient, list)),
    },
    filters: [search("Search by name", "name")],
    empty: "No copy has been issued yet.",
  });
  return [heading("Recipients", { about: "Everyone who has been issued a copy." }), card(null, list)];
}

function erase(recipient, list) {
  const submit = async () => {
    await remove(`/v1/recipients/${recipient.id}`);
    announce("The recipient is erased.");
  };
  confirm(
    "Erase this recipient?",
    "Erase for good",
    { submit, after: list.reload },
    h(
      "p",
      "The name and details of ",
      h("strong", named(recipient.name)),
      " are forgotten, and their links closed.",
    ),
    h(
      "p",
      "Their copies still trace, but only to the id ",
      h("code", recipient.id),
      ". This cannot be undone.",
    ),
  );
}
