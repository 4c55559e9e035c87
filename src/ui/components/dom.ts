/** Creates every DOM node of the page. A string child always becomes a text node, and is never parsed as HTML. */

export type DomChild = Node | string | false | null | undefined | readonly DomChild[];

type DomAttributes = Record<string, string | number | boolean | undefined | ((event: never) => unknown)>;

/**
 * Creates an HTML element, in the hyperscript convention: `h("a", { class: "link", onclick }, "text")`. In
 * `attributes`, a function becomes an event listener, and a value of `false` or `undefined` is omitted.
 */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: DomAttributes = {},
  ...children: DomChild[]
): HTMLElementTagNameMap[Tag] {
  return populateElement(document.createElement(tag), attributes, children);
}

export function createSvgElement(
  tag: keyof SVGElementTagNameMap,
  attributes: DomAttributes = {},
  ...children: DomChild[]
): SVGElement {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces the children of `parent` with `children`, and returns `parent`. */
export function setChildren<Parent extends Element>(parent: Parent, ...children: DomChild[]): Parent {
  parent.replaceChildren();
  return populateElement(parent, {}, children);
}

function populateElement<Parent extends Element>(
  parent: Parent,
  attributes: DomAttributes,
  children: readonly DomChild[],
): Parent {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") parent.addEventListener(name.slice("on".length), value as EventListener);
    else if (value !== undefined && value !== false) parent.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children) {
    if (typeof child === "string" || child instanceof Node) parent.append(child);
    else if (child) populateElement(parent, {}, child);
  }
  return parent;
}
