// `site.js [FUNCTION TIMES]`: renders each page while a child fetches its data.
const { execFile } = require('child_process');

/** @type {(name: string, usual: number) => number} */
const amountOf = (name, usual) => usual / (process.argv[2] === name ? Number(process.argv[3]) : 1);

/** @type {(seed: number) => number} */
function render(seed) {
  for (let i = 0, rounds = amountOf('render', 20e6); i < rounds; i++) seed = (seed * 31 + i) % 1009;
  return seed;
}

/** @returns {Promise<void>} */
async function main() {
  for (let page = 0; page < 8; page++) {
    const pause = String(amountOf('sleep', 0.16));
    const fetched = new Promise((resolve) => execFile('sleep', [pause], resolve));
    render(page);
    await fetched;
  }
}

main();
