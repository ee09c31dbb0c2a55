// Which page is shown. Paths follow the #, so the server has a single page to serve.

import { fill, heading, problem } from "./dom.js";

const main = document.getElementById("page");
let current = null;
let visit = new AbortController();

export function place() {
  const [path, query] = location.hash.slice(1).split("?");
  const [, section = "", id = ""] = path.split("/");
  return { section, id: encodeURIComponent(id), query: new URLSearchParams(query) };
}

export function go(path) {
  location.hash = path;
}

/** Show what `page({ id, query, signal })` gives. The signal is aborted when the page is left. */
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
