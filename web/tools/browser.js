import { chromium } from "@playwright/test";
import { launchOptions } from "../tests/chromium.js";

export const browser = await chromium.launch(launchOptions);

/** A page with nothing cached, signed in to the server at BERTH_URL. */
export async function newPage(token, options = {}) {
  const viewport = { width: 1440, height: 900 };
  const page = await browser.newPage({
    baseURL: process.env.BERTH_URL,
    viewport,
    locale: "en-GB",
    ...options,
  });
  await page.request.post("/api/v1/session", { data: { token } });
  return page;
}
