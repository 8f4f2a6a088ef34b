/** A table of any length, which fetches the rows that are in sight. It fills the page. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { get, withQuery } from "../api/client";
import type { Topic } from "../api/live";
import { useQuery } from "../api/query";
import type { Page } from "../api/types";
import { stretchAround, useScroller } from "./scroller";
import { Awaiting } from "./States";
import { cellClass, type Column } from "./Table";

export interface LongColumn<T> extends Column<T> {
  /** In pixels. Columns without one share what is left. */
  width?: number;
  /** In place of the title. */
  heading?: ComponentChildren;
}

const ROW_HEIGHT = 40;
const HEAD_HEIGHT = 36;
const FETCH_STEP = 40;

async function readStretch<T>(target: string): Promise<Page<T> & { offset: number }> {
  const offset = Number(new URL(target, location.href).searchParams.get("offset"));
  return { ...(await get<Page<T>>(target)), offset };
}

function cellProps<T>(column: LongColumn<T>) {
  return {
    class: cellClass(column),
    style: { flex: column.width ? `0 0 ${column.width}px` : "1" },
  };
}

interface Props<T> {
  label: string;
  /** A listing that takes `offset` and `total`. */
  source: string;
  topics: readonly Topic[];
  columns: readonly LongColumn<T>[];
  keyOf: (row: T) => string | number;
  isSelected: (row: T) => boolean;
  empty: ComponentChildren;
  footer: (total: number) => ComponentChildren;
}

export function LongTable<T>({ label, source, topics, columns, ...props }: Props<T>) {
  const [total, setTotal] = useState(0);
  const scroller = useScroller(total, ROW_HEIGHT, { headHeight: HEAD_HEIGHT });
  const { offset, count } = stretchAround(scroller.first, scroller.end, FETCH_STEP);
  const target = withQuery(source, { offset, limit: Math.min(count, 200), total: "true" });
  const query = useQuery(target, topics, { keep: true, read: readStretch<T> });
  const { data } = query;

  useLayoutEffect(() => setTotal(data?.total ?? 0), [data?.total]);
  const element = scroller.outer.ref;
  useLayoutEffect(() => element.current?.scrollTo(0, 0), [element, source]);

  const rowAt = (index: number) => data?.items[index - data.offset];
  const drawRow = (index: number) => {
    const row = rowAt(index);
    if (row === undefined) {
      return <div key={`absent ${index}`} class="row absent" style={{ height: ROW_HEIGHT }} />;
    }
    return (
      <div
        key={props.keyOf(row)}
        class={props.isSelected(row) ? "row selected" : "row"}
        role="row"
        aria-rowindex={index + 2}
        style={{ height: ROW_HEIGHT }}
      >
        {columns.map((column, i) => (
          <div key={i} role="cell" {...cellProps(column)}>
            {column.cell(row)}
          </div>
        ))}
      </div>
    );
  };

  return (
    <div class="panel grows">
      <div class="scroller long-table" {...scroller.outer}>
        <div role="table" aria-label={label} aria-rowcount={total + 1}>
          <div class="row head" role="row" aria-rowindex={1} style={{ height: HEAD_HEIGHT }}>
            {columns.map((column, i) => (
              <div key={i} role="columnheader" {...cellProps(column)}>
                {column.heading ?? column.title}
              </div>
            ))}
          </div>
          <div class="extent" role="rowgroup" style={scroller.extent}>
            <div style={scroller.rows}>{scroller.indexes.map(drawRow)}</div>
          </div>
        </div>
        {data ? data.total === 0 && props.empty : <Awaiting query={query} />}
      </div>
      <footer>{data && props.footer(total)}</footer>
    </div>
  );
}
