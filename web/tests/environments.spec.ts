import type { Page } from "@playwright/test";
import { addUser, admin, button, confirm, expect, field, panel, row, test } from "./fixtures";

const tab = (page: Page, name: string) => page.locator(".tabs").getByRole("link", { name }).click();
const state = (page: Page) => page.locator(".page-head .badge").first();

async function type(page: Page, line: string, answer: string) {
  await tab(page, "Terminal");
  await expect(page.locator(".xterm-rows")).toContainText("$");
  await page.keyboard.type(`${line}\n`);
  await expect(page.locator(".xterm-rows")).toContainText(answer);
  await tab(page, "Overview");
}

test("an environment is made, used, changed, rolled back, removed and recreated", async ({
  page,
}) => {
  const owner = await addUser("developer");
  await owner.open(page, "/environments");
  await button(page, "New environment").click();
  await field(page, "Name").fill("dev");
  await field(page, "GPUs").fill("0.25");
  await expect(page.getByRole("status").getByText("It would start now")).toBeVisible();
  await expect(panel(page, "As a command")).toContainText("berth env create dev --gpus 0.25");
  await button(page, "Create").click();
  await expect(state(page)).toHaveText("Running");

  await type(page, "echo $((6 * 7)) | tee /answer", "42");
  await button(page, "Take a snapshot").click();
  await confirm(page, "Add", { Name: "first" });
  await type(page, "echo $((7 * 8)) | tee /answer", "56");
  await button(page, "Restore first").click();
  await confirm(page, "Restore");
  await expect(row(page, "before-restore")).toBeVisible();
  await expect(state(page)).toHaveText("Running");
  await type(page, "cat /answer", "42");

  const { job } = await owner.api("GET", "/environments/dev");
  await tab(page, "Settings");
  await field(page, "Memory").fill("3G");
  await button(page, "Save").click();
  await tab(page, "Overview");
  await expect(panel(page, "Details")).toContainText("3 GiB");
  expect((await owner.api("GET", "/environments/dev")).job).toBe(job);

  await button(page, "Run a job with it").click();
  await field(page, "Command").fill("cat /answer");
  await button(page, "Submit").click();
  await tab(page, "Logs");
  await expect(panel(page, "Log")).toContainText("42");

  await page.getByRole("link", { name: "Home" }).click();
  await button(page, "Stop dev").click();
  await confirm(page, "Stop");
  await expect(button(page, "Start dev")).toBeVisible();
  await page.getByRole("link", { name: "Environments" }).click();
  await button(page, "Remove dev").click();
  await confirm(page, "Remove");
  await button(page, "Removed").click();
  await button(page, "Recreate dev").click();
  await expect(state(page)).toHaveText("Running");
  await type(page, "cat /answer", "42");
});

test("the policy warns an idle environment, and its owner extends it", async ({ page }) => {
  await admin.api("POST", "/environments", { name: "forgotten" });
  await admin.open(page, "/admin/environments");
  await field(page, "Idle after").fill("1s");
  await field(page, "When idle").selectOption("stop");
  await button(page, "Save").click();
  await expect(page.getByText("Saved")).toBeVisible();

  await page.goto("/environments/admin/forgotten");
  await expect(page.getByText(/It is idle, and stops at/)).toBeVisible();
  await button(page, "Extend").click();
  await confirm(page, "Extend", { For: "2h" });
  await expect(panel(page, "Details")).toContainText("Extended until");
  await expect(page.getByText(/It is idle, and stops at/)).toBeHidden();
});
