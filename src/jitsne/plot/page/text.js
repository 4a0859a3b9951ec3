// Writing text into the page. Users' text enters it only as text nodes.
const byId = (id) => document.getElementById(id);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const letters = new Intl.Segmenter();

function element(tag, children = [], properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...[children].flat());
  return node;
}

// Text that finds its own direction, so that Hebrew runs from right to left.
const written = (tag, text, properties = {}) => element(tag, text, { dir: "auto", ...properties });

// At most so many letters as a reader counts them, so that no emoji is split.
function cut(text, most) {
  if (text.length <= most) return text;
  for (const { index } of letters.segment(text)) if (most-- === 0) return `${text.slice(0, index)}…`;
  return text;
}
