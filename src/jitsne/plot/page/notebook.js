// In a notebook's frame: shares the selection and its names with `widget.js`.
import { annotations, setAnnotations } from "#annotations";
import { positions } from "#data";
import { picked } from "#selection";
import { change, events, nothingPicked, state } from "#state";

/** What both sides know, as JSON. Only what differs from it is sent, or taken. @type {Record<string, string>} */
const agreed = { selection: "[]", annotations: JSON.stringify(annotations) };
const current = () => ({
  selection: JSON.stringify(Array.from(picked ?? [], (row) => positions[row])),
  annotations: JSON.stringify(annotations),
});
let isTaking = false;

function send() {
  for (const [key, text] of Object.entries(current())) {
    if (text === agreed[key]) continue;
    Object.assign(agreed, { [key]: text });
    // An echo would cut Python's selection down to the page's sample.
    if (!isTaking) parent.postMessage({ jitsne: window.name, [key]: JSON.parse(text) }, "*");
  }
}

/** @param {MessageEvent} event */
function take({ source, data }) {
  if (source !== parent || data?.jitsne !== window.name) return;
  const [hasNewRows, hasNewNames] = ["selection", "annotations"].map(
    (key) => key in data && JSON.stringify(data[key]) !== agreed[key],
  );
  if (!hasNewRows && !hasNewNames) return;
  isTaking = true;
  // New names may end a pick by the old ones, so its rows are kept by their positions.
  const rows = hasNewRows ? data.selection : JSON.parse(agreed.selection);
  change(() => {
    Object.assign(state, nothingPicked(), { hidden: {}, given: rows.length ? rows : null });
    if (hasNewNames) setAnnotations(data.annotations);
  });
  isTaking = false;
}

/** `Page` names the frame. Any other page that embeds this one learns nothing. */
export function connect() {
  if (parent === window || location.href !== "about:srcdoc" || !window.name.startsWith("jitsne-")) return;
  events.addEventListener("change", send);
  addEventListener("message", take);
  parent.postMessage({ jitsne: window.name, isReady: true }, "*");
}
