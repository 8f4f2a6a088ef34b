import type { Page } from "@playwright/test";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { addUser, button, confirm, expect, field, panel, row, test } from "./fixtures";

const tab = (page: Page, name: string) => page.locator(".tabs").getByRole("link", { name }).click();
const state = (page: Page) => page.locator(".page-head .badge").first();

/** It answers a POST with its word and the body. */
const SERVER = `echo "up with $WORD"; exec python3 -c '
import http.server as h, os
class Echo(h.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200); self.end_headers()
        self.wfile.write(os.environ["WORD"].encode() + b" " + body)
h.HTTPServer(("", int(os.environ["PORT"])), Echo).serve_forever()'`;

test("a service is made, tried, scaled, updated, rolled back and removed", async ({ page }) => {
  const owner = await addUser("host");
  await owner.open(page, "/services");
  await button(page, "New service").click();
  await field(page, "Name").fill("echo");
  await field(page, "Server").selectOption({ label: "A command of your own" });
  await field(page, "Command").fill(SERVER);
  await field(page, "GPUs").fill("0.25");
  await page.getByText("More options").click();
  await field(page, "Variables").fill("WORD=first\nSPARE=1");
  await expect(panel(page, "As a command")).toContainText("berth service create echo");
  await button(page, "Create").click();
  await expect(state(page)).toHaveText("Running");

  await tab(page, "Try it");
  const file = { name: "a note.txt", mimeType: "text/plain", buffer: Buffer.from("<b>hi</b>") };
  await page.locator("input[type=file]").setInputFiles(file);
  await button(page, "Send").click();
  await expect(panel(page, "Answer")).toContainText("first <b>hi</b>");
  await expect(panel(page, "As a command")).toContainText("--data-binary '@a note.txt'");
  await button(page, "Remove").click();
  await field(page, "Body").fill("it's typed");
  const curl = await panel(page, "As a command").locator("pre").innerText();
  const env = { ...process.env, BERTH_TOKEN: owner.token };
  expect(execSync(curl, { env, stdio: "pipe" }).toString()).toBe("first it's typed");

  await tab(page, "Logs");
  await expect(panel(page, "Log")).toContainText("up with first");
  await tab(page, "Tokens");
  await button(page, "Add token").click();
  await page.getByRole("dialog").getByLabel("Name").fill("shop");
  await page.getByRole("dialog").getByRole("button", { name: "Add" }).click();
  await expect(page.getByRole("dialog")).toContainText("berth_");
  await button(page, "Done").click();
  await row(page, "shop").getByRole("button").click();
  await confirm(page, "Remove");
  await expect(row(page, "shop")).toBeHidden();

  await button(page, "Scale").click();
  await confirm(page, "Save", { "Fewest replicas": "2" });
  await tab(page, "Settings");
  await page.getByText("More options").click();
  await field(page, "Variables").fill("WORD=second");
  await button(page, "Roll out").click();
  const shown = () => owner.api("GET", "/services/echo");
  await expect.poll(shown).toMatchObject({ settled_revision: 2, ready: 2 });
  expect((await shown()).spec.env).toEqual({ WORD: "second" });
  await expect(page.getByRole("figure", { name: "Requests a second" })).toContainText("2 in all");

  await tab(page, "History");
  await expect(row(page, "changed env").first()).toContainText("In service");
  await button(page, "Roll back 1").click();
  await confirm(page, "Roll back");
  await expect(row(page, "rolled back to revision 1").first()).toContainText("In service");

  await button(page, "Stop").click();
  await confirm(page, "Stop");
  await expect(state(page)).toHaveText("Stopped");
  await button(page, "Remove").click();
  await confirm(page, "Remove");
  await expect(page.getByText("None yet")).toBeVisible();
});

test("a colleague tries a shared service, and any page calls it", async ({ page, browser }) => {
  const [owner, guest] = [await addUser("lender"), await addUser("guest")];
  await owner.api("POST", "/services", { name: "echo", command: SERVER, env: { WORD: "hello" } });
  await owner.open(page, "/services/lender/echo");
  await button(page, "Share").click();
  await field(page, "guest").selectOption({ label: "See and call it" });
  await expect
    .poll(async () => (await guest.api("GET", "/services?shared=true")).items.length)
    .toBe(1);

  await guest.open(page, "/services");
  await page.getByRole("link", { name: "lender/echo" }).click();
  await expect(state(page)).toHaveText("Running");
  await expect(page.locator(".tabs").getByRole("link")).toHaveText([
    "Overview",
    "Try it",
    "Tokens",
  ]);
  await expect(button(page, "Stop")).toHaveCount(0);
  await tab(page, "Try it");
  await field(page, "Method").selectOption("POST");
  await field(page, "Body").fill("there");
  await button(page, "Send").click();
  await expect(panel(page, "Answer")).toContainText("hello there");
  await expect(panel(page, "As a command")).toContainText("berth service token lender/echo");

  const { url } = await guest.api("GET", "/services/lender%2Fecho");
  const { token } = await guest.api("POST", "/services/lender%2Fecho/tokens");
  await owner.open(page, "/services/lender/echo/tokens");
  await expect(page.getByRole("columnheader", { name: "Made by" })).toBeVisible();
  const shop = createServer((_, answer) => answer.end("A shop")).listen(0, "127.0.0.1");
  await once(shop, "listening");
  const visitor = await browser.newPage();
  await visitor.goto(`http://127.0.0.1:${(shop.address() as AddressInfo).port}/`);
  const call = (secret: string) =>
    visitor.evaluate(
      async ([address = "", bearer]) => {
        const headers = { Authorization: `Bearer ${bearer}`, "Content-Type": "application/json" };
        return (await fetch(address, { method: "POST", headers, body: "{}" })).text();
      },
      [url, secret],
    );
  expect(await call(token)).toBe("hello {}");
  expect(await call("wrong")).toContain("not one of this service's");
  await visitor.close();
  shop.close();
});
