/* Usage: node measure.js PATH SELECTOR, for bench/console.py.
 * Prints the medians of several visits, each with an empty cache. */
import { browser, newPage } from "./browser.js";

const VISITS = 5;
const [path, drawn] = process.argv.slice(2);

/** Runs in the page from its start. Times end when the frame with the content has been made. */
function instrument(selector) {
  const frame = () => new Promise(requestAnimationFrame);
  const until = async (condition) => {
    while (!condition()) {
      await frame();
    }
    await frame();
    return performance.now();
  };
  window.shown = until(() => document.querySelector(selector));

  /* 60 pixels a frame, turning round at each end. */
  window.scrollAndJump = async () => {
    const view = document.querySelector(".scroller");
    const times = [await frame()];
    for (let step = 60; times.length <= 240; times.push(await frame())) {
      const before = view.scrollTop;
      view.scrollTop += step;
      step = view.scrollTop === before ? -step : step;
    }
    const gaps = times
      .slice(1)
      .map((time, i) => time - times[i])
      .sort((a, b) => a - b);
    const began = performance.now();
    view.scrollTop = view.scrollHeight * 0.6;
    await frame();
    await frame();
    return {
      frames_per_s: (1000 * gaps.length) / (times.at(-1) - times[0]),
      slow_frame_ms: gaps[Math.floor(gaps.length * 0.95)],
      jump_ms:
        (await until(() => view.querySelector(selector) && !view.querySelector(".absent"))) - began,
    };
  };
}

async function visit() {
  const page = await newPage(process.env.BERTH_TOKEN);
  await page.addInitScript(instrument, drawn);
  /* A new tab is busy with itself at first. */
  await page.goto("/licences.txt");
  await page.goto(path, { waitUntil: "commit" });
  const shown = await page.evaluate(async () => {
    const shown_ms = await window.shown;
    const files = performance.getEntries().filter(({ name }) => !name.includes("/api/"));
    return {
      shown_ms,
      kb: files.reduce((total, file) => total + (file.transferSize ?? 0), 0) / 1000,
    };
  });
  const scrolled = await page.evaluate(() => window.scrollAndJump());
  await page.close();
  return { ...shown, ...scrolled };
}

const visits = [];
while (visits.length < VISITS) {
  visits.push(await visit());
}
await browser.close();
const median = (key) => visits.map((each) => each[key]).sort((a, b) => a - b)[VISITS >> 1];
console.log(
  JSON.stringify(Object.fromEntries(Object.keys(visits[0]).map((key) => [key, median(key)]))),
);
