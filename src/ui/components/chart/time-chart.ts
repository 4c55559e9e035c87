/** Draws one time series. Coordinates are percentages, so only the time axis's labels depend on the width. */
import { createSvgElement, h, setChildren } from "../dom.ts";
import { renderAmount } from "../values.ts";
import type { ChartPoint } from "./series.ts";
import { buildTimeTicks, type TimeAxis } from "./time-axis.ts";
import { createValueAxis } from "./value-axis.ts";

/** The part of a period's width that its column fills. */
const COLUMN_WIDTH_RATIO = 0.76;
const MIN_COLUMN_WIDTH_PERCENT = 0.3;
const MAX_COLUMN_WIDTH_PERCENT = 14;
const TICK_LABEL_WIDTH_PX = 72;
const SHORT_TICK_LABEL_WIDTH_PX = 32;

/**
 * Renders `points`, which are sorted by position, as columns or as a line, below the exact value of the one that is
 * selected by pointer or arrow key. A period without a row, or with NULL, is a gap.
 */
export function renderTimeChart(points: ChartPoint[], timeAxis: TimeAxis, isLine: boolean): HTMLElement {
  const { step, first, last } = timeAxis;
  const { ticks, toPercent } = createValueAxis(
    points.map(({ numericValue }) => numericValue),
    4,
  );
  const padding = step / 2 || (last - first) / 50;
  const percentPerUnit = 100 / (last - first + 2 * padding);
  const getX = (position = first): number => (position - first + padding) * percentPerUnit;
  const formatY = (value: number): string => `${100 - toPercent(value)}%`;
  const columnWidth = Math.min(
    Math.max(step * percentPerUnit * COLUMN_WIDTH_RATIO, MIN_COLUMN_WIDTH_PERCENT),
    MAX_COLUMN_WIDTH_PERCENT,
  );

  function renderColumn({ position, numericValue }: ChartPoint): SVGElement {
    return createSvgElement("rect", {
      x: `${getX(position) - columnWidth / 2}%`,
      width: `${columnWidth}%`,
      y: formatY(Math.max(numericValue, 0)),
      height: `${Math.abs(toPercent(numericValue) - toPercent(0))}%`,
      rx: 2,
      class: numericValue < 0 && "negative",
    });
  }

  function renderLinePoint({ position = first, numericValue, displayText }: ChartPoint, index: number): SVGElement[] {
    if (displayText === "") return [];
    const [x, y] = [`${getX(position)}%`, formatY(numericValue)];
    const marker = createSvgElement("circle", { cx: x, cy: y, r: points.length > 60 ? 1.5 : 3 });
    const previous = points[index - 1];
    if (!previous?.displayText || (step > 0 && position - Number(previous.position) > step)) return [marker];
    const start = { x1: `${getX(previous.position)}%`, y1: formatY(previous.numericValue) };
    return [createSvgElement("line", { ...start, x2: x, y2: y, class: "segment" }), marker];
  }

  const valueOutput = h("output");
  const selectionBand = createSvgElement("rect", { class: "selection", height: "100%" });
  let selectedIndex = 0;

  function selectPoint(pointIndex: number): void {
    const point = points[pointIndex];
    if (!point) return;
    selectedIndex = pointIndex;
    const bandWidth = columnWidth / COLUMN_WIDTH_RATIO;
    selectionBand.setAttribute("x", `${getX(point.position) - bandWidth / 2}%`);
    selectionBand.setAttribute("width", `${bandWidth}%`);
    setChildren(
      valueOutput,
      h("span", { class: "muted" }, point.label),
      h("b", {}, renderAmount(point.displayText || "null")),
    );
  }

  function selectNearestPoint({ clientX }: PointerEvent): void {
    const { left, width } = plot.getBoundingClientRect();
    const distances = points.map(({ position }) => Math.abs(left + (getX(position) * width) / 100 - clientX));
    selectPoint(distances.indexOf(Math.min(...distances)));
  }

  const valueTicks = ticks.map(({ value, label }) => [
    createSvgElement("line", { x2: "100%", y1: formatY(value), y2: formatY(value), class: value === 0 && "baseline" }),
    createSvgElement("text", { x: -8, y: formatY(value), class: "value-tick" }, label),
  ]);
  const timeTicks = createSvgElement("g", { class: "time-ticks" });
  const plot = createSvgElement(
    "svg",
    {
      tabindex: 0,
      role: "img",
      "aria-label": "Values in date order. Use the arrow keys to select a value.",
      onkeydown: ({ key }: KeyboardEvent) =>
        selectPoint(selectedIndex + Number(key === "ArrowRight") - Number(key === "ArrowLeft")),
      onpointermove: selectNearestPoint,
      onpointerdown: selectNearestPoint,
    },
    selectionBand,
    valueTicks,
    isLine ? points.map(renderLinePoint) : points.map(renderColumn),
    timeTicks,
  );
  const node = h("div", { class: "time-chart" }, valueOutput, plot);
  const labelWidthPx = /OfYear|number/.test(timeAxis.unit) ? SHORT_TICK_LABEL_WIDTH_PX : TICK_LABEL_WIDTH_PX;
  new ResizeObserver(() => {
    const labels = buildTimeTicks(timeAxis, Math.max(2, Math.floor(plot.clientWidth / labelWidthPx))).map(
      ({ position, label }) => createSvgElement("text", { x: `${getX(position)}%`, y: "100%", dy: 17 }, label),
    );
    setChildren(timeTicks, labels);
  }).observe(node);
  selectPoint(points.length - 1);
  return node;
}
