// Recipients as they are typed, or imported from a CSV file.

import { post, upload } from "../api.js";
import { folded, h, hint } from "../dom.js";
import { dropZone } from "./drop-zone.js";
import { field, fields, form, input, tick } from "./forms.js";

const ADDRESS = /^[^@\s]+@[^@\s]+$/;

export const namesField = () =>
  field("Recipients", h("textarea", { name: "names", rows: 4, required: true }), "One on each line");

/** A name to each line. A line of addresses alone, as pasted from a mail program, is split too. */
export function typedNames(data) {
  const pieces = (text, separator) =>
    text
      .split(separator)
      .map((each) => each.trim())
      .filter(Boolean);
  return pieces(data.get("names"), "\n").flatMap((line) => {
    const parts = pieces(line, /[,;\s]/);
    return parts.every((part) => ADDRESS.test(part)) ? parts : line;
  });
}

/** Both ways of adding to a campaign. `added` is handed the API's counts. */
export function rosterForms(campaign, added) {
  const path = `/v1/campaigns/${campaign.id}/recipients`;
  const remedies = folded(
    "Column and encoding",
    fields(
      field("Column", input("column"), "Its heading, if not email or recipient"),
      field("Encoding", input("encoding"), "If not Unicode, such as windows-1252"),
    ),
  );
  const imported = async (data) => {
    try {
      await added(await upload(`${path}.csv`, Object.fromEntries(data)));
    } catch (error) {
      remedies.open ||= /column|encoding/.test(error.message);
      throw error;
    }
  };
  const typed = async (data) =>
    added(await post(path, { recipients: typedNames(data), reinstate: data.has("reinstate") }));
  const again = tick("Give a new link to any whose link was revoked", { name: "reinstate" });
  const about = hint("Its other columns, such as a first name, come back in the export.");
  return h(
    "div.halves",
    form("Import", imported, dropZone("CSV file", { multiple: false }), about, remedies),
    form("Add recipients", typed, namesField(), again),
  );
}
