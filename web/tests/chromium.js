import { existsSync } from "node:fs";
import { join } from "node:path";

const candidates = process.env.PATH.split(":").map((folder) => join(folder, "chromium"));

/** The system's Chromium, or the one that CHROMIUM names. It talks to nobody of its own accord. */
export const launchOptions = {
  executablePath: process.env.CHROMIUM ?? candidates.find(existsSync),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"],
};
