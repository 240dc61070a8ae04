// Shows what needs a script, completes the breadcrumb, and runs the buttons that copy the text beside them.
(() => {
  document.documentElement.classList.add("script");

  // The breadcrumb leads back to the list as it was left.
  const crumb = document.querySelector(".crumbs a[href='/']");
  if (crumb) crumb.search = sessionStorage.getItem("overview") ?? "";

  document.addEventListener("click", async ({ target }) => {
    const button = target.closest("[data-copy]");
    if (!button) return;
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // Over plain HTTP, only loopback has a clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
})();
