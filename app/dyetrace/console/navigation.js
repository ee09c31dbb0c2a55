// Which page is shown. Paths follow the #, so the server has a single page to serve.

import { fill, heading, problem } from "./dom.js";

const main = document.getElementById("page");
let current = null;
let visit = new AbortController();

export function place() {
  const [path, query] = location.hash.slice(1).split("?");
  const [, section = "", id = "", tab = ""] = path.split("/");
  return { section, id: encodeURIComponent(id), tab, query: new URLSearchParams(query) };
}

/** A value that is stored with the present entry of the browser's history. */
export function kept(name) {
  const { hash } = location;
  return {
    value: history.state?.[name],
    keep: (value) => hash === location.hash && history.replaceState({ ...history.state, [name]: value }, ""),
  };
}

// The link to the page above goes Back if that is where one came from, so that its lists are as they were left.
addEventListener("hashchange", ({ oldURL }) => history.state ?? kept("from").keep(oldURL));
main.addEventListener("click", (event) => {
  const up = event.target.closest(".up a");
  if (!up || up.href !== kept("from").value || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.back();
});

export function go(path) {
  location.hash = path;
}

/** Show what `page({ id, tab, query, signal })` gives. The signal is aborted when the page is left. */
export async function show(page) {
  current = page;
  for (const box of document.querySelectorAll("dialog")) box.close();
  if (await refresh()) scrollTo(0, 0);
}

/** Draw the present page afresh. Gives false if another took its place meanwhile. */
export async function refresh() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  main.ariaBusy = "true";
  let content;
  try {
    content = await current({ ...place(), signal });
  } catch (error) {
    content = [heading("This page cannot be shown"), problem(error)];
  }
  if (signal.aborted) return false;
  const title = fill(main, content).querySelector("h1");
  main.ariaBusy = "false";
  document.title = `${title.textContent} · dyetrace`;
  (main.querySelector("[data-focus]") ?? title).focus({ preventScroll: true });
  return true;
}
