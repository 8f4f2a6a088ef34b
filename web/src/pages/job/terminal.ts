/** A shell in a worker. This module and xterm.js are fetched only when one is opened. */
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { openSocket } from "../../api/client";
import { documentWithoutInlineStyles } from "./inlineStyles";

export interface Outcome {
  exit_code?: number;
  error?: string;
}

const SHELL = ["sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"];
/* A long paste goes in pieces, since the server limits the size of a message. */
const INPUT_BYTES_MAX = 16_384;
const encoder = new TextEncoder();

function makeTerminal(frame: HTMLElement, ownDocument: Document): Terminal {
  const styles = getComputedStyle(frame);
  const terminal = new Terminal({
    documentOverride: ownDocument,
    fontFamily: styles.getPropertyValue("--mono"),
    fontSize: 13,
    scrollback: 10_000,
    theme: { background: styles.getPropertyValue("--terminal"), foreground: "#dfe4ec" },
  });
  terminal.attachCustomKeyEventHandler((event) => {
    /* Tab belongs to the shell, so the keyboard needs another way out. */
    const leaves = event.ctrlKey && event.shiftKey && event.code === "KeyQ";
    if (leaves) {
      frame.closest("main")?.focus();
    }
    /* With Ctrl, C copies what is selected and V pastes, as in other pages. */
    const clipboard =
      event.ctrlKey &&
      (event.code === "KeyV"
        ? !navigator.userAgent.includes("Mac")
        : event.code === "KeyC" && terminal.hasSelection());
    return !leaves && !clipboard;
  });
  return terminal;
}

/** The messages are those of the route /jobs/ID/exec: a letter for the kind, and then the rest. */
function converse(terminal: Terminal, socket: WebSocket, onEnd: (outcome: Outcome) => void): void {
  const send = (kind: string, bytes: Uint8Array) => {
    if (socket.readyState === WebSocket.OPEN) {
      socket.send(Uint8Array.from([kind.charCodeAt(0), ...bytes]));
    }
  };
  const sendJson = (kind: string, value: object) =>
    send(kind, encoder.encode(JSON.stringify(value)));
  const size = () => ({ rows: terminal.rows, columns: terminal.cols });
  let outcome: Outcome = {};

  socket.binaryType = "arraybuffer";
  socket.onopen = () =>
    sendJson("R", { command: SHELL, tty: true, term: "xterm-256color", ...size() });
  socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
    const bytes = new Uint8Array(data);
    if (bytes[0] === "X".charCodeAt(0)) {
      outcome = JSON.parse(new TextDecoder().decode(bytes.subarray(1))) as Outcome;
      socket.close();
    } else {
      terminal.write(bytes.subarray(1));
    }
  };
  socket.onclose = () => onEnd(outcome);
  terminal.onResize(() => sendJson("W", size()));
  terminal.onData((text) => {
    const bytes = encoder.encode(text);
    for (let at = 0; at < bytes.length; at += INPUT_BYTES_MAX) {
      send("I", bytes.subarray(at, at + INPUT_BYTES_MAX));
    }
  });
}

/** Returns the function that ends the shell and clears the screen away. */
export function attach(frame: HTMLElement, target: string, onEnd: (outcome: Outcome) => void) {
  const { ownDocument, dropStyles } = documentWithoutInlineStyles();
  const terminal = makeTerminal(frame, ownDocument);
  const fitter = new FitAddon();
  terminal.loadAddon(fitter);
  terminal.open(frame);
  fitter.fit();
  terminal.focus();
  const observer = new ResizeObserver(() => fitter.fit());
  observer.observe(frame);
  const socket = openSocket(target);
  converse(terminal, socket, onEnd);
  return () => {
    socket.onclose = socket.onmessage = null;
    socket.close();
    observer.disconnect();
    terminal.dispose();
    dropStyles();
  };
}
