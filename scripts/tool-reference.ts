import type { Endpoint } from "../src/namespaces/endpoint.ts";
import { loadCatalog } from "../src/service/api-instance.ts";
import { resolveSettings } from "../src/settings/settings.ts";

/** The schema keywords that the reference shows. */
interface ToolReferenceSchema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  example?: string;
  enum?: string[];
  description?: string;
  items?: ToolReferenceSchema;
  properties?: Record<string, ToolReferenceSchema>;
}

/** Generates docs/tool-reference.md from the catalog of the built-in spec. */
export async function generateToolReference(): Promise<string> {
  const { endpoints, spec } = await loadCatalog(resolveSettings({}));
  const records = new Map<string, ToolReferenceSchema>();

  function collectRecordSchemas(schema: ToolReferenceSchema | undefined): void {
    if (!schema?.$ref) return;
    const record = spec.resolveRef(schema) as ToolReferenceSchema;
    records.set(getRecordName(schema.$ref), record);
    for (const field of Object.values(record.properties ?? {})) collectRecordSchemas(field.items);
  }

  for (const { recordSchema } of endpoints) collectRecordSchemas(recordSchema as ToolReferenceSchema);
  const sections = [
    "<!-- Generated from public/mcp/openapi.json by `npm run sync`. Do not edit. -->",
    "# Tool reference",
    `The ${endpoints.length} tools of the built-in [finance description](finance-api.md). [Results](results.md) explains what they return, and the arguments that begin with \`_\`.`,
    formatMarkdownTable(
      ["Tool", "Request", "Record"],
      endpoints.map(({ name, operation, recordSchema }) => [
        formatHeadingLink(name),
        `\`GET ${operation.path}\``,
        formatSchemaType(recordSchema as ToolReferenceSchema),
      ]),
    ),
    "## Tools",
    ...endpoints.flatMap(formatToolSection),
    "## Records",
    ...[...records].flatMap(([name, record]) => [`### ${name}`, record.description, formatFieldTable("Field", record)]),
  ];
  return `${sections.join("\n\n")}\n`;
}

function formatToolSection({ name, description, inputSchema }: Endpoint): string[] {
  return [
    `### ${name}`,
    description,
    formatFieldTable("Argument", inputSchema as ToolReferenceSchema, inputSchema.required as string[]),
  ];
}

function formatFieldTable(heading: string, { properties = {} }: ToolReferenceSchema, required: string[] = []): string {
  const rows = Object.entries(properties).map(([name, field]) => [
    `\`${name}\`${required.includes(name) ? " (required)" : ""}`,
    formatSchemaType(field),
    field.description ?? "",
  ]);
  return formatMarkdownTable([heading, "Type", "Meaning"], rows);
}

function formatSchemaType({ $ref, type, format, example, items, enum: values }: ToolReferenceSchema): string {
  if ($ref) return formatHeadingLink(getRecordName($ref));
  if (items) return `list of ${formatSchemaType(items)}`;
  if (values) return values.map((value) => `\`${value}\``).join(", ");
  const text = format === "iri-reference" ? `IRI such as \`${example}\`` : (format ?? "string");
  return [type]
    .flat()
    .map((name) => (name === "string" ? text : name))
    .join(" or ");
}

function getRecordName(reference: string): string {
  return reference.slice(reference.lastIndexOf("/") + 1);
}

function formatHeadingLink(heading: string): string {
  return `[${heading}](#${heading.toLowerCase().replace(".", "")})`;
}

function formatMarkdownTable(headings: string[], rows: string[][]): string {
  return [headings, headings.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}
