import { readFile } from "node:fs/promises";
import { addUser, admin, button, confirm, expect, panel, row, SLEEP, test } from "./fixtures";

async function awaitReadings(name: string) {
  const idlest = async () => (await admin.api("GET", "/usage?by=job&order=idle")).items;
  await expect.poll(idlest, { timeout: 120_000 }).toContainEqual(expect.objectContaining({ name }));
}

test("usage has a table, charts, the idlest jobs and an export", async ({ page }) => {
  await admin.api("POST", "/jobs", { command: SLEEP, name: "sleeper", gpus: 2 });
  await awaitReadings("sleeper");
  await admin.open(page, "/usage");
  await expect(panel(page, "Most idle allocations")).toContainText("sleeper");
  await expect(page.getByRole("figure", { name: "GPU hours" })).toContainText("Actually used");
  await button(page, "Pool").click();
  await expect(row(page, "default")).toBeVisible();
  const saved = page.waitForEvent("download");
  await button(page, "Export CSV").click();
  expect(await readFile(await (await saved).path(), "utf8")).toMatch(/pool,gpu_hours.*"default"/s);
  await page.getByLabel("Before").fill("2024-01-01");
  await expect(page.getByText("Nothing was allocated in this period")).toBeVisible();
});

test("prices, reservations, budgets and the statement", async ({ page }) => {
  await admin.api("POST", "/groups", { name: "vision", members: ["admin"] });
  await admin.open(page, "/usage/prices");
  await button(page, "Set a price").click();
  await confirm(page, "Add", { Resource: "GPUs (GPU-hour)", Price: "1.005" });
  await expect(row(page, "1.005")).toContainText("GPU-hour");
  await row(page, "1.005").getByRole("button").click();
  await confirm(page, "Remove");
  await expect(page.getByText("None yet")).toBeVisible();

  await page.getByRole("link", { name: "Reservations" }).click();
  await button(page, "Reserve GPUs").click();
  const term = { GPUs: "2", "Price per GPU-hour": "36000", Months: "1" };
  await confirm(page, "Add", { Name: "q1", Group: "vision", ...term });
  await button(page, "Renew q1 #1").click();
  await confirm(page, "Renew", { Months: "2" });
  await expect(row(page, "Not yet begun")).toContainText("36000.00");
  await button(page, "Cancel q1 #1").click();
  await confirm(page, "End it now");
  await expect(row(page, "q1")).toContainText("Cancelled");

  await page.getByRole("link", { name: "Statement" }).click();
  await expect(row(page, "Reserved GPUs")).toContainText("vision");
  await page.getByRole("link", { name: "Budgets" }).click();
  await button(page, "Add budget").click();
  await confirm(page, "Save", { Group: "vision", "Amount for each month": "0.01" });
  await button(page, "Edit Group vision").click();
  await confirm(page, "Save", { "Refuse new work once it is spent": true });
  await expect(row(page, "vision")).toContainText(/Spent.*Refuses new work/);
  await page.getByRole("link", { name: "Home" }).click();
  await expect(page.getByRole("alert")).toContainText("Its new work is refused.");
});

test("a group's owner gets no link to a member's job, and no tick twice", async ({ page }) => {
  const [head, member] = [await addUser("head"), await addUser("member")];
  await admin.api("POST", "/groups", { name: "lab", owners: ["head"], members: ["member"] });
  await member.submit(SLEEP, { name: "theirs", gpus: 0.25, group: "lab" });
  /* Each canvas keeps the labels of its vertical axis, as they were last drawn. */
  await page.addInitScript(() => {
    const drawing = CanvasRenderingContext2D.prototype;
    drawing.fillText = function (text) {
      if (this.textAlign === "right" && text) {
        const before =
          /^0\D*$/.test(text) && !this.canvas.title.endsWith("|0") ? "" : this.canvas.title;
        this.canvas.title = `${before}|${text}`;
      }
    };
  });
  await awaitReadings("theirs");
  await head.open(page, "/usage");
  await expect(panel(page, "Most idle allocations")).toContainText("theirs");
  await expect(panel(page, "Most idle allocations").getByRole("link")).toHaveCount(0);
  const canvas = page.getByRole("figure", { name: "GPU hours" }).locator("canvas");
  await expect(canvas).toHaveAttribute("title", /^\|0(\|0\.\d+)+$/);
  const ticks = (await canvas.getAttribute("title"))?.split("|") ?? [];
  expect(ticks).toEqual([...new Set(ticks)]);
});
