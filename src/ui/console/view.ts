/** One view of the console. It is created when it is first shown, and disposed when the credentials change. */
export interface ConsoleView {
  node: HTMLElement;
  /** Called with `location.hash` each time the view is shown, and when the hash changes. */
  onNavigate?(hash: string): void;
  dispose?(): void;
}
