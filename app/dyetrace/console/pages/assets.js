// Registering masters, and the list of assets.

import { may } from "../api.js";
import { badge, card, folded, h, heading, hint, named } from "../dom.js";
import { assetLink, mediumOf } from "../parts/assets.js";
import { clear, dropZone } from "../parts/drop-zone.js";
import { field, form, input, tick } from "../parts/forms.js";
import { statusBadge, submit, jobList } from "../parts/jobs.js";
import { fromApi, listing, search, upTo } from "../parts/listing.js";
import { number, when } from "../words.js";

export function assetsPage() {
  const list = listing({
    name: "assets",
    load: fromApi("/v1/assets"),
    columns: {
      Title: (asset) => [
        assetLink(asset),
        asset.title && asset.file_name && h("div.hint", named(asset.file_name)),
      ],
      Kind: mediumOf,
      State: stateOf,
      Recipients: (asset) => asset.status === "done" && number(asset.recipient_count),
      Registered: (asset) => when(asset.created_at),
    },
    filters: [search("Search by title or file name"), upTo()],
    empty: "No master has been registered yet.",
  });
  return [
    heading("Assets", { about: "An asset is a master that each recipient gets a traceable copy of." }),
    may("distribute") && card("Register masters", registerForm(), jobList("assets", list)),
    card("All assets", list),
  ];
}

function stateOf(asset) {
  if (asset.status !== "done") return statusBadge(asset);
  return asset.forecast.warning ? badge("Has a warning", "warn") : badge("Ready", "good");
}

function registerForm() {
  const register = (data, element) => {
    const files = data.getAll("file").sort((a, b) => a.name.localeCompare(b.name, [], { numeric: true }));
    const title = data.get("title").trim();
    if (title && files.length > 1) throw new Error("A title is for one file. Clear it, or choose one file.");
    const fieldsOf = (file) => ({ file, title, assembled: data.has("assembled") });
    submit("assets", files.map(fieldsOf), { open: false });
    clear(element);
  };
  return form(
    "Register",
    register,
    dropZone("Masters: audio, pictures or texts"),
    folded(
      "Options",
      field("Title", input("title"), "Recipients see it. Empty: each file’s title tag, or its name"),
      tick("Long recording: assemble its copies", { name: "assembled" }),
      hint("It is encoded once and copies are served at once, but a trace needs a longer excerpt."),
    ),
  );
}
