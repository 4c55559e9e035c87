/** The stylesheet of the consent page and the OAuth error page. */
export const OAUTH_PAGE_CSS = `
:root { color-scheme: light dark; --page-background: #f4f5f7; --card-background: #fff; --text: #171a21; --muted-text: #5a6272; --border: #d9dde4;
  --accent: #0f6b5c; --on-accent: #fff; --error-text: #9d2118; --error-background: #fdeeec; }
@media (prefers-color-scheme: dark) {
  :root { --page-background: #0f1115; --card-background: #191c22; --text: #e9ebef; --muted-text: #9ba3b2; --border: #333944;
    --accent: #58cdb6; --on-accent: #06211c; --error-text: #ffb3aa; --error-background: #3a1c19; }
}
* { box-sizing: border-box; }
body { margin: 0; min-height: 100vh; display: grid; place-items: center; padding: 1rem; background: var(--page-background);
  color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { width: min(30rem, 100%); padding: 2rem; background: var(--card-background); border: 1px solid var(--border);
  border-radius: 14px; overflow-wrap: anywhere; }
.brand { margin: 0; color: var(--accent); font-size: .75rem; font-weight: 700; letter-spacing: .14em; text-transform: uppercase; }
h1 { margin: .5rem 0 1.25rem; font-size: 1.35rem; line-height: 1.3; font-weight: 400; }
a { color: var(--accent); }
bdi { font-weight: 700; }
dl { display: grid; grid-template-columns: max-content 1fr; margin: 0 0 .75rem; border-bottom: 1px solid var(--border); }
dt, dd { margin: 0; padding: .55rem 0; border-top: 1px solid var(--border); }
dt { padding-right: 1.25rem; color: var(--muted-text); }
.scope { display: block; }
code, small, .hint, .separator { color: var(--muted-text); font-size: .85rem; font-weight: 400; }
.hint { margin: .35rem 0 0; }
.separator { margin: .6rem 0 -.15rem; text-align: center; }
.error { margin: 1rem 0 0; padding: .7rem .9rem; border-radius: 8px; background: var(--error-background); color: var(--error-text); }
label { display: block; margin-top: 1rem; font-weight: 600; }
input, button { display: block; width: 100%; padding: .6rem .8rem; border: 1px solid var(--border); border-radius: 8px;
  background: none; color: inherit; font: inherit; }
input { margin-top: .3rem; background: var(--page-background); }
button { margin-top: .75rem; font-weight: 600; cursor: pointer; }
button:hover { border-color: var(--muted-text); }
.primary-button { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
.text-button { margin-top: .4rem; border-color: transparent; color: var(--muted-text); }
@media (width < 420px) { body { padding: .5rem; } main { padding: 1.25rem; } dt { padding-right: .75rem; } }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
`;
