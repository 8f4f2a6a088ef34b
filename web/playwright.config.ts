/** tests/e2e/test_console.py starts a server and runs these against it. */
import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/chromium.js";

/* On Kubernetes each container takes seconds to start and to end. */
const ON_KUBERNETES = process.env.BERTH_TEST_ENGINE === "kubernetes";
const PATIENCE_MS = ON_KUBERNETES ? 120_000 : process.env.CI ? 60_000 : 15_000;

export default defineConfig({
  testDir: "tests",
  outputDir: process.env.BERTH_TEST_OUTPUT,
  workers: 1,
  reporter: "list",
  forbidOnly: true,
  timeout: ON_KUBERNETES ? 540_000 : 180_000,
  expect: { timeout: PATIENCE_MS },
  use: {
    baseURL: process.env.BERTH_URL,
    launchOptions,
    locale: "en-GB",
    actionTimeout: PATIENCE_MS,
    screenshot: "only-on-failure",
  },
});
