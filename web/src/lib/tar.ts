/** Packs the files that a user picked into a tar, in the POSIX pax format, without reading them. */

const BLOCK = 512;
const encoder = new TextEncoder();

function header(type: "0" | "x", size: number, modifiedMs: number): Uint8Array<ArrayBuffer> {
  const block = new Uint8Array(BLOCK);
  const put = (offset: number, text: string) => block.set(encoder.encode(text), offset);
  const octal = (value: number, digits: number) => value.toString(8).padStart(digits, "0");
  put(0, "entry");
  /* A browser does not tell which files are programs, so any may be run. */
  put(100, "0000755\u00000000000\u00000000000");
  put(124, octal(size, 11));
  put(136, octal(Math.max(Math.floor(modifiedMs / 1000), 0), 11));
  put(148, `        ${type}`);
  put(257, "ustar\u000000");
  const checksum = block.reduce((total, byte) => total + byte, 0);
  put(148, `${octal(checksum, 6)}\0`);
  return block;
}

/** A record begins with its own length, the digits of which count too. */
function pathRecord(path: string): Uint8Array<ArrayBuffer> {
  const rest = ` path=${path}\n`;
  const length = encoder.encode(rest).length;
  return encoder.encode(`${length + String(length + String(length).length).length}${rest}`);
}

const padding = (size: number) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

export function packTar(entries: readonly { path: string; file: File }[]): Blob {
  const parts = entries.flatMap(({ path, file }) => {
    const record = pathRecord(path);
    const name = [header("x", record.length, 0), record, padding(record.length)];
    return [...name, header("0", file.size, file.lastModified), file, padding(file.size)];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK)], { type: "application/x-tar" });
}
