import { unescape as percentDecode } from "node:querystring";
import { escapeRegExp } from "../core/text/tool-patterns.ts";

export interface OperationRoute<TEndpoint> {
  template: string;
  /** Absent if the operation is withheld. */
  endpoint?: TEndpoint;
}

interface RouteTrieNode<TEndpoint> {
  literalChildren: Map<string, RouteTrieNode<TEndpoint>>;
  /** The children whose segment contains a placeholder. The longest, and so most specific, segment is first. */
  patternChildren: { normalizedSegment: string; regex: RegExp; node: RouteTrieNode<TEndpoint> }[];
  route?: OperationRoute<TEndpoint>;
}

const PLACEHOLDER_PATTERN = /\{[^{}]+}/g;

/** Maps a concrete path to its operation, ignoring case. A literal segment takes precedence over a placeholder. */
export class RouteMatcher<TEndpoint> {
  readonly #root: RouteTrieNode<TEndpoint> = { literalChildren: new Map(), patternChildren: [] };

  add(route: OperationRoute<TEndpoint>): void {
    let node = this.#root;
    for (const segment of splitPath(route.template).map(decodePathText)) node = getOrCreateChild(node, segment);
    // `/a/{id}` and `/a/{code}` match the same paths. If either is exposed, the route is exposed.
    if (!node.route?.endpoint) node.route = route;
  }

  match(path: string): OperationRoute<TEndpoint> | undefined {
    return findRoute(this.#root, splitPath(path).map(decodePathText), 0);
  }

  /** Returns every route that `path` may reach. Some servers decode `%2F`, or drop `;x` and `.json`, before routing. */
  matchPathVariants(path: string): OperationRoute<TEndpoint>[] {
    const variants = /[%;.]/.test(path) ? [path, normalizePathLeniently(decodePathText(path))] : [path];
    // A gateway and the server behind it may each decode the path once.
    if (path.includes("%25")) variants.push(normalizePathLeniently(decodePathText(decodePathText(path))));
    return variants.map((variant) => this.match(variant)).filter((route) => route !== undefined);
  }
}

/** Returns the decoded value of each placeholder of `template`, or `undefined` if the end of `path` does not match. */
export function extractPathParameters(path: string, template: string): Record<string, string> | undefined {
  const placeholders = template.match(PLACEHOLDER_PATTERN) ?? [];
  const match = new RegExp(`${toPatternSource(template.replace(/\/$/, ""), "[^/]")}/?$`, "i").exec(path);
  if (!match) return undefined;
  const entries = placeholders.map((placeholder, index) => {
    const value = decodePathText(match[index + 1] as string);
    // An OData string literal escapes a quote by doubling it.
    return [placeholder.slice(1, -1), template.includes(`'${placeholder}'`) ? value.replaceAll("''", "'") : value];
  });
  return Object.fromEntries(entries);
}

/** Normalizes as a lenient server would: `\` is a separator; `;x`, trailing spaces and a file extension are removed. */
function normalizePathLeniently(path: string): string {
  const segments = path.split(/[/\\]/).map((segment) => (segment.split(";", 1)[0] as string).trimEnd());
  return segments
    .join("/")
    .replace(/\.[a-z]+$/i, "")
    .trimEnd();
}

function decodePathText(text: string): string {
  return text.includes("%") ? percentDecode(text) : text;
}

function splitPath(path: string): string[] {
  return path.split("/").filter((segment) => segment !== "");
}

/**
 * Converts `template` to a regular expression with one capture group of `characterClass` for each placeholder.
 * If another placeholder follows in the same segment, as in `(a='{a}',b='{b}')`, the group is made atomic with a
 * lookahead and a backreference. Otherwise a failed match would backtrack through every possible split.
 */
function toPatternSource(template: string, characterClass: string): string {
  const [prefix = "", ...literals] = template.split(PLACEHOLDER_PATTERN).map(escapeRegExp);
  const groups = literals.map((literal, index) =>
    index === literals.length - 1 || literal.includes("/")
      ? `(${characterClass}+)${literal}`
      : `(?=(${characterClass}+?)${literal})\\${index + 1}(?:${literal})`,
  );
  return prefix + groups.join("");
}

function getOrCreateChild<TEndpoint>(parent: RouteTrieNode<TEndpoint>, segment: string): RouteTrieNode<TEndpoint> {
  const normalizedSegment = normalizePathTemplate(segment);
  const existingNode =
    parent.literalChildren.get(normalizedSegment) ??
    parent.patternChildren.find((child) => child.normalizedSegment === normalizedSegment)?.node;
  if (existingNode) return existingNode;
  const node: RouteTrieNode<TEndpoint> = { literalChildren: new Map(), patternChildren: [] };
  if (normalizedSegment.includes("{")) {
    const regex = new RegExp(`^${toPatternSource(normalizedSegment, ".")}$`, "s");
    parent.patternChildren.push({ normalizedSegment, regex, node });
    parent.patternChildren.sort((left, right) => right.normalizedSegment.length - left.normalizedSegment.length);
  } else {
    parent.literalChildren.set(normalizedSegment, node);
  }
  return node;
}

function findRoute<TEndpoint>(
  node: RouteTrieNode<TEndpoint>,
  segments: string[],
  index: number,
): OperationRoute<TEndpoint> | undefined {
  const segment = segments[index]?.toLowerCase();
  if (segment === undefined) return node.route;
  const literalChild = node.literalChildren.get(segment);
  let route = literalChild && findRoute(literalChild, segments, index + 1);
  for (const child of node.patternChildren) {
    if (!route && child.regex.test(segment)) route = findRoute(child.node, segments, index + 1);
  }
  return route;
}

/** Removes case and placeholder names from `template`, so that `/teams/{id}` equals `/Teams/{teamId}`. */
export function normalizePathTemplate(template: string): string {
  return template.replace(PLACEHOLDER_PATTERN, "{_}").toLowerCase();
}
