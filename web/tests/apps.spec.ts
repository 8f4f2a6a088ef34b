/** The real apps, from the tools folder, through the proxy and under TLS. Their own pages log errors
 * and have other origins, so these tests do without the checks of fixtures.ts. */
import { type Page, test } from "@playwright/test";
import { addUser, expect, type Person } from "./fixtures";

test.use({ baseURL: process.env.BERTH_URL?.replace("http:", "https:"), ignoreHTTPSErrors: true });
test.describe.configure({ mode: "serial" });

const PATIENT = { timeout: 120_000 };
let owner: Person;

test.beforeAll(async () => {
  owner = await addUser("developer");
  const { job } = await owner.api("POST", "/environments", { name: "dev", memory: "4G", cpus: 2 });
  await owner.awaitState(job, "running");
});

async function openApp(page: Page, from: string, title: string): Promise<Page> {
  await owner.open(page, from);
  const opening = page.context().waitForEvent("page");
  await page.getByRole("link", { name: title }).click();
  return opening;
}

test("JupyterLab runs a cell in the image's Python, and a terminal", async ({ page }) => {
  const lab = await openApp(page, "/environments/developer/dev", "JupyterLab");
  await lab.locator('.jp-LauncherCard[data-category="Notebook"]').click(PATIENT);
  expect(new URL(lab.url()).protocol).toBe("https:");
  await expect(lab.getByText("Python 3 | Idle")).toBeVisible(PATIENT);
  await lab
    .locator(".jp-Cell .cm-content")
    .fill('import sys; open("notes.txt", "w").write(f"answer {6 * 7}"); print(sys.prefix, 6 * 7)');
  await lab.keyboard.press("Shift+Enter");
  await expect(lab.locator(".jp-OutputArea-output")).toHaveText("/usr 42");

  await lab.locator(".lm-TabBar-addButton:visible").click();
  await lab.locator(".jp-LauncherCard", { hasText: "Terminal" }).click();
  await lab.locator(".jp-Terminal .xterm-screen").click();
  /* It draws on a canvas, so the command leaves a file to be seen. */
  await expect(async () => {
    await lab.keyboard.type("touch by-$USER\n");
    const answer = await lab.request.get(new URL("/api/contents/by-developer", lab.url()).href);
    expect(answer.status()).toBe(200);
  }).toPass(PATIENT);
});

test("code-server opens a file", async ({ page }) => {
  const code = await openApp(page, "/environments/developer/dev", "VS Code");
  await code.getByRole("treeitem", { name: "notes.txt" }).click(PATIENT);
  await expect(code.locator(".editor-instance .view-lines")).toContainText("answer 42");
});

test("TensorBoard shows what a job that has ended left behind", async ({ page }) => {
  const write = [
    "from tensorboard.summary import Writer",
    "writer = Writer('runs/first')",
    "for step in range(5): writer.add_scalar('made-up-loss', 1 / (step + 1), step)",
    "writer.close()",
  ].join("\n");
  const command = ["/berth/tools/tensorboard/bin/python", "-c", write];
  const { id } = await owner.api("POST", "/jobs", { command });
  await owner.awaitState(id, "succeeded");
  const board = await openApp(page, `/jobs/${id}`, "TensorBoard");
  await expect(board.getByText("made-up-loss").first()).toBeVisible(PATIENT);
});
