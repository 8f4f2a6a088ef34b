/** Scrolling through any number of rows of one height, of which only those in sight are drawn. */
import { useRef, useState } from "preact/hooks";
import { useSize } from "../lib/hooks";

/* Browsers cap an element's height, Firefox at 17 million pixels. Beyond this, one pixel of the
 * scroll bar's travel stands for several. */
const HEIGHT_MAX = 15_000_000;

/** `headHeight` is that of a sticky heading inside it. `spare` rows are drawn beyond each edge. */
export function useScroller(count: number, rowHeight: number, { headHeight = 0, spare = 8 } = {}) {
  const element = useRef<HTMLDivElement>(null);
  const size = useSize(element);
  const [scrolled, setScrolled] = useState(0);

  const view = Math.max(size.height - headHeight, 0);
  const height = Math.min(count * rowHeight, HEIGHT_MAX);
  const travel = Math.max(height - view, 0);
  const scale = travel > 0 ? (count * rowHeight - view) / travel : 1;
  const top = Math.min(scrolled, travel);
  const first = Math.max(Math.floor((top * scale) / rowHeight) - spare, 0);
  const end = Math.min(Math.ceil((top * scale + view) / rowHeight) + spare, count);

  return {
    width: size.width,
    /** The rows to draw. */
    indexes: Array.from({ length: Math.max(end - first, 0) }, (_, i) => first + i),
    first,
    end,
    /** For the element that scrolls, the one in it that has the whole height, and the rows' own. */
    outer: {
      ref: element,
      tabIndex: 0,
      onScroll: () => setScrolled(element.current?.scrollTop ?? 0),
    },
    extent: { height },
    rows: { top: Math.round(top - top * scale + first * rowHeight) },

    /** Brings a row to the middle. */
    reveal(index: number): void {
      const target = element.current;
      if (target) {
        target.scrollTop = ((index + 0.5) * rowHeight - view / 2) / scale;
        setScrolled(target.scrollTop);
      }
    },
  };
}

/** A stretch of rows to fetch: it covers those in sight, and stays put while they move a little. */
export function stretchAround(first: number, end: number, step: number) {
  const offset = Math.max(Math.floor(first / step - 0.5), 0) * step;
  const steps = Math.max(Math.ceil((end - offset) / step + 0.5), 2);
  return { offset, count: steps * step };
}
