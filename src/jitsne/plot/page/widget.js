// The notebook's side of a live page, for anywidget. The page is an output of its own,
// so a saved notebook still shows it. This passes messages between it and the kernel.
/**
 * @typedef {object} Model
 * @property {(key: string) => any} get
 * @property {(key: string, value: unknown) => void} set
 * @property {(event: string, listener: () => void) => void} on
 * @property {() => void} save_changes
 */
const SHARED = ["selection", "annotations"];

export default {
  /** @param {{model: Model}} context */
  initialize({ model }) {
    const jitsne = model.get("token");
    const frames = () =>
      [...document.querySelectorAll("iframe")]
        .filter((frame) => frame.name === jitsne)
        .map((frame) => frame.contentWindow);
    /** The frame whose change is being passed on. It needs no echo. @type {unknown} */
    let sender = null;
    /** @param {string[]} keys */
    function send(keys) {
      const message = { jitsne, ...Object.fromEntries(keys.map((key) => [key, model.get(key)])) };
      for (const frame of frames()) if (frame !== sender) frame?.postMessage(message, "*");
    }
    /** @param {MessageEvent} event */
    function take({ source, data }) {
      if (data?.jitsne !== jitsne || !frames().some((frame) => frame === source)) return;
      if (data.isReady) return send(SHARED);
      sender = source;
      for (const key of SHARED) if (key in data) model.set(key, data[key]);
      sender = null;
      model.save_changes();
    }
    addEventListener("message", take);
    for (const key of SHARED) model.on(`change:${key}`, () => send([key]));
    send(SHARED);
    return () => removeEventListener("message", take);
  },

  /** @param {{model: Model, el: HTMLElement}} context */
  render({ model, el }) {
    const show = () =>
      el.replaceChildren(`Rows in page.selection: ${model.get("selection").length.toLocaleString("en")}`);
    el.style.cssText = "font-size: 12px; opacity: 0.7";
    model.on("change:selection", show);
    show();
  },
};
