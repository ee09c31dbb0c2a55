// Building elements. Strings only ever become text.

const ANNOUNCEMENT_MS = { least: 4000, perLetter: 50 };
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

let announcementTimer;

/** `h("a.button", { href }, "Text")`. Lists are flattened, and null, false and "" are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isGiven));
  return element;
}

const isGiven = (value) => value !== null && value !== undefined && value !== false && value !== "";

/** A user's text. Bidi controls are shown as code points, as they can make a name look like another. */
export const named = (text) =>
  h(
    "bdi",
    text.replace(DIRECTION_CONTROLS, (control) => `[U+${control.charCodeAt(0).toString(16)}]`),
  );

export const link = (path, ...label) => h("a", { href: `#${path}` }, label);
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const hint = (...text) => h("p.hint", text);
export const notice = (tone, ...text) => h(`div.notice.${tone}`, text);
export const row = (...children) => h("div.row", children);
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
/** A card's title, with buttons beside it. */
export const titled = (title, actions) => h("header.titled", h("h2", title), row(actions));
export const totals = (pairs) => h("div.totals", facts(pairs));
export const folded = (title, ...children) => h("details", h("summary", title), children);
export const bullets = (items) =>
  items.length > 0 &&
  h(
    "ul",
    items.map((item) => h("li", item)),
  );

/** A page's title. `up` is the path and name of the page above it. */
export function heading(title, { up, about, actions } = {}) {
  const words = h(
    "div",
    up && h("p.up", link(...up)),
    h("h1", { tabindex: -1 }, title),
    about && hint(about),
  );
  return h("header.heading", words, actions && row(actions));
}

/** Labelled values, without those that are missing. */
export function facts(pairs) {
  const given = Object.entries(pairs).filter(([, value]) => isGiven(value));
  return h(
    "dl.facts",
    given.map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );
}

/** `columns` maps each heading to what a row shows under it. The heading "" is for buttons. */
export function table(columns, rows) {
  const entries = Object.entries(columns);
  const head = entries.map(([label]) => h("th", { scope: "col" }, label || h("span.unseen", "Actions")));
  const cells = (item) =>
    entries.map(([label, cell]) => h("td", { "data-label": label || null }, cell(item)));
  return h(
    "table",
    h("thead", h("tr", head)),
    h(
      "tbody",
      rows.map((item) => h("tr", cells(item))),
    ),
  );
}

export const without = (labels, columns) =>
  Object.fromEntries(Object.entries(columns).filter(([label]) => !labels.includes(label)));

/** Show an API error. One about a CSV file is shown as a list of its bad rows, not as its `detail`. */
export function problem({ message, errors = [] }) {
  const words = message.split("`").map((part, place) => (place % 2 ? h("code", part) : named(part)));
  const rows = errors.map(({ row, detail }) => [`Row ${row}: `, named(detail)]);
  const lead = rows.length ? "Nobody was added. Mend these rows, and try again." : words;
  return h("div.notice.bad", { role: "alert" }, h("p", lead), bullets(rows));
}

/** Show a message for a few seconds, in a live region that screen readers speak. */
export function announce(...words) {
  const [message, places] = [h("p", words), document.querySelectorAll(":is(body, [open]) > .announcement")];
  places.forEach((place) => fill(place, message.cloneNode(true)));
  clearTimeout(announcementTimer);
  const time = ANNOUNCEMENT_MS.least + ANNOUNCEMENT_MS.perLetter * message.textContent.length;
  announcementTimer = setTimeout(() => places.forEach((place) => fill(place)), time);
}

/** A placeholder that is filled once the promise settles. */
export function awaited(promise, waiting = "Loading…") {
  const place = h("div.stack", hint(waiting));
  promise.catch(problem).then((content) => fill(place, content));
  return place;
}
