// How a person is named in a list, and the dialogs that revoke or erase them.

import { may, post, remove } from "../api.js";
import { announce, h, link, named } from "../dom.js";
import { refresh } from "../navigation.js";
import { action, confirm } from "./forms.js";

export const personLink = ({ recipient, recipient_id: id }) =>
  id && may("distribute", "admin") ? link(`/recipients/${id}`, named(recipient)) : named(recipient);

/** The same, over their name and outlet if the row has them. */
export function person(row) {
  const known = [row.display_name, row.outlet]
    .filter(Boolean)
    .map((text, place) => [place > 0 && " · ", named(text)]);
  return [personLink(row), h("div.hint", known)];
}

export function personActions(recipient) {
  const { state } = recipient;
  return [
    may("distribute") && state === "active" && action("Revoke access", () => revoke(recipient), "plain"),
    may("distribute") && state === "revoked" && action("Reinstate", () => reinstate(recipient), "plain"),
    may("admin") && state !== "erased" && action("Erase", () => erase(recipient), "plain"),
  ];
}

const done = (words) => () => {
  announce(words);
  return refresh();
};

function revoke({ id, name }) {
  confirm(
    "Revoke this person’s access?",
    "Revoke access",
    { submit: () => post(`/v1/recipients/${id}/revoke`), after: done("Their access is revoked.") },
    h("p", "Every link of ", h("strong", named(name)), " stops working, and later imports leave them out."),
    h("p", "Their copies still trace. You can reinstate them later."),
  );
}

const reinstate = ({ id }) =>
  post(`/v1/recipients/${id}/reinstate`).then(done("They can be added to campaigns again."));

function erase({ id, name }) {
  confirm(
    "Erase this recipient?",
    "Erase for good",
    { submit: () => remove(`/v1/recipients/${id}`), after: done("The recipient is erased.") },
    h("p", "The name and details of ", h("strong", named(name)), " are forgotten, and their links closed."),
    h("p", "A keyed hash of their address is kept, so that later imports leave them out."),
    h("p", "Their copies still trace, but only to the id ", h("code", id), ". This cannot be undone."),
  );
}
