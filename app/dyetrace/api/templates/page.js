const $ = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const OFFLINE = "The connection failed. Please try again.";

/** The response, or an error in the service's own words. */
async function request(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(OFFLINE)));
  if (!response.ok) throw new Error(await response.json().then((problem) => problem.detail, () => OFFLINE));
  return response;
}

/** A picture or an audio element does not tell why it failed. The answer to a small request does. */
const causeOfFailure = (url) =>
  request(url, { headers: { Range: "bytes=0-1" } }).then(() => "It could not be loaded. Please try again.", (fault) => fault.message);

function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}`;
}

function showLocalTime(time) {
  const day = { weekday: "long", day: "numeric", month: "long", year: "numeric" };
  const hour = { hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  const english = navigator.languages.find((language) => language.startsWith("en")) ?? "en-GB";
  time.textContent = new Date(time.dateTime).toLocaleString(english, { ...day, ...hour });
}

/** Mail scanners run scripts, so it takes two clicks that no script made. */
function askToConfirm(button) {
  const [label, box] = [$("accept"), $("accept").control];
  let isByHand = false;
  label.addEventListener("click", (event) => (isByHand ||= event.isTrusted));
  box.addEventListener("change", () => ($("fault").textContent = ""));
  button.addEventListener("click", async (event) => {
    if (!(event.isTrusted && isByHand && box.checked)) {
      $("fault").textContent = "Please tick the box first.";
      return;
    }
    try {
      await request(`${location.pathname}/confirmations/${button.dataset.notice}`, { method: "POST" });
      location.reload();
    } catch (fault) {
      $("fault").textContent = fault.message;
    }
  });
}

/** One element plays all tracks, since a locked phone would not start another. */
function runPlayer(player) {
  const [audio, seek, tracks] = [player.querySelector("audio"), $("seek"), all(".track")];
  const session = navigator.mediaSession;
  const RESTART_SECONDS = 3; // further into a track, "previous" goes back to its start
  let current = 0;
  let isDragging = false;

  function say(words, isFault = false) {
    $("status").textContent = words;
    $("status").classList.toggle("fault", isFault);
  }

  function play(index = current) {
    if (!tracks[index]) return;
    if (index !== current || audio.error) {
      const position = index === current ? audio.currentTime : 0;
      current = index;
      audio.src = tracks[index].dataset.stream;
      audio.currentTime = position;
    }
    audio.play().catch(showState); // a fault has an event of its own
  }

  const toggle = (index = current) => (index === current && !audio.paused ? audio.pause() : play(index));
  const next = () => play(current + 1);
  const previous = () => (current && audio.currentTime < RESTART_SECONDS ? play(current - 1) : (audio.currentTime = 0));

  function showTrack() {
    const title = tracks[current].querySelector("bdi").textContent;
    const { album, cover } = player.dataset;
    player.hidden = false;
    $("title").textContent = title;
    $("next").disabled = current === tracks.length - 1;
    $("length").textContent = clock((seek.max = Math.floor(tracks[current].dataset.seconds)));
    tracks.forEach((track, index) => track[index === current ? "setAttribute" : "removeAttribute"]("aria-current", "true"));
    if (session) session.metadata = new MediaMetadata({ title, album, artwork: cover ? [{ src: cover }] : [] });
    showPosition();
  }

  function showState() {
    const action = audio.paused ? "Play" : "Pause";
    $("toggle").setAttribute("aria-label", action);
    $("start").lastElementChild.textContent = action;
    for (const each of [$("start"), $("toggle"), ...tracks]) {
      const isCurrent = !tracks.includes(each) || each === tracks[current];
      each.classList.toggle("playing", isCurrent && !audio.paused);
    }
    if (audio.paused && !audio.error) say("");
  }

  function showPosition() {
    if (!isDragging) seek.value = Math.floor(audio.currentTime);
    seek.setAttribute("aria-valuetext", ($("elapsed").textContent = clock(seek.value)));
  }

  async function explain() {
    const source = audio.src;
    audio.pause();
    const cause = await causeOfFailure(source);
    if (audio.error && audio.src === source) say(cause, true);
  }

  const on = (target, events) => Object.entries(events).forEach(([name, act]) => target.addEventListener(name, () => act()));
  on(audio, {
    play: () => (showTrack(), showState()),
    pause: showState,
    waiting: () => say(audio.currentTime ? "Loading…" : "Preparing your copy…"),
    playing: () => say(""),
    timeupdate: showPosition,
    ended: next,
    error: explain,
  });
  on(seek, {
    input: () => ((isDragging = true), showPosition()),
    change: () => ((isDragging = false), (audio.currentTime = seek.value)),
  });
  for (const [id, click] of Object.entries({ start: toggle, toggle, previous, next })) on($(id), { click });
  tracks.forEach((track, index) => on(track, { click: () => toggle(index) }));
  Object.entries({
    play: () => play(),
    pause: () => audio.pause(),
    previoustrack: previous,
    nexttrack: next,
    seekto: ({ seekTime }) => (audio.currentTime = seekTime),
  }).forEach(([action, act]) => session?.setActionHandler(action, act));
}

function whenBroken(image, act) {
  if (image.complete && !image.naturalWidth) act();
  else image.addEventListener("error", act);
}

function showPicture(picture) {
  const dialog = document.querySelector("dialog");
  whenBroken(picture.firstElementChild, async () => {
    const textContent = await causeOfFailure(picture.firstElementChild.src);
    picture.replaceWith(Object.assign(document.createElement("p"), { className: "fault", textContent }));
  });
  dialog.onclick = () => dialog.close();
  picture.addEventListener("click", () => {
    const enlarged = Object.assign(new Image(), { src: picture.dataset.stream, alt: picture.firstElementChild.alt });
    dialog.querySelector("img").replaceWith(enlarged);
    dialog.showModal();
  });
}

function loadWhenOpen(details) {
  const place = details.lastElementChild;
  let isAsked = false;
  async function load() {
    if (!details.open || isAsked) return;
    isAsked = true;
    place.textContent = "Preparing your copy…";
    try {
      place.textContent = await (await request(details.dataset.source)).text();
    } catch (fault) {
      place.textContent = fault.message;
      isAsked = false;
    }
  }
  details.addEventListener("toggle", load);
  load();
}

all("time").forEach(showLocalTime);
all("#confirm").forEach(askToConfirm);
all("#player").forEach(runPlayer);
all(".picture").forEach(showPicture);
all(".cover").forEach((cover) => whenBroken(cover, () => cover.remove()));
all("details").forEach(loadWhenOpen);
