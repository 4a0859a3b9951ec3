// Making the page's elements. Users' text enters them only as text nodes.

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {(id: string) => HTMLInputElement & HTMLSelectElement} */
export const control = (id) => /** @type {any} */ (byId(id));
/** @type {(id: string) => HTMLCanvasElement} */
export const canvas = (id) => /** @type {any} */ (byId(id));
/** @type {(of: HTMLCanvasElement) => CanvasRenderingContext2D} */
export const penOf = (of) => /** @type {CanvasRenderingContext2D} */ (of.getContext("2d"));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Node | (string | Node)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, children = [], properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...[children].flat());
  return node;
}

/**
 * Text that finds its own direction, so that Hebrew runs from right to left.
 * @type {(tag: keyof HTMLElementTagNameMap, text: string, properties?: object) => HTMLElement}
 */
export const written = (tag, text, properties = {}) => element(tag, text, { dir: "auto", ...properties });

/**
 * Fill a list that is one stop for the Tab key. The arrow keys move among its controls,
 * of which each line has `across`. The focus stays in the list as it is filled again.
 * @type {(list: HTMLElement, children: Node[], across?: number) => void}
 */
export function fillList(list, children, across = 1) {
  const stops = () => /** @type {HTMLElement[]} */ ([...list.querySelectorAll("button, input")]);
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const place = stops().indexOf(focused);
  list.replaceChildren(...children);
  const all = stops();
  const again =
    place < 0 ? undefined : (all.find((stop) => stop.textContent === focused.textContent) ?? all[0]);
  for (const stop of all) stop.tabIndex = stop === (again ?? all[across - 1]) ? 0 : -1;
  again?.focus({ preventScroll: true });
  list.onkeydown = (event) => {
    const step = { ArrowDown: across, ArrowUp: -across, ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const next = step && all[all.indexOf(/** @type {HTMLElement} */ (event.target)) + step];
    if (!next) return;
    event.preventDefault();
    for (const stop of all) stop.tabIndex = stop === next ? 0 : -1;
    next.focus();
  };
}

/** Scroll a part of the side panel into sight. @param {string} id */
export function reveal(id) {
  const [side, part] = [byId("panels"), byId(id)];
  const isInSight =
    part.offsetTop >= side.scrollTop && part.offsetTop + 200 < side.scrollTop + side.clientHeight;
  if (!part.hidden && !isInSight) side.scrollTop = part.offsetTop;
}
