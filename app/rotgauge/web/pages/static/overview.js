// Keeps the overview current. The address holds the filters, so an update asks for the same page again.
(() => {
  const status = document.querySelector("[data-status]");
  if (!status) return;
  const [label, login, pause] = status.children;
  const USUAL_MS = 2000;
  const PENDING_MS = 300;
  const TYPING_MS = 200;
  const parts = [...document.querySelectorAll("[data-live]")];
  const shown = new Map(parts.map((part) => [part, part.innerHTML]));
  let timer, request, paused = false, filtersChanged = false;

  const rowsIn = (root) => new Map([...root.querySelectorAll("[data-row]")].map((row) => [row.dataset.row, row]));

  // Rows that are the same stay the same elements, so text that is selected in them can be selected again.
  function replace(part, fresh) {
    const html = fresh.innerHTML, focused = document.activeElement;
    const hasFocus = part.contains(focused) && focused !== part;
    if (html === shown.get(part) || (hasFocus && focused.form)) return;
    const { anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
    const hasSelection = part.contains(anchorNode), old = rowsIn(part);
    for (const [id, row] of rowsIn(fresh)) if (row.isEqualNode(old.get(id) ?? null)) row.replaceWith(old.get(id));
    shown.set(part, html);
    part.replaceChildren(...fresh.childNodes);
    if (hasFocus) {
      const same = [...part.querySelectorAll("[data-key]")].find((node) => node.dataset.key === focused.dataset.key);
      (same ?? document.getElementById("conversations")).focus({ preventScroll: true });
    }
    if (hasSelection && anchorNode.isConnected && focusNode.isConnected) {
      getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
    }
  }

  // Nothing may move the row under the pointer, so only it and those below it are renewed, each in its place.
  function renewFrom(pointed, page) {
    const fresh = rowsIn(page);
    for (let row = pointed; row; row = row.nextElementSibling) {
      const next = fresh.get(row.dataset.row);
      if (next && !row.isEqualNode(next) && !row.contains(document.activeElement)) row.replaceChildren(...next.childNodes);
    }
  }

  function show(page) {
    const pointed = matchMedia("(hover: hover)").matches && document.querySelector("[data-row]:hover");
    if (pointed && !filtersChanged) {
      renewFrom(pointed, page);
      return "Held under the pointer";
    }
    filtersChanged = false;
    for (const part of parts) replace(part, page.getElementById(part.id));
    return "Live";
  }

  function say(text) {
    if (label.textContent !== text) label.textContent = text;
  }

  async function update() {
    clearTimeout(timer);
    request?.abort();
    const { signal } = (request = new AbortController());
    let wait = USUAL_MS;
    try {
      const response = await fetch(location.href, { signal });
      login.hidden = response.status !== 401;
      if (response.ok) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        if (page.querySelector("[data-pending]")) wait = PENDING_MS;
        const state = show(page);
        say(paused ? "Paused" : state);
      } else {
        say(login.hidden ? `Not updating: error ${response.status}` : "Your login has ended.");
      }
    } catch {
      if (signal.aborted) return;
      say("The proxy does not answer");
    }
    schedule(wait);
  }

  function schedule(wait) {
    if (!paused) timer = setTimeout(() => (document.hidden ? schedule(USUAL_MS) : update()), wait);
  }

  function applyFilters(form, wait) {
    const query = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
    history.replaceState(null, "", query ? `?${query}` : location.pathname);
    sessionStorage.setItem("overview", location.search);
    filtersChanged = true;
    clearTimeout(timer);
    request?.abort();
    timer = setTimeout(update, wait);
  }

  pause.addEventListener("click", () => {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
    if (!paused) return update();
    clearTimeout(timer);
    request?.abort();
    say("Paused");
  });

  const filters = document.getElementById("filters");
  filters.addEventListener("input", ({ target }) => {
    if (target.type !== "text") applyFilters(target.form, target.type === "search" ? TYPING_MS : 0);
  });
  filters.addEventListener("submit", (event) => {
    event.preventDefault();
    applyFilters(event.target, 0);
  });
  filters.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.matches("input") && applyFilters(target.form, 0));

  sessionStorage.setItem("overview", location.search);
  schedule("pending" in status.dataset ? PENDING_MS : USUAL_MS);
})();
