// Light or dark: the system's choice, until the user makes one.

const THEME = "cornhill.theme";

const system = matchMedia("(prefers-color-scheme: dark)");
const current = () => localStorage.getItem(THEME) ?? (system.matches ? "dark" : "light");

export function applyTheme() {
  document.documentElement.dataset.theme = current();
  window.dispatchEvent(new Event("themechange"));
}

export function switchTheme() {
  localStorage.setItem(THEME, current() === "dark" ? "light" : "dark");
  applyTheme();
}

system.addEventListener("change", applyTheme);
