import { type DomChild, h, setChildren } from "../components/dom.ts";
import { renderErrorNotice, renderNotice } from "../components/widgets.ts";
import { type ConsoleCredentials, ConsoleRequestError, PAGE_CONFIG } from "./http-client.ts";
import { startOAuthSignIn } from "./oauth.ts";

/** The values are sent as headers, so they must be printable ASCII. With no `name`, they can never end up in a URL. */
const INPUT_ATTRIBUTES = { autocomplete: "off", pattern: "[ -~]*", title: "Letters, digits and punctuation in ASCII." };

/**
 * Renders a form for a token and the forwarded headers. It calls `signIn` on submit, and shows the error if the server
 * rejects the credentials. With OAuth enabled, it has no inputs, because the consent page has them, and starts the OAuth flow.
 */
export function renderSignInForm(
  initialHeaders: ConsoleCredentials["tenantHeaders"],
  signIn: (credentials: ConsoleCredentials) => Promise<void>,
  ...extraButtons: DomChild[]
): HTMLElement {
  const tokenInput = h("input", { ...INPUT_ATTRIBUTES, type: "password", autofocus: true });
  const headerInputs = (PAGE_CONFIG.isOAuthEnabled ? [] : PAGE_CONFIG.forwardHeaders).map((name) => ({
    name,
    input: h("input", { ...INPUT_ATTRIBUTES, value: initialHeaders[name], placeholder: "optional" }),
  }));
  const errorContainer = h("div");
  const submitButton = h("button", { class: "button primary" }, "Sign in");

  async function handleSubmit(event: Event): Promise<void> {
    event.preventDefault();
    const token = tokenInput.value.trim().replace(/^Bearer +/i, "");
    const tenantHeaders = Object.fromEntries(
      headerInputs.map(({ name, input }) => [name, input.value.trim()]).filter(([, value]) => value),
    );
    submitButton.disabled = true;
    try {
      await (PAGE_CONFIG.isOAuthEnabled ? startOAuthSignIn() : signIn({ token, tenantHeaders }));
    } catch (error) {
      const isRejected = error instanceof ConsoleRequestError && error.status === 401;
      setChildren(
        errorContainer,
        isRejected
          ? renderNotice("error", "That token was not accepted.\n", h("small", {}, error.message))
          : renderErrorNotice(error),
      );
    }
    submitButton.disabled = false;
  }

  return h(
    "form",
    { class: "stack short-form", onsubmit: handleSubmit },
    h(
      "p",
      {},
      PAGE_CONFIG.isOAuthEnabled
        ? "You sign in on the consent page. The session ends when you sign out, reload or leave this page."
        : "The token stays in this page's memory, and is gone when you reload or close it.",
    ),
    !PAGE_CONFIG.isOAuthEnabled && renderLabeledInput("Token", tokenInput),
    headerInputs.map(({ name, input }) => renderLabeledInput(name, input)),
    errorContainer,
    h("div", { class: "toolbar" }, extraButtons, submitButton),
  );
}

function renderLabeledInput(label: string, input: HTMLElement): HTMLElement {
  return h("label", { class: "field" }, h("span", {}, label), input);
}
