import { addUser, admin, button, confirm, expect, panel, test } from "./fixtures";

test("a request is made, approved and applied", async ({ page }) => {
  await (await addUser("asker")).open(page, "/tickets");
  await button(page, "Ask for quota").click();
  await confirm(page, "Send", { Title: "<b>More</b>", Comment: "A deadline", GPUs: "6" });
  await expect(page.getByRole("heading", { name: "<b>More</b>" })).toBeVisible();
  await expect(button(page, "Approve")).toHaveCount(0);

  await admin.open(page, "/tickets");
  await page.getByRole("link", { name: "<b>More</b>" }).click();
  await expect(panel(page, "Request")).toContainText(/More quota.*GPUs6 \(now not set\)/);
  await button(page, "Approve").click();
  await confirm(page, "Send");
  await expect(page.getByText("Approved").first()).toBeVisible();
  expect((await admin.api("GET", "/quotas?user=asker")).items).toMatchObject([{ max_gpus: 6 }]);
});
