// The turn view: keys for the turns on either side, and messages that open when a link leads to them.
(() => {
  if (!document.querySelector(".turn")) return;
  const sides = { ArrowLeft: "prev", k: "prev", ArrowRight: "next", j: "next" };

  document.addEventListener("keydown", (event) => {
    const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (modified || !sides[event.key] || event.target.closest("input, select, textarea")) return;
    document.querySelector(`.turn a[rel=${sides[event.key]}]`)?.click();
  });

  const reveal = () => {
    const target = document.getElementById(location.hash.slice(1));
    for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    target?.scrollIntoView();
  };
  addEventListener("hashchange", reveal);
  reveal();
})();
