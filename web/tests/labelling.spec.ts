/** The images here are generated, and the labels are drawn by this script. */
import type { Page } from "@playwright/test";
import { shortcomings, startAudit } from "./accessibility";
import { click, drag, point } from "./drawing";
import {
  addUser,
  answer,
  button,
  confirm,
  expect,
  panel,
  type Person,
  row,
  test,
} from "./fixtures";

/** An EXIF segment that says to turn the image a quarter to the right. */
const TURN = "ffe100224578696600004d4d002a00000008000101120003000000010006000000000000";

/** 800 by 500 as it is stored. */
async function photograph(page: Page): Promise<Buffer> {
  const url = await page.evaluate(() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 800, height: 500 });
    const pen = canvas.getContext("2d");
    if (pen) {
      pen.fillStyle = "#567";
      pen.fillRect(0, 0, 800, 500);
      pen.fillStyle = "#c84";
      pen.fillRect(100, 100, 200, 150);
    }
    return canvas.toDataURL("image/jpeg");
  });
  return Buffer.from(url.split(",")[1] ?? "", "base64");
}

async function upload(page: Page, who: Person): Promise<void> {
  const plain = await photograph(page);
  const turned = Buffer.concat([plain.subarray(0, 2), Buffer.from(TURN, "hex"), plain.subarray(2)]);
  for (const [name, data] of Object.entries({ a: plain, b: turned, c: plain })) {
    const headers = { Authorization: `Bearer ${who.token}` };
    const target = `/api/v1/volumes/home/content?path=photos/${name}.jpg`;
    expect((await page.request.put(target, { data, headers })).ok()).toBe(true);
  }
}

/** What the server has, to the nearest ten pixels. */
function stored(who: Person, project: string, id: number) {
  return expect.poll(async () => {
    const { shapes } = await who.api("GET", `/label-projects/${project}/images/${id}`);
    return shapes.map((each: { class: string; box?: number[]; polygon?: number[][] }) =>
      [
        each.class,
        ...(each.box ?? each.polygon?.flat() ?? []).map((n) => Math.round(n / 10) * 10),
      ].join(" "),
    );
  });
}

const heading = (page: Page, name: string) => page.getByRole("heading", { name, exact: true });

test("a project is made, labelled by keys and mouse, reviewed and exported", async ({ page }) => {
  const ann = await addUser("ann");
  const asked: string[] = [];
  page.on("request", (request) => asked.push(request.url()));
  await upload(page, ann);
  await ann.open(page, "/labels");
  await button(page, "New project").click();
  const project = { Name: "pets", Source: "volume:home/photos", Classes: "cat\n<b>dog</b>" };
  await confirm(page, "Create", { ...project, Instructions: "Include the tail." });
  await expect(page.getByText("0 of 3 done")).toBeVisible();
  expect(asked.filter((url) => url.includes("/canvas-"))).toEqual([]);

  await button(page, "Start labelling").click();
  await drag(page, [100, 100], [300, 250]);
  await page.keyboard.press("2");
  await drag(page, [600, 400], [830, 530]);
  const corner = "<b>dog</b> 600 400 200 100";
  await stored(ann, "pets", 1).toEqual(["cat 100 100 200 150", corner]);
  await page.keyboard.press("p");
  for (const [x, y] of [
    [200, 200],
    [500, 100],
    [400, 400],
    [200, 200],
  ] as const) {
    await click(page, x, y);
  }
  const triangle = "<b>dog</b> 200 200 500 100 400 400";
  await stored(ann, "pets", 1).toEqual(["cat 100 100 200 150", corner, triangle]);

  await page.keyboard.press("b");
  await click(page, 120, 120);
  await drag(page, [150, 150], [200, 150]);
  await stored(ann, "pets", 1).toEqual(["cat 150 100 200 150", corner, triangle]);
  await page.screenshot({ path: test.info().outputPath("editor.png") });
  await page.keyboard.press("Delete");
  await stored(ann, "pets", 1).toEqual([corner, triangle]);
  await page.keyboard.press("Control+z");
  await page.keyboard.press("Control+z");
  await stored(ann, "pets", 1).toEqual(["cat 100 100 200 150", corner, triangle]);

  /* A box's corner, a polygon's point, and a polygon that a double click closes. */
  await click(page, 700, 450);
  await drag(page, [600, 400], [500, 450]);
  await page.keyboard.press("Escape");
  await click(page, 400, 200);
  await drag(page, [400, 400], [400, 300]);
  await page.keyboard.press("1");
  await page.keyboard.press("p");
  for (const [x, y] of [
    [600, 50],
    [750, 50],
    [750, 200],
  ] as const) {
    await click(page, x, y);
  }
  await point(page, 600, 200);
  await page.mouse.down();
  await page.mouse.up();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await page.keyboard.press("b");
  await click(page, 650, 100);
  await click(page, 750, 200);
  await page.keyboard.press("Delete");
  await stored(ann, "pets", 1).toEqual([
    "cat 100 100 200 150",
    "<b>dog</b> 500 450 300 50",
    "cat 200 200 500 100 400 300",
    "cat 600 50 750 50 600 200",
  ]);
  await page.keyboard.press("Enter");

  /* It is shown upright, and zooming and panning move no label. */
  await expect(heading(page, "b.jpg")).toBeVisible();
  await point(page, 320, 200);
  await page.mouse.wheel(0, -400);
  await page.keyboard.down("Space");
  await drag(page, [320, 200], [320, 230]);
  await page.keyboard.up("Space");
  await page.keyboard.press("1");
  await drag(page, [250, 100], [400, 300]);
  await page.keyboard.press("w");
  await page.keyboard.press("1");
  await stored(ann, "pets", 2).toEqual(["cat 250 100 150 200", "cat"]);
  await page.screenshot({ path: test.info().outputPath("zoomed.png") });
  await page.keyboard.press("Enter");
  await expect(heading(page, "c.jpg")).toBeVisible();
  await page.keyboard.press("s");
  await page.getByRole("link", { name: "Back to the project" }).click();

  await button(page, "Review").click();
  await expect(heading(page, "a.jpg")).toBeVisible();
  await page.keyboard.press("Enter");
  await expect(heading(page, "b.jpg")).toBeVisible();
  await page.keyboard.press("r");
  await confirm(page, "Reject", { "What is wrong": "Too tight" });
  await page.getByRole("link", { name: "Back to the project" }).click();
  await button(page, "Export").click();
  await confirm(page, "Export", { Format: "Pascal VOC" });
  await expect(panel(page, "Exports")).toContainText("pets-voc@1");
  await expect(panel(page, "Exports")).toContainText("polygons that became boxes: 2");
  await button(page, "Export").click();
  await confirm(page, "Export", {
    Dataset: "none-yet",
    "Only approved images": true,
    Format: "CSV of whole images' classes",
  });
  await expect(row(page, "none-yet")).toContainText("Failed");
  await page.screenshot({ path: test.info().outputPath("project.png") });

  await button(page, "Import").click();
  const table = {
    name: "l.csv",
    mimeType: "text/csv",
    buffer: Buffer.from("image,class\nc.jpg,cow"),
  };
  await page.getByLabel("Choose files or an archive").setInputFiles(table);
  await answer(page, "Import", { "Replace labels that images have": true });
  await expect(page.getByText("Imported 1 labels for 1 images.")).toBeVisible();
  await confirm(page, "Done");
  await page.getByRole("link", { name: "Files" }).click();
  await expect(row(page, "b.jpg")).toContainText("Too tight");
  await expect(row(page, "c.jpg")).toContainText("cow");
  await page.screenshot({ path: test.info().outputPath("files.png") });

  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 380],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 720 });
    for (const [view, sign] of [
      ["", "Exports"],
      ["/images", "Too tight"],
      ["/label/2", "%"],
    ]) {
      await page.goto(`/labels/pets${view}`);
      await expect(page.locator("main")).toContainText(sign ?? "");
      await startAudit(page);
      expect(await shortcomings(page), `${view}, ${colorScheme}`).toEqual([]);
    }
  }
  await page.screenshot({ path: test.info().outputPath("narrow.png") });
});

test("nobody's work is overwritten unawares, or lost to an outage", async ({ page, refusals }) => {
  const [bob, eve] = [await addUser("bob"), await addUser("eve")];
  await upload(page, bob);
  await bob.api("POST", "/label-projects", {
    name: "toys",
    source: "volume:home",
    classes: ["car"],
  });
  await bob.api("PUT", "/label-projects/toys/shares", { user: "eve" });
  await expect
    .poll(async () => (await eve.api("POST", "/label-projects/toys/next", {})).id)
    .toBe(1);
  await bob.open(page, "/labels/toys/label/1");
  await expect(page.getByText("eve is working on this image")).toBeVisible();
  await drag(page, [100, 100], [300, 250]);
  await expect(heading(page, "0 labels")).toBeVisible();
  await page.keyboard.press("Enter");
  await expect(heading(page, "photos/b.jpg")).toBeVisible();

  /* The save arrives, and its answer does not. */
  refusals.add(502).add(409);
  const loseAnswer: Parameters<Page["route"]>[1] = async (route) => {
    await route.fetch();
    await route.fulfill({ status: 502 });
  };
  await page.route("**/shapes", loseAnswer, { times: 1 });
  await drag(page, [100, 100], [300, 250]);
  await expect(page.getByText("Not saved", { exact: true })).toBeVisible();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();

  /* From another tab of his own. */
  const { revision } = await bob.api("GET", "/label-projects/toys/images/2");
  const shapes = [{ class: "car" }];
  await bob.api("PUT", "/label-projects/toys/images/2/shapes", { revision, shapes });
  await drag(page, [100, 400], [300, 500]);
  await expect(page.getByText("has changed since you read it")).toBeVisible();
  await page.screenshot({ path: test.info().outputPath("conflict.png") });
  await stored(bob, "toys", 2).toEqual(["car"]);
  await button(page, "Save mine over them").click();
  await stored(bob, "toys", 2).toEqual(["car 100 100 200 150", "car 100 400 200 100"]);

  /* Leaving at once saves, and lets go. */
  await page.keyboard.press("Control+z");
  await page.getByRole("link", { name: "toys" }).click();
  await stored(bob, "toys", 2).toEqual(["car 100 100 200 150"]);
  await expect
    .poll(async () => (await bob.api("GET", "/label-projects/toys/images/2")).holder)
    .toBeNull();
});
