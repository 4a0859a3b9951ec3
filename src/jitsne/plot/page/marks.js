// Over the dots: the names' lines, a lasso in the making, and the pinned row's neighbours.
/** @import {Pair} from "./types.d.ts" */
import { neighborsOf } from "#data";
import { canvas, penOf } from "#dom";
import { radiusOf } from "#dots";
import { leaders } from "#names";
import { BRIGHT, HIDDEN, standing } from "#selection";
import { state } from "#state";
import { pixelOf, view } from "#view";

const [INK, RED, BLUE] = ["#1d2430", "#d0103a", "#1f62b0"];

/** @param {Pair[]} outline The lasso's pixels. */
export function drawMarks(outline = []) {
  const pen = penOf(
    Object.assign(canvas("marks"), {
      width: view.width * devicePixelRatio,
      height: view.height * devicePixelRatio,
    }),
  );
  pen.scale(devicePixelRatio, devicePixelRatio);
  /** @type {(color: string, width: number, corners: Pair[]) => void} */
  function line(color, width, corners) {
    Object.assign(pen, { strokeStyle: color, lineWidth: width }).beginPath();
    for (const corner of corners) pen.lineTo(...corner);
    pen.stroke();
  }
  /** @type {(color: string, width: number, middle: Pair, radius?: number) => void} */
  function ring(color, width, middle, radius = radiusOf(BRIGHT) + width + 1) {
    Object.assign(pen, { strokeStyle: color, lineWidth: width }).beginPath();
    pen.arc(...middle, radius, 0, 2 * Math.PI);
    pen.stroke();
  }
  for (const ends of leaders) {
    line("white", 3, ends);
    line(INK, 1, ends);
    ring(INK, 2, ends[0], 1);
  }
  if (outline.length) line(BLUE, 1.5, [...outline, outline[0]]);
  if (state.pinned < 0 || standing[state.pinned] === HIDDEN) return;
  for (const { row, isKept } of neighborsOf(state.map, state.pinned)) {
    if (row < 0 || standing[row] === HIDDEN) continue;
    line(isKept ? INK : RED, 1, [pixelOf(state.pinned), pixelOf(row)]);
    ring(isKept ? INK : RED, 1.5, pixelOf(row));
  }
  ring("black", 3, pixelOf(state.pinned));
}
