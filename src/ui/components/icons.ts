import { createSvgElement } from "./dom.ts";

const ICON_PATHS = {
  vitrine: "M12 2.5l8.5 4.75v9.5L12 21.5l-8.5-4.75v-9.5zM3.5 7.25L12 12l8.5-4.75M12 12v9.5",
  explore: "M4 5h16v14H4zM4 10h16M10 10v9",
  sql: "M4 6c0-4 16-4 16 0s-16 4-16 0v12c0 4 16 4 16 0V6M4 12c0 4 16 4 16 0",
  chat: "M4 5h16v11h-9l-4 4v-4H4z",
  connect: "M9 3v5M15 3v5M6 8h12v3a6 6 0 01-12 0zM12 17v4",
  theme: "M12 4a8 8 0 100 16 8 8 0 000-16v16M12 9l5-3M12 14l7.5-4.5M12 19l7.5-4.5",
  key: "M8 11a4.5 4.5 0 100 9 4.5 4.5 0 000-9M11.5 12.5L20 4M16.5 7.5l3 3",
  user: "M12 4a4 4 0 100 8 4 4 0 000-8M4.5 20a7.5 6 0 0115 0",
  run: "M7 5l12 7-12 7z",
  send: "M12 19V5M6 11l6-6 6 6",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  check: "M5 13l4 4L19 7",
  warning: "M12 4l9 16H3zM12 10v4M12 17v.1",
  rows: "M5 5v7a3 3 0 003 3h11M15 11l4 4-4 4",
  refresh: "M19.5 9A8 8 0 1020 13M20 4v5h-5",
  undo: "M4 9h10a5.5 5.5 0 010 11h-3M8 5L4 9l4 4",
  save: "M6 4h12v16l-6-4-6 4z",
  history: "M12 4a8 8 0 100 16 8 8 0 000-16M12 8v4l3 2",
  link: "M10 14l4-4M11 7l1.5-1.5a4.2 4.2 0 016 6L17 13M13 17l-1.5 1.5a4.2 4.2 0 01-6-6L7 11",
  back: "M19 12H5M11 6l-6 6 6 6",
  close: "M6 6l12 12M18 6L6 18",
};

export type IconName = keyof typeof ICON_PATHS;

export function renderIcon(name: IconName): SVGElement {
  return createSvgElement(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    createSvgElement("path", { d: ICON_PATHS[name] }),
  );
}
