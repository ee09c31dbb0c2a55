// Personal links in a table, and what can be done to each.

import { get, patch, post, remove } from "../api.js";
import { announce, badge, h, named, row } from "../dom.js";
import { count, when } from "../words.js";
import { formatsOf } from "./assets.js";
import { action, ask, confirm, copyText, menu } from "./forms.js";
import { changedTerms, termFields } from "./terms.js";

const STATES = {
  open: ["Active", "good"], // "Open" would be taken for "opened"
  embargoed: ["Embargoed", "warn"],
  expired: ["Expired"],
  closed: ["Closed"],
  revoked: ["Revoked", "bad"],
};
export const MANY_PLACES = "That may be travel, or the link may have been passed on.";

/** `changed` is called once a link has been changed. */
export const linkColumns = (changed) => ({
  Link: (link) =>
    h(
      "div.badges",
      badge(...STATES[link.state]),
      link.many_places && badge(`Used from ${link.places} places`, "warn"),
    ),
  Use: use,
  "": (link) =>
    link.state !== "revoked" &&
    row(
      action("Copy link", () => copyText(link.page_url, ["The link of ", named(link.recipient)])),
      menu(
        action("Change terms", () => amend(link, changed)),
        action("Replace", () => replace(link, changed)),
        action("Revoke", () => revoke(link, changed)),
      ),
    ),
});

function use({ plays, downloads, notice_confirmed_at: confirmed, last_active_at: last }) {
  const counts = [plays > 0 && count(plays, "play"), downloads > 0 && count(downloads, "download")];
  const words = counts.filter(Boolean).join(", ") || (confirmed && "Notice confirmed");
  return words ? [words, last && h("div.hint", when(last))] : h("span.hint", "Not opened");
}

async function amend(link, after) {
  const submit = async (data) => {
    await patch(`/v1/links/${link.id}`, changedTerms(data, link));
    announce("The terms are saved.");
  };
  const terms = termFields(formatsOf(await assetsOf(link)), link);
  ask(["Terms for ", named(link.recipient)], "Save terms", { submit, after }, terms);
}

async function assetsOf(link) {
  if (link.campaign_id) return (await get(`/v1/campaigns/${link.campaign_id}`)).assets;
  const copy = await get(`/v1/copies/${link.copy_id}`);
  return [await get(`/v1/assets/${copy.asset_id}`)];
}

function replace(link, after) {
  const submit = async () => {
    await post(`/v1/links/${link.id}/replace`);
    announce("The link is replaced. Send them the new one.");
  };
  confirm(
    "Replace this link?",
    "Replace link",
    { submit, after },
    h("p", "The link of ", h("strong", named(link.recipient)), " stops working, and they get a new one."),
    h("p", "They keep their copies and their history. Nothing is mailed until you send it."),
  );
}

function revoke(link, after) {
  const submit = async () => {
    await remove(`/v1/links/${link.id}`);
    announce("The link is revoked.");
  };
  const outcome = ["The link of ", h("strong", named(link.recipient)), " stops working for good."];
  const rest = " What they have played or downloaded can still be traced.";
  confirm("Revoke this link?", "Revoke link", { submit, after }, h("p", outcome, rest));
}
