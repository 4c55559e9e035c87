/** The folded arguments of `sql.query`. Their values are repeated in the summary, so that none applies unseen. */
import { h, setChildren } from "../../components/dom.ts";
import { toDisplayText, type UiJsonObject } from "../../components/json.ts";
import { type ConsoleFormField, createFormFields, getFormValues, renderFieldGrid } from "../form.ts";
import type { ConsoleInputSchema } from "../mcp-client.ts";

export interface QueryOptions {
  node: HTMLElement;
  getValues(): UiJsonObject;
  /** Fills the fields from `args`, and empties the others. */
  setValues(args: UiJsonObject): void;
}

export function createQueryOptions(inputSchema: ConsoleInputSchema, onChange: () => void): QueryOptions {
  const summary = h("summary");
  const node = h("details", {
    oninput() {
      updateSummary();
      onChange();
    },
  });
  let fields: ConsoleFormField[] = [];

  function updateSummary(): void {
    const badges = Object.entries(getFormValues(fields)).map(([name, value]) =>
      h("span", { class: "badge warning" }, `${name}: ${toDisplayText(value)}`),
    );
    setChildren(summary, "Options", badges);
  }

  function setValues(args: UiJsonObject): void {
    fields = createFormFields(inputSchema, [], args).filter(({ name }) => name !== "_profile" && name !== "sql");
    setChildren(node, summary, renderFieldGrid(fields));
    updateSummary();
  }

  setValues({});
  return { node, getValues: () => getFormValues(fields), setValues };
}
