/** Splits a line of terminal output into pieces of one look. Other escapes are dropped. */

export interface Piece {
  text: string;
  /** 0 to 7, in the terminal's order: black, red, green, yellow, blue, magenta, cyan, white. */
  colour?: number;
  bold?: boolean;
}

type Look = Omit<Piece, "text">;

/* A control sequence, a command to the terminal itself, or any other escape or control but tab. */
const ESCAPE =
  // eslint-disable-next-line no-control-regex
  /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?|[\0-\x08\x0a-\x1f\x7f]/g;

function restyle(before: Look, parameters: string): Look {
  let look = { ...before };
  const codes = parameters.split(";").map(Number);
  for (let code; (code = codes.shift()) !== undefined;) {
    if (code === 0) {
      look = {};
    } else if (code === 1 || code === 22) {
      look.bold = code === 1;
    } else if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) {
      look.colour = code % 10;
    } else if (code === 39) {
      look.colour = undefined;
    } else if (code === 38 || code === 48) {
      /* A colour of its own choosing may not be legible in both themes. */
      codes.splice(0, codes[0] === 2 ? 4 : 2);
    }
  }
  return look;
}

export function piecesOf(line: string): Piece[] {
  const pieces: Piece[] = [];
  let look: Look = {};
  let start = 0;
  for (const found of line.matchAll(ESCAPE)) {
    pieces.push({ ...look, text: line.slice(start, found.index) });
    look = found[2] === "m" ? restyle(look, found[1] ?? "") : look;
    start = found.index + found[0].length;
  }
  return [...pieces, { ...look, text: line.slice(start) }].filter((piece) => piece.text);
}

export const plainText = (line: string) => line.replace(ESCAPE, "");
