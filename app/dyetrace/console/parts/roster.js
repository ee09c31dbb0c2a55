// Recipients as they are typed, or imported from a CSV file.

import { post, upload } from "../api.js";
import { folded, h, hint, named } from "../dom.js";
import { count, few } from "../words.js";
import { dropZone } from "./drop-zone.js";
import { field, fields, form, input, textarea, tick } from "./forms.js";

export const namesField = (label = "Recipients") =>
  field(
    label,
    textarea("text", "", { required: true }),
    "One on each line, or paste rows from a spreadsheet",
  );

export const leftOut = ({ left_out: people }) =>
  Object.entries(Object.groupBy(people, ({ reason }) => reason)).map(([reason, them]) => [
    ` ${count(them.length, "was", "were")} left out as ${reason}: `,
    few(them, ({ recipient }) => named(recipient)),
    ".",
  ]);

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
    added(await post(path, { text: data.get("text"), reinstate: data.has("reinstate") }));
  const again = tick("Give a new link to any whose link was revoked", { name: "reinstate" });
  const about = hint(
    "It needs a column of mail addresses. Others, such as name and outlet, are kept." +
      " A corrected list updates them, and everyone keeps their link.",
  );
  return h(
    "div.halves",
    form("Import", imported, dropZone("CSV file", { multiple: false }), about, remedies),
    form("Add recipients", typed, namesField("Or type recipients"), again),
  );
}
