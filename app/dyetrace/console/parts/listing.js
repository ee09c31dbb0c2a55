// A table with filters and pages.

import { get } from "../api.js";
import { fill, h, hint, problem, table } from "../dom.js";
import { kept } from "../navigation.js";
import { count, number } from "../words.js";
import { input, select } from "./forms.js";

const PAGE_ROWS = 25;
const TYPING_PAUSE_MS = 200;
export const FEW_ROWS = 10; // for a page with several lists

export const search = (label) => input("search", { type: "search", placeholder: label, "aria-label": label });
export const choice = (name, label, options, chosen) =>
  Object.assign(select(name, options, chosen), { ariaLabel: label });
/** Lists are newest first, so one date is enough to reach any day. */
export const upTo = () => h("label.hint", "Up to", input("day", { type: "date", max: "8999-12-30" }));

/** Pages of one of the API's lists, newest first. A filter named `query` holds a query string. */
export const fromApi =
  (path, fixed) =>
  ({ day, query, ...filters }, after, limit) =>
    get(path, {
      order: "newest",
      ...fixed,
      ...filters,
      ...Object.fromEntries(new URLSearchParams(query)),
      until: day && new Date(`${day}T24:00`).toISOString(),
      after,
      limit,
    });

/** Pages of what `matching(filters)` gives. */
export const fromMemory = (matching) => (filters, after, limit) => {
  const [items, start] = [matching(filters), Number(after)];
  const end = start + limit;
  return { items: items.slice(start, end), next: end < items.length ? end : null, total: items.length };
};

/**
 * Each of the `filters` is or holds a named control, whose value `load` is handed. A list with a `name` has the
 * same page and filters after Back or a reload. The element's `reload()` keeps the page.
 */
export function listing({ name, load, columns, filters = [], empty, rows: limit = PAGE_ROWS }) {
  const memory = name && kept(name);
  let [cursors, next, latest, pause] = [memory?.value?.cursors ?? [""], null, 0, 0];
  const bar = h("div.filters", filters);
  const controls = [...bar.querySelectorAll("[name]")];
  const rows = h("div", { tabindex: -1 }, hint("Loading…"));
  const position = h("span.hint", { role: "status" });
  const back = h("button.small", { type: "button", onclick: () => turn(cursors.slice(0, -1)) }, "Previous");
  const on = h("button.small", { type: "button", onclick: () => turn([...cursors, next]) }, "Next");
  const pager = h("div.pager", { hidden: true }, position, back, on);

  async function turn(to) {
    const ticket = ++latest;
    const values = Object.fromEntries(controls.map((control) => [control.name, control.value.trim()]));
    rows.ariaBusy = "true";
    try {
      const page = await load(values, to.at(-1), limit);
      if (ticket !== latest) return;
      const hadFocus = element.contains(document.activeElement);
      [cursors, next] = [to, page.next];
      memory?.keep({ cursors, values });
      draw(page, Object.values(values).some(Boolean));
      if (hadFocus && document.activeElement.matches("body, :disabled")) rows.focus({ preventScroll: true });
    } catch (error) {
      if (ticket === latest) fill(rows, problem(error));
    }
    if (ticket === latest) rows.ariaBusy = "false";
  }

  function draw({ items, total }, isFiltered) {
    const before = limit * (cursors.length - 1);
    const none = before ? "There are no more." : isFiltered ? "Nothing matches." : empty;
    const span = items.length > 0 && `${number(before + 1)} to ${number(before + items.length)}`;
    bar.hidden = !items.length && !before && !isFiltered;
    fill(rows, items.length ? table(columns, items) : h("p.empty", none));
    fill(position, span, span && total && ` of ${count(total, "row")}`);
    [back.disabled, on.disabled, pager.hidden] = [!before, !next, !before && !next];
  }

  for (const control of controls) {
    control.value = memory?.value?.values[control.name] ?? control.value;
    control.oninput = () => {
      clearTimeout(pause);
      latest++; // an answer that is on its way is out of date
      rows.ariaBusy = "true";
      pause = setTimeout(() => turn([""]), TYPING_PAUSE_MS);
    };
    control.onkeydown = (event) => {
      if (event.key === "Enter") event.preventDefault(); // or it would submit a form around the list
    };
  }
  const element = h("div.stack", bar, rows, pager);
  turn(cursors);
  return Object.assign(element, { reload: () => turn(cursors) });
}
