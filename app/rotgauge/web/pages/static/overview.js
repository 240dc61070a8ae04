// Keeps the overview current. The address holds the filters, so an update asks for the same page again.
(() => {
  const status = document.querySelector("[data-status]");
  if (!status) return;
  const [label, pause] = status.children;
  const USUAL_MS = 2000;
  const PENDING_MS = 300;
  const parts = [...document.querySelectorAll("[data-live]")];
  const shown = new Map(parts.map((part) => [part, part.innerHTML]));
  let timer, request, paused = false;

  function replace(part, fresh) {
    const html = fresh.innerHTML, focused = document.activeElement, selection = getSelection();
    const hasFocus = part.contains(focused) && focused !== part;
    const inUse = (hasFocus && focused.form) || (!selection.isCollapsed && selection.containsNode(part, true));
    if (html === shown.get(part) || inUse) return;
    shown.set(part, html);
    part.replaceChildren(...fresh.childNodes);
    if (!hasFocus) return;
    const same = [...part.querySelectorAll("[data-key]")].find((node) => node.dataset.key === focused.dataset.key);
    (same ?? document.getElementById("conversations")).focus({ preventScroll: true });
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
      if (response.ok) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        for (const part of parts) replace(part, page.getElementById(part.id));
        if (page.querySelector("[data-pending]")) wait = PENDING_MS;
      }
      say(!response.ok ? `Not updating: error ${response.status}` : paused ? "Paused" : "Live");
    } catch {
      if (signal.aborted) return;
      say("The proxy does not answer");
    }
    schedule(wait);
  }

  function schedule(wait) {
    if (!paused) timer = setTimeout(() => (document.hidden ? schedule(USUAL_MS) : update()), wait);
  }

  pause.addEventListener("click", () => {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
    if (!paused) return update();
    clearTimeout(timer);
    request?.abort();
    say("Paused");
  });

  document.getElementById("filters").addEventListener("change", ({ target }) => {
    const query = String(new URLSearchParams([...new FormData(target.form)].filter(([, value]) => value)));
    history.replaceState(null, "", query ? `?${query}` : location.pathname);
    update();
  });

  schedule("pending" in status.dataset ? PENDING_MS : USUAL_MS);
})();
