// A table with filters and pages.

import { get } from "../api.js";
import { fill, h, hint, problem, table } from "../dom.js";
import { count, number } from "../words.js";
import { input } from "./forms.js";

const PAGE_ROWS = 25;
const TYPING_PAUSE_MS = 200;

export const search = (name, label) =>
  input(name, { type: "search", placeholder: label, "aria-label": label });

/** Pages of one of the API's lists, newest first. */
export const fromApi = (path, query) => (filters, after) =>
  get(path, { order: "newest", limit: PAGE_ROWS, ...query, ...filters, after });

/** Pages of what `matching(filters)` gives. */
export const fromMemory = (matching) => (filters, after) => {
  const [items, start] = [matching(filters), Number(after)];
  const end = start + PAGE_ROWS;
  return { items: items.slice(start, end), next: end < items.length ? end : null, total: items.length };
};

/** `filters` are named controls, whose values `load` is handed. The element's `reload()` keeps the page. */
export function listing({ load, columns, filters = [], empty }) {
  let cursors = [""];
  let [next, latest, pause] = [null, 0, 0];
  const rows = h("div", { tabindex: -1 }, hint("Loading…"));
  const position = h("span.hint", { role: "status" });
  const back = h("button.small", { type: "button", onclick: () => turn(cursors.slice(0, -1)) }, "Previous");
  const on = h("button.small", { type: "button", onclick: () => turn([...cursors, next]) }, "Next");
  const pager = h("div.pager", { hidden: true }, position, back, on);

  async function turn(to) {
    const ticket = ++latest;
    const values = Object.fromEntries(filters.map((control) => [control.name, control.value.trim()]));
    try {
      const page = await load(values, to.at(-1));
      if (ticket !== latest) return;
      const hadFocus = element.contains(document.activeElement);
      [cursors, next] = [to, page.next];
      draw(page, Object.values(values).some(Boolean));
      if (hadFocus && document.activeElement.matches("body, :disabled")) rows.focus({ preventScroll: true });
    } catch (error) {
      if (ticket === latest) fill(rows, problem(error));
    }
  }

  function draw({ items, total }, isFiltered) {
    const before = PAGE_ROWS * (cursors.length - 1);
    const none = before ? "There are no more." : isFiltered ? "Nothing matches." : empty;
    const span = items.length > 0 && `${number(before + 1)} to ${number(before + items.length)}`;
    fill(rows, items.length ? table(columns, items) : h("p.empty", none));
    fill(position, span, span && total && ` of ${count(total, "row")}`);
    [back.disabled, on.disabled, pager.hidden] = [!before, !next, !before && !next];
  }

  for (const control of filters) {
    control.oninput = () => {
      clearTimeout(pause);
      pause = setTimeout(() => turn([""]), TYPING_PAUSE_MS);
    };
    control.onkeydown = (event) => {
      if (event.key === "Enter") event.preventDefault(); // or it would submit a form around the list
    };
  }
  const element = h("div.stack", filters.length > 0 && h("div.filters", filters), rows, pager);
  turn(cursors);
  return Object.assign(element, { reload: () => turn(cursors) });
}
