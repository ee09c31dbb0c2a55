// One asset: its forecast, its copies, and deleting it.

import { download, get, may, patch, post, remove } from "../api.js";
import { announce, bullets, card, facts, h, heading, link, named, row } from "../dom.js";
import { go, refresh } from "../navigation.js";
import { mediumOf, titleOf } from "../parts/assets.js";
import { forecastCard } from "../parts/forecast.js";
import { action, ask, confirm, field, form, input, tick } from "../parts/forms.js";
import { isFinished, unfinished } from "../parts/jobs.js";
import { fromApi, listing, search } from "../parts/listing.js";
import { leftOut, namesField } from "../parts/roster.js";
import { clock, count, number, when } from "../words.js";

export async function assetPage({ id, signal }) {
  const asset = await get(`/v1/assets/${id}`);
  const isDone = asset.status === "done";
  const actions = [
    isDone && may("trace") && h("a.button", { href: `#/traces?asset=${id}` }, "Trace a leak of it"),
    isDone && may("distribute") && action("Change title", () => retitle(asset), "plain"),
    isFinished(asset) && may("admin") && action("Delete", () => askToDelete(id), "plain"),
  ];
  const head = heading(titleOf(asset), { up: ["/assets", "Assets"], actions });
  if (!isDone) return [head, unfinished("assets", asset, signal, may("distribute"))];
  return [
    head,
    h("div.halves", forecastCard(asset), masterCard(asset)),
    asset.notes.length > 0 && card("What copies do not keep", bullets(asset.notes)),
    may("distribute") && [issueCard(asset), copiesCard(asset)],
  ];
}

function retitle({ id, title }) {
  const submit = (data) => patch(`/v1/assets/${id}`, { title: data.get("title").trim() });
  const control = field(
    "Title",
    input("title", { required: true, value: title }),
    "Recipients see it, and their files are named after it",
  );
  ask("Change the title", "Save title", { submit, after: refresh }, control);
}

function masterCard(asset) {
  const { seconds, sample_rate: rate, channels, width, height, slots } = asset.properties;
  return card(
    "The master",
    facts({
      Kind: `${mediumOf(asset)}, ${asset.format.toUpperCase()}`,
      File: asset.file_name && named(asset.file_name),
      Length: seconds && clock(seconds),
      Sound: rate && `${number(rate / 1000, 2)} kHz, ${count(channels, "channel")}`,
      Size: width && `${width} × ${height} pixels`,
      Slots: slots,
      Copies: asset.assembled && "Assembled",
      Strength: asset.strength > 1 && `Raised to ${number(asset.strength, 2)}`,
      Registered: when(asset.created_at),
    }),
    facts({ "SHA-256": h("code", asset.master_sha256) }),
  );
}

function issueCard(asset) {
  const issue = async (data) => {
    const issued = await post(`/v1/assets/${asset.id}/copies`, { text: data.get("text") });
    announce(`${count(issued.items.length, "copy is", "copies are")} ready.`, leftOut(issued));
    await refresh();
  };
  return card("Issue copies", form("Issue copies", issue, namesField()));
}

function copiesCard(asset) {
  const list = listing({
    name: "copies",
    load: fromApi(`/v1/assets/${asset.id}/copies`),
    columns: {
      Recipient: (copy) => link(`/copies/${copy.id}`, named(copy.recipient)),
      Issued: (copy) => when(copy.created_at),
      "": (copy) =>
        row(
          action("Download", () => download(copy.file_url)),
          h("a.button.small", { href: `#/copies/${copy.id}` }, "Links and more"),
        ),
    },
    filters: [search("Search by name, address or outlet")],
    empty: "No copy has been issued yet.",
  });
  return card(`Copies (${number(asset.recipient_count)})`, list);
}

async function askToDelete(id) {
  const asset = await get(`/v1/assets/${id}`); // copies may have been issued since the page was drawn
  const copies = asset.recipient_count > 0 && count(asset.recipient_count, "copy", "copies");
  const submit = () => remove(`/v1/assets/${id}`, { confirm: copies && id });
  const after = () => {
    announce("The asset is deleted.");
    go("/assets");
  };
  confirm(
    "Delete this asset?",
    "Delete for good",
    { submit, after },
    h(
      "p",
      "The master of ",
      h("strong", titleOf(asset)),
      " and its key are destroyed. This cannot be undone.",
    ),
    copies &&
      tick(`I understand that its ${copies} can never be fetched or traced again.`, { required: true }),
  );
}
