/** The Chart tab of a query result: bars for categories, and columns or a line for a time series. */
import type { SqlQueryResult } from "../../../core/sql-result.ts";
import { createSvgElement, type DomChild, h, setChildren } from "../dom.ts";
import { renderAmount } from "../values.ts";
import { formatItemCount, renderEmptyState, renderNotice } from "../widgets.ts";
import { type ChartPoint, type ChartSeries, listChartChoices, MAX_CHART_SERIES } from "./series.ts";
import type { TimeAxis } from "./time-axis.ts";
import { renderTimeChart } from "./time-chart.ts";
import { createValueAxis } from "./value-axis.ts";

const MAX_BARS = 30;
const MAX_TIME_POINTS = 2000;
/** A chart with a longer label gets the full width. */
const MAX_NARROW_LABEL_CHARS = 16;

/** Renders a selector for the charts of the `result` of `sql`, and one figure for each series of the selected chart. */
export function renderChart(result: SqlQueryResult, sql: string): DomChild {
  const choices = result.rows.length > 0 ? listChartChoices(result, sql) : [];
  if (choices.length === 0)
    return renderEmptyState("sql", "Nothing to chart", h("p", {}, "A chart needs rows with a numeric column."));
  const renderSelect = (label: string, options: string[]): HTMLSelectElement =>
    h(
      "select",
      { "aria-label": label, onchange: updateFigures },
      options.map((option) => h("option", {}, option)),
    );
  const choiceSelect = renderSelect(
    "Column to chart",
    choices.map(({ label }) => label),
  );
  const formSelect = renderSelect("Chart form", ["Columns", "Line"]);
  const figureContainer = h("div", { class: "chart-figures" });
  const scaleHint = h("span", { class: "muted" });

  function updateFigures(): void {
    const model = choices[choiceSelect.selectedIndex]?.buildModel() ?? "";
    const { seriesList = [], timeAxis = undefined } = typeof model === "string" ? {} : model;
    formSelect.hidden = !timeAxis;
    setChildren(scaleHint, seriesList.length > 1 && "Each chart has its own scale.");
    const isTruncated = seriesList.length > MAX_CHART_SERIES;
    const warning =
      typeof model === "string" ? model : isTruncated && `Partial: ${MAX_CHART_SERIES} of ${seriesList.length} charts.`;
    const figures = seriesList
      .slice(0, MAX_CHART_SERIES)
      .map((series) => renderFigure(series, timeAxis, formSelect.value === "Line"));
    const hasLongLabel =
      !timeAxis && seriesList.some(({ points }) => points.some(({ label }) => label.length > MAX_NARROW_LABEL_CHARS));
    figureContainer.classList.toggle("has-long-labels", hasLongLabel);
    setChildren(figureContainer, warning && renderNotice("warning", warning), figures);
  }

  updateFigures();
  return h(
    "div",
    { class: "chart" },
    h("div", { class: "toolbar" }, choiceSelect, formSelect, scaleHint),
    figureContainer,
  );
}

function renderFigure(
  { title, subtitle, points }: ChartSeries,
  timeAxis: TimeAxis | undefined,
  isLine: boolean,
): HTMLElement {
  const visiblePoints = points.slice(0, timeAxis ? MAX_TIME_POINTS : MAX_BARS);
  const truncationNotice =
    visiblePoints.length < points.length &&
    renderNotice("warning", `Partial: the first ${visiblePoints.length} of ${formatItemCount(points.length, "row")}.`);
  return h(
    "figure",
    {},
    h("figcaption", {}, h("b", {}, title), h("span", {}, subtitle)),
    timeAxis ? renderTimeChart(visiblePoints, timeAxis, isLine) : renderBarChart(visiblePoints),
    truncationNotice,
  );
}

function renderBarChart(points: ChartPoint[]): HTMLElement {
  const { ticks, toPercent } = createValueAxis(
    points.map(({ numericValue }) => numericValue),
    3,
  );
  const renderGridLines = (): SVGElement[] =>
    ticks.map(({ value }) => {
      const x = `${toPercent(value)}%`;
      return createSvgElement("line", { x1: x, x2: x, y2: "100%", class: value === 0 && "baseline" });
    });
  const rows = points.map(({ label, displayText, numericValue }) => {
    const bar = createSvgElement("rect", {
      x: `${toPercent(Math.min(numericValue, 0))}%`,
      width: `${Math.abs(toPercent(numericValue) - toPercent(0))}%`,
      rx: 3,
      class: numericValue < 0 && "negative",
    });
    return [
      h("span", { title: label }, label),
      h("div", { "aria-hidden": "true" }, createSvgElement("svg", {}, renderGridLines(), bar)),
      h("span", { class: "number" }, renderAmount(displayText || "null")),
    ];
  });
  const tickLabels = ticks.map(({ value, label }) =>
    createSvgElement("text", { x: `${toPercent(value)}%`, y: 14 }, label),
  );
  return h("div", { class: "bar-chart" }, rows, createSvgElement("svg", { "aria-hidden": "true" }, tickLabels));
}
