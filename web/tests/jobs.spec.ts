import {
  addUser,
  admin,
  button,
  confirm,
  expect,
  field,
  panel,
  row,
  SLEEP,
  test,
} from "./fixtures";

test("home shows my work, my quota and what is free, as they change", async ({ page }) => {
  const me = await addUser("homer");
  await admin.api("PATCH", "/quotas", { user: "homer", max_gpus: 3 });
  const sockets: string[] = [];
  page.on("websocket", (socket) => sockets.push(socket.url()));
  await me.open(page, "/");
  await expect(panel(page, "My work")).toContainText("nothing running or waiting");
  await expect(panel(page, "Free now")).toContainText("8 of 8 GPUs free");

  const job = await me.start(`echo berth: step=25 total_steps=100; ${SLEEP}`, {
    name: "mine",
    gpus: 2,
  });
  await me.submit(SLEEP, { name: "over", gpus: 2 });
  await expect(row(page, "mine")).toContainText(/Running.*25%/);
  await expect(row(page, "over")).toContainText('user "homer" is using 2 of its 3');
  await expect(panel(page, "My quota")).toContainText("2 of 3 GPUs");
  await expect(panel(page, "Free now")).toContainText("6 of 8 GPUs free");
  await me.api("POST", `/jobs/${job}/stop`);
  await expect(panel(page, "Recently finished")).toContainText("stopped by homer");

  await page.getByRole("link", { name: "Cluster" }).click();
  await expect(panel(page, "Map")).toContainText("homer");
  expect(sockets).toHaveLength(1);
});

test("jobs are found by name, id, user and state, and handled in bulk", async ({ page }) => {
  const me = await addUser("bulk");
  const failed = await me.awaitState(await me.submit("false", { name: "100% broken" }), "failed");
  await me.start(SLEEP, { name: "sweep-a" });
  await me.start(SLEEP, { name: "sweep-b" });
  await admin.open(page, "/jobs");
  const count = page.locator(".panel > footer");
  const search = page.getByRole("searchbox");
  for (const [text, found] of [
    ["SWEEP", "2 jobs"],
    ["%", "1 job"],
    ["bulk", "3 jobs"],
    ["none such", "0 jobs"],
  ]) {
    await search.fill(text);
    await expect(count).toHaveText(found);
  }
  await search.fill(String(failed));
  await expect(row(page, "100% broken")).toBeVisible();
  await search.fill("");
  await field(page, "User").selectOption("bulk");
  await field(page, "State").selectOption("Running");
  await page.reload();
  await expect(count).toHaveText("2 jobs");
  await field(page, "State").selectOption("Any state");

  const onAll = async (label: string, operation: string) => {
    await field(page, "Select all").click();
    await button(page, label).click();
    await confirm(page, operation);
  };
  await onAll("Stop (2)", "Stop");
  await expect(row(page, "Stopped")).toHaveCount(2);
  await button(page, "Restart").click();
  await confirm(page, "Restart");
  await expect.poll(async () => (await me.api("GET", `/jobs/${failed}`)).attempt).toBe(2);
  await me.awaitState(failed, "failed");
  await field(page, `Select job ${failed}`).check();
  await button(page, "Clone").click();
  await confirm(page, "Clone");
  expect((await admin.api("GET", "/jobs?user=admin&limit=1")).items[0].name).toBe("100% broken");
  await onAll("Delete", "Delete");
  await expect(count).toHaveText("0 jobs");
});

test("a list longer than the window is fetched as it scrolls", async ({ page }) => {
  const me = await addUser("many");
  for (let n = 0; n < 150; n++) {
    await me.submit("true", { name: `later-${n}.`, begin: "1d" });
  }
  await me.open(page, "/jobs");
  await expect(row(page, "later-149.")).toBeInViewport();
  expect(await page.getByRole("row").count()).toBeLessThan(50);
  await page.locator(".scroller").press("End");
  await expect(row(page, "later-0.")).toBeInViewport();
});

test("the queue is in the scheduler's order, which an administrator can change", async ({
  page,
}) => {
  const me = await addUser("queuer");
  await me.start(SLEEP, { gpus: 8, time: "1h" });
  await me.submit(SLEEP, { name: "earlier", gpus: 8, time: "1h" });
  await me.submit(SLEEP, { name: "later", gpus: 8, time: "1h" });
  await admin.open(page, "/queue");
  const rows = page.locator("tbody tr");
  await expect(rows).toHaveText([
    /^1.*earlier.*waits for 8 GPUs.*\d\d:\d\d/,
    /^2.*later.*\d\d:\d\d/,
  ]);
  await row(page, "later").getByRole("button", { name: "Put first" }).click();
  await expect(rows).toHaveText([/^1.*later/, /^2.*earlier/]);
  await row(page, "later").getByRole("button", { name: "Hold" }).click();
  await expect(rows).toHaveText([/^1.*earlier/, /^–.*later.*Held/]);
});
