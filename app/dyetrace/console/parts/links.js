// Personal links in a table, and what can be done to each.

import { get, patch, remove } from "../api.js";
import { announce, badge, h, named, row } from "../dom.js";
import { capital, number } from "../words.js";
import { action, ask, confirm, copyText } from "./forms.js";
import { changedTerms, termFields } from "./terms.js";

const TONES = { open: "good", embargoed: "warn", expired: "plain", revoked: "bad" };

/** A link that is changed is updated in place, and then `changed` is called. */
export const linkColumns = (formats, changed) => ({
  State: (link) => badge(capital(link.state), TONES[link.state]),
  Downloads: (link) => number(link.downloads),
  "": (link) =>
    link.state !== "revoked" &&
    row(
      action("Copy link", () => copyText(link.page_url, ["The link of ", named(link.recipient)])),
      action("Terms", () => amend(link, formats, changed)),
      action("Revoke", () => revoke(link, changed)),
    ),
});

function amend(link, formats, after) {
  const submit = async (data) => {
    Object.assign(link, await patch(`/v1/links/${link.id}`, changedTerms(data, link)));
    announce("The terms are saved.");
  };
  ask(["Terms for ", named(link.recipient)], "Save terms", { submit, after }, termFields(formats, link));
}

function revoke(link, after) {
  const submit = async () => {
    await remove(`/v1/links/${link.id}`);
    Object.assign(link, await get(`/v1/links/${link.id}`));
    announce("The link is revoked.");
  };
  const outcome = ["The link of ", h("strong", named(link.recipient)), " stops working for good."];
  const rest = " What they have downloaded can still be traced.";
  confirm("Revoke this link?", "Revoke link", { submit, after }, h("p", outcome, rest));
}
