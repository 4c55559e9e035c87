/** Stubs of browser globals, for unit tests of src/ui. */
import { expect, onTestFinished, vi } from "vitest";

/** Sets each property of `globals` on `globalThis` until the test ends. */
export function stubGlobals(globals) {
  for (const [name, value] of Object.entries(globals)) vi.stubGlobal(name, value);
  onTestFinished(() => vi.unstubAllGlobals());
}

/**
 * Stubs `document` with elements that record their `text` and `markup`. The test fails if a tag does not match
 * `tagPattern`, or if an attribute, formatted as `name=value`, does not match `attributePattern`.
 */
export function stubDocument(tagPattern, attributePattern) {
  class StubElement {
    text = "";
    #tag;
    #attributes = "";
    #childMarkup = "";

    constructor(tag) {
      this.#tag = tag;
    }

    /** Resembles `outerHTML`, without quotes or escaping. */
    get markup() {
      return `<${this.#tag}${this.#attributes}>${this.#childMarkup}</${this.#tag}>`;
    }

    setAttribute(name, value) {
      expect(`${name}=${value}`).toMatch(attributePattern);
      this.#attributes += ` ${name}=${value}`;
    }

    append(child) {
      this.text += child.text ?? child;
      this.#childMarkup += child.markup ?? child;
    }

    addEventListener() {}
  }

  function createElement(tag) {
    expect(tag).toMatch(tagPattern);
    return new StubElement(tag);
  }

  // SVG elements are only icons, so they are not checked.
  const createElementNS = (_namespace, tag) => Object.assign(new StubElement(tag), { setAttribute() {} });
  stubGlobals({ Node: StubElement, document: { createElement, createElementNS } });
}
