import type { Page } from "@playwright/test";
import { shortcomings, startAudit } from "./accessibility";
import { addUser, admin, button, expect, field, panel, row, SLEEP, test } from "./fixtures";

async function follow(page: Page, view: string): Promise<void> {
  await page.evaluate((address) => {
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
  }, view);
  await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
  await expect(page.locator(".loading")).toHaveCount(0);
}

test("the views are accessible: light and wide, and dark and narrow", async ({ page }) => {
  const job = await admin.start(`echo berth: step=1 total_steps=2 loss=1; ${SLEEP}`, {
    gpus: 7,
    name: "x".repeat(150),
  });
  await admin.submit(SLEEP, { gpus: 4 });
  await admin.open(page, "/");
  await startAudit(page);
  const ofJob = ["", "/logs", "/charts"].map((tab) => `/jobs/${job}${tab}`);
  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 380],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 720 });
    await expect(page.locator("html")).toHaveAttribute("data-theme", colorScheme);
    for (const view of ["/", "/jobs", "/jobs/new", "/queue", "/cluster", "/admin", ...ofJob]) {
      await follow(page, view);
      expect(await shortcomings(page), `${view}, ${colorScheme}`).toEqual([]);
    }
  }
  await button(page, "Menu").click();
  await page.getByRole("link", { name: "Queue" }).click();
  await expect(page.getByRole("heading", { name: "Queue", exact: true })).toBeVisible();
});

test("a job is submitted and stopped by keyboard alone", async ({ page }) => {
  const me = await addUser("keyboard");
  await me.open(page, "/");
  await expect(page.getByRole("main")).toBeFocused();
  await page.keyboard.type("gn");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("New job");
  await page.keyboard.press("Tab");
  await expect(page.getByRole("link", { name: "Several jobs" })).toBeFocused();
  for (const text of [SLEEP, "typed\n"]) {
    await page.keyboard.press("Tab");
    await page.keyboard.type(text);
  }
  await expect(page.locator(".page-head")).toContainText(/typed.*Running/);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog")).toContainText("Stop job");
  await page.keyboard.press("Escape");
  await expect(button(page, "Stop")).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(button(page, "Cancel")).toBeFocused();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(page.locator(".page-head")).toContainText("Stopped");
  await page.keyboard.type("gj");
  await expect(row(page, "typed")).toBeVisible();
  await page.keyboard.press("/");
  await expect(page.getByRole("searchbox")).toBeFocused();
});

test("the language and the theme are remembered, and Chinese covers the server's reasons", async ({
  page,
}) => {
  const job = await admin.start(SLEEP, { gpus: 6 });
  await admin.submit(SLEEP, { gpus: 2, workers: 2, name: "gang" });
  await admin.submit(SLEEP, { after_success: job, name: "next" });
  await admin.open(page, "/queue");
  await field(page, "Theme").selectOption("Dark");
  await field(page, "Language").selectOption("简体中文");
  await page.reload();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await expect(page).toHaveTitle("队列 · Berth");
  await expect(row(page, "gang")).toContainText("等待 2 个实例，每个 2 张 GPU，当前空闲 2");
  await expect(row(page, "next")).toContainText(`等待作业 ${job}`);
  await page.goto(`/jobs/${job}`);
  await expect(panel(page, "时间线")).toContainText(/命令已启动.*分配到.*由 admin 提交/);
});

test("a broken connection is shown, and what was missed appears once it is back", async ({
  page,
}) => {
  let up = true;
  let cut = () => {};
  await page.routeWebSocket(/live/, (socket) => {
    cut = () => void socket.close();
    return up ? void socket.connectToServer() : cut();
  });
  await admin.open(page, "/jobs?search=missed");
  await expect(page.getByText("Nothing matches")).toBeVisible();
  up = false;
  cut();
  await expect(page.getByText("The server cannot be reached")).toBeVisible();
  await admin.submit("true", { name: "missed" });
  up = true;
  await expect(row(page, "missed")).toBeVisible();
  await expect(page.getByText("The server cannot be reached")).toBeHidden();
});
