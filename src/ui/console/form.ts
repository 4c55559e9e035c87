/** Builds form controls from a tool's input schema. The server validates the values, as it does for a model's call. */
import { stringifyLosslessJson } from "../../core/json/stringify.ts";
import { h } from "../components/dom.ts";
import { isUiJsonNumber, parseUiJson, toDisplayText, type UiJsonObject } from "../components/json.ts";
import type { ConsoleInputSchema } from "./mcp-client.ts";

/** Matches an array item that a comma-separated list cannot represent: it is empty, padded, or has `,`, `[` or `{`. */
const AMBIGUOUS_LIST_ITEM_PATTERN = /[,[{]|^\s|\s$|^$/;

export interface ConsoleFormField {
  name: string;
  node: HTMLElement;
  /** Returns `undefined` if the control is empty. */
  getValue(): unknown;
  setValue(value: unknown): void;
}

/** Creates a field for each property of the input schema. `profileNames` are the choices for `_profile`. */
export function createFormFields(
  { properties = {}, required = [] }: ConsoleInputSchema,
  profileNames: string[],
  initialArgs: UiJsonObject,
): ConsoleFormField[] {
  const initialValues = new Map(Object.entries(initialArgs));
  return Object.entries(properties).map(([name, schema]) =>
    createFormField(
      name,
      name === "_profile" ? { ...schema, enum: profileNames } : schema,
      required.includes(name),
      initialValues.get(name),
    ),
  );
}

export function renderFieldGrid(fields: ConsoleFormField[]): HTMLElement {
  const nodes = fields.map(({ node }) => node);
  return h("div", { class: "fields" }, nodes);
}

/** Returns the values of the non-empty `fields`, as tool arguments. */
export function getFormValues(fields: ConsoleFormField[]): UiJsonObject {
  return Object.fromEntries(
    fields.map(({ name, getValue }) => [name, getValue()]).filter(([, value]) => value !== undefined),
  );
}

function createFormField(
  name: string,
  schema: ConsoleInputSchema,
  isRequired: boolean,
  initialValue?: unknown,
): ConsoleFormField {
  const types = [schema.type ?? "string"].flat().filter((type) => type !== "null");
  const booleanChoices = types.join() === "boolean" ? [true, false] : undefined;
  const choices = schema.enum?.filter((choice) => choice !== null) ?? booleanChoices;
  const attributes = { name, required: isRequired, title: schema.description };
  const control = choices
    ? h("select", attributes, h("option"), choices.map(renderOption))
    : h("input", {
        ...attributes,
        // Numbers use a text input too, because a number input would round them.
        type: schema.format === "date" ? "date" : "text",
        placeholder: getPlaceholderText(schema, types),
        autocomplete: "off",
        autocapitalize: "off",
        spellcheck: "false",
      });
  const onlyChoice = choices?.length === 1 ? choices[0] : undefined;
  const defaultValue = isRequired ? (schema.default ?? onlyChoice) : undefined;
  control.value = formatInputValue(initialValue ?? defaultValue);
  const label = h("span", {}, name, isRequired && h("b", { "aria-hidden": "true" }, " *"));
  return {
    name,
    node: h(
      "label",
      { class: "field" },
      label,
      control,
      schema.description && h("small", { title: schema.description }, schema.description),
    ),
    setValue(value) {
      control.value = formatInputValue(value);
    },
    getValue() {
      if (control.value === "") return undefined;
      return choices
        ? choices.find((choice) => toDisplayText(choice) === control.value)
        : parseInputValue(control.value, schema, types);
    },
  };
}

function renderOption(choice: unknown): HTMLElement {
  const text = toDisplayText(choice);
  return h("option", { value: text }, text);
}

function getPlaceholderText(schema: ConsoleInputSchema, types: string[]): string {
  if (schema.default !== undefined) return formatInputValue(schema.default);
  if (types.includes("array")) return schema.items?.enum?.slice(0, 3).join(", ") ?? "one, two, …";
  if (types.includes("object")) return `{"${Object.keys(schema.properties ?? {})[0] ?? "name"}": …}`;
  if (schema.format === "date-time") return "YYYY-MM-DD";
  return types.includes("string") ? "" : types.join(" or ");
}

/** Formats `value` for a text input. An array becomes a comma-separated list, or JSON if a list would be ambiguous. */
function formatInputValue(value: unknown): string {
  if (!Array.isArray(value)) return toDisplayText(value);
  const items = value.map(toDisplayText);
  return items.some((item) => AMBIGUOUS_LIST_ITEM_PATTERN.test(item)) ? stringifyLosslessJson(value) : items.join(", ");
}

/** Converts the input `text` to one of `types`. Text that cannot be converted is sent as is, for the server to reject. */
function parseInputValue(text: string, schema: ConsoleInputSchema, types: string[]): unknown {
  if (types.includes("string")) return text;
  const parsedJson = parseUiJson(text);
  if (types.includes("array")) return Array.isArray(parsedJson) ? parsedJson : parseList(text, schema.items ?? {});
  return types.includes("object") || isUiJsonNumber(parsedJson) ? (parsedJson ?? text) : text;
}

function parseList(commaSeparatedText: string, itemSchema: ConsoleInputSchema): unknown[] {
  const itemTypes = [itemSchema.type ?? "string"].flat();
  const itemTexts = commaSeparatedText.split(",").map((itemText) => itemText.trim());
  return itemTexts.filter(Boolean).map((itemText) => parseInputValue(itemText, itemSchema, itemTypes));
}
