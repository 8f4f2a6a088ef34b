/** These come first, since they need a site that nobody has set up. */
import { addUser, admin, button, expect, field, PASSWORD, test } from "./fixtures";

test("the first run leads from a link to a site with a password and a user", async ({ page }) => {
  await page.goto("/");
  await expect(page.getByRole("heading", { name: "Welcome to Berth", exact: true })).toBeVisible();
  const { code } = await admin.api("POST", "/session/codes");
  await page.goto(`/signin#code=${code}`);

  await field(page, "New password").fill(PASSWORD);
  await field(page, "The same again").fill("another");
  await button(page, "Continue").click();
  await expect(page.getByRole("alert")).toHaveText("The two differ");
  await field(page, "The same again").fill(PASSWORD);
  await button(page, "Continue").click();
  // Each engine has its own name for the check that workers can start.
  const check = page.getByRole("listitem").filter({ hasText: /containers|admission/ });
  await expect(check).toContainText("OK");
  await button(page, "Continue").click();
  await field(page, "User name").fill("first");
  await field(page, "Password").fill(PASSWORD);
  await button(page, "Add user").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Home");
  expect((await admin.api("GET", "/users/first")).has_password).toBe(true);

  await button(page, "Sign out").click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
});

test("signing in shows the view that was asked for, until the account is disabled", async ({
  page,
  context,
  refusals,
}) => {
  refusals.add(401);
  await addUser("visitor", { password: PASSWORD });
  await page.goto("/jobs?state=failed");
  await page.getByLabel("User name").fill("visitor");
  await field(page, "Password").fill("wrong");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("the user name or the password is wrong");
  await field(page, "Password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await expect(field(page, "State")).toHaveValue("failed");

  expect(await context.cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  expect(await page.evaluate(() => document.cookie)).toBe("");
  await admin.api("PATCH", "/users/visitor", { disabled: true });
  await expect(page.getByRole("heading", { name: "Sign in", exact: true })).toBeVisible();
});

test("guessing passwords is throttled", async ({ page, refusals }) => {
  refusals.add(401).add(429);
  await page.goto("/");
  await field(page, "User name").fill("nobody");
  await field(page, "Password").fill("a guess");
  await expect(async () => {
    await button(page, "Sign in").click();
    await expect(page.getByRole("alert")).toContainText(/./);
    expect(await page.getByRole("alert").textContent()).toContain("too many wrong passwords");
  }).toPass({ intervals: [0] });
});
