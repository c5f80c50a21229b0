// The numbers of a witness's steps, on the graph. They keep their size at any zoom, and one whose
// row is out of sight waits at the nearest edge of the pane.

import { onCameraMove, paneSize, toPane } from "./camera.js";
import { byId, replaceContent, svg } from "./dom.js";
import { showFinding, state } from "./state.js";

const PIN_RADIUS = 9;
export const PIN_PITCH = 2 * PIN_RADIUS + 2;

let pins = [];

/** Each of `steps` has the `band` that it stands left of. */
export function drawPins(steps) {
  pins = steps.map((step) => {
    const click = () => showFinding(state.finding, step.index);
    const element = svg(
      "g",
      { class: step.index === state.step ? "pin current" : "pin", click },
      svg("title", {}, step.message.replaceAll("`", "")),
      svg("circle", { r: PIN_RADIUS }),
      svg("text", { y: 4 }, step.mark),
    );
    const later = steps.filter((other) => other.band === step.band && other.index > step.index);
    return { element, area: step.band.area, offset: later.length * PIN_PITCH + PIN_RADIUS - 3 };
  });
  replaceContent(
    byId("pins"),
    pins.map((pin) => pin.element),
  );
  placePins();
}

function placePins() {
  const { width, height } = paneSize();
  const within = (value, length) =>
    Math.max(PIN_PITCH / 2, Math.min(length - PIN_PITCH / 2, value));
  const placed = [];
  for (const { element, area, offset } of pins) {
    const wanted = toPane({ x: area.x, y: area.y + area.height / 2 });
    const at = { x: within(wanted.x - offset, width), y: within(wanted.y, height) };
    const isAway = at.y !== wanted.y || Math.abs(at.x - wanted.x) > offset + PIN_PITCH;
    const step = at.x > width * 0.75 ? -PIN_PITCH : PIN_PITCH;
    const covers = (other) => Math.hypot(other.x - at.x, other.y - at.y) < 1.5 * PIN_RADIUS;
    while (placed.some(covers)) at.x += step;
    placed.push(at);
    element.classList.toggle("away", isAway);
    element.setAttribute("transform", `translate(${at.x} ${at.y})`);
  }
}

onCameraMove(placePins);
