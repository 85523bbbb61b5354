"""The web console: static pages that use the public API only. `main.js` is where they begin."""
