// A double click, or a held Enter, is one press. The second would land on whatever had just
// taken the first one's place: the next order's Cancel, or the Yes of a question still unread.

export function ignoreRepeatedPresses() {
  ignore("click", ({ detail, target }) => detail > 1 && target.closest("button:not(.pager *)"));
  ignore("keydown", ({ key, repeat, target }) => key === "Enter" && repeat && !isProse(target));
}

const isProse = (node) => node.matches("textarea");

function ignore(type, isRepeat) {
  function drop(event) {
    if (!isRepeat(event)) return;
    event.preventDefault();
    event.stopPropagation();
  }
  document.addEventListener(type, drop, { capture: true });
}
