/** The argument form of one tool. The most relevant fields are visible, and the others are in a collapsed section. */
import { h } from "../../components/dom.ts";
import { renderIcon } from "../../components/icons.ts";
import type { UiJsonObject } from "../../components/json.ts";
import { formatItemCount } from "../../components/widgets.ts";
import { createFormFields, getFormValues, renderFieldGrid } from "../form.ts";
import type { ConsoleTool } from "../mcp-client.ts";

const DEFAULT_VISIBLE_FIELD_COUNT = 4;
const PAGINATION_ARGUMENT_PATTERN = /page|limit|offset/i;

/** Renders the form. Required fields, `_profile` and the fields in `initialArgs` are always visible. */
export function renderCallForm(
  { inputSchema }: ConsoleTool,
  profileNames: string[],
  initialArgs: UiJsonObject,
  onSubmit: (args: UiJsonObject) => void,
): HTMLElement {
  const { required = [] } = inputSchema;
  const fields = createFormFields(inputSchema, profileNames, initialArgs).filter(({ name }) => name !== "_cursor");
  const primaryFields = fields.filter(
    ({ name }) => required.includes(name) || Object.hasOwn(initialArgs, name) || name === "_profile",
  );
  const filterFields = fields.filter(
    (field) => !primaryFields.includes(field) && !PAGINATION_ARGUMENT_PATTERN.test(field.name),
  );
  const visibleFieldCount = Math.max(primaryFields.length, DEFAULT_VISIBLE_FIELD_COUNT);
  const visibleFields = [...primaryFields, ...filterFields].slice(0, visibleFieldCount);
  const collapsedFields = fields.filter((field) => !visibleFields.includes(field));
  const handleSubmit = (event: Event): void => {
    event.preventDefault();
    onSubmit(getFormValues(fields));
  };
  const collapsedSection = h(
    "details",
    {},
    h("summary", {}, formatItemCount(collapsedFields.length, "more argument")),
    renderFieldGrid(collapsedFields),
  );
  const runButton = h("button", { class: "button primary" }, renderIcon("run"), "Run");
  return h(
    "form",
    { class: "card input-card", onsubmit: handleSubmit },
    visibleFields.length > 0 && renderFieldGrid(visibleFields),
    h("div", { class: "toolbar" }, collapsedFields.length > 0 && collapsedSection, runButton),
  );
}
