import type { Page } from "@playwright/test";
import { addUser, admin, button, confirm, expect, field, panel, row, test } from "./fixtures";

const tab = (page: Page, name: string) => page.locator(".tabs").getByRole("link", { name }).click();
const LOGIN = { "User name there": "reader", "Password there": "open sesame" };
const SOURCE = process.env.SOURCE ?? "";

test("images are imported, built on, shared, downloaded and removed", async ({ page }) => {
  const [owner, colleague] = [await addUser("owner"), await addUser("colleague")];
  await owner.open(page, "/images");
  await field(page, "Import an archive").setInputFiles(process.env.ARCHIVE ?? "");
  await confirm(page, "Import");
  await expect(row(page, "base")).toBeVisible();

  await button(page, "Import from a registry").click();
  await confirm(page, "Import", { Image: SOURCE });
  await expect(page.getByText(/it is private/)).toBeVisible();
  await button(page, "Dismiss").click();
  await button(page, "Import from a registry").click();
  await confirm(page, "Import", { Image: SOURCE, ...LOGIN });
  await expect(row(page, "trainer:v1")).toBeVisible();

  await tab(page, "Build");
  await field(page, "Name").fill("built");
  await field(page, "Dockerfile").fill("FROM base\nRUN cat /note >/copy\n");
  await button(page, "Build").click();
  await expect(panel(page, "Log")).toContainText("Built built");

  await page.goto("/images/repositories");
  await button(page, "Share owner/built").click();
  await field(page, "colleague").selectOption("pull");
  await button(page, "Done").click();
  await expect(row(page, "owner/built")).toContainText("colleague");
  await colleague.awaitState(
    await colleague.submit("cat /copy", { image: "owner/built" }),
    "succeeded",
  );

  await tab(page, "Versions");
  const saving = page.waitForEvent("download");
  await button(page, "Download built").click();
  expect((await saving).suggestedFilename()).toBe("owner-built-latest.tar");
  await button(page, "Remove built").click();
  await confirm(page, "Remove");
  await expect(row(page, "built")).toBeHidden();

  await button(page, "New environment base").click();
  await field(page, "Name").fill("dev");
  await button(page, "Create").click();
  await expect(panel(page, "SSH")).toContainText("owner+dev@");
  await button(page, "Save as image").click();
  await confirm(page, "Save", { Name: "saved" });
  await owner.api("GET", "/images/saved");
});

test("an administrator adds a preset, preloads it and sets a quota", async ({ page }) => {
  await admin.open(page, "/images/presets");
  await button(page, "Add preset").click();
  await confirm(page, "Add", { Name: "lab", Title: "Our <b>stack</b>", Image: SOURCE });
  await button(page, "Preload lab").click();
  await confirm(page, "Preload", LOGIN);
  await expect(row(page, "Our <b>stack</b>")).toContainText("MiB");

  await tab(page, "Storage");
  await button(page, "Edit admin").click();
  await confirm(page, "Save", { Quota: "5G" });
  await expect(row(page, "admin")).toContainText("5 GiB");
});

test("an SSH key is added and removed", async ({ page }) => {
  const blob = Buffer.from(`\0\0\0\x0bssh-ed25519\0\0\0 ${"k".repeat(32)}`).toString("base64");
  await admin.open(page, "/account/ssh");
  await button(page, "Add key").click();
  await confirm(page, "Add", { "Public key": `ssh-ed25519 ${blob} my laptop\n` });
  await row(page, "my laptop").getByRole("button").click();
  await confirm(page, "Remove");
  await expect(page.getByText("None yet")).toBeVisible();
});
