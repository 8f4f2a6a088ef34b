/** A table of rows that are all at hand. For more than those, see LongTable. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { t } from "../lib/i18n";
import { Icon } from "./Icon";
import { Empty } from "./States";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  sortBy?: (row: T) => string | number;
  /** `prose` wraps, and `buttons` has no visible title. */
  kind?: "number" | "prose" | "buttons";
  /** Left out of a narrow window. */
  minor?: boolean;
}

export const cellClass = ({ kind, minor }: Pick<Column<never>, "kind" | "minor">) =>
  `${kind ?? ""} ${minor ? "minor" : ""}`;

const ROWS_AT_A_TIME = 200;
const collator = new Intl.Collator(undefined, { numeric: true });

interface Order {
  column: number;
  sign: 1 | -1;
}

function sorted<T>(rows: readonly T[], sortBy: Column<T>["sortBy"], sign: number): readonly T[] {
  if (!sortBy) {
    return rows;
  }
  const compare = (a: string | number, b: string | number) =>
    typeof a === "number" && typeof b === "number" ? a - b : collator.compare(`${a}`, `${b}`);
  return [...rows].sort((a, b) => sign * compare(sortBy(a), sortBy(b)));
}

interface HeadingProps<T> {
  column: Column<T>;
  /** 0 if the table is not sorted by it. */
  sign: number;
  onSort: () => void;
}

function Heading<T>({ column, sign, onSort }: HeadingProps<T>) {
  const direction = sign ? (sign > 0 ? "ascending" : "descending") : undefined;
  return (
    <th scope="col" class={cellClass(column)} aria-sort={direction}>
      {column.sortBy ? (
        <button onClick={onSort}>
          {column.title}
          {direction && <Icon name={sign > 0 ? "up" : "down"} />}
        </button>
      ) : (
        <span class={column.kind === "buttons" ? "unseen" : undefined}>{column.title}</span>
      )}
    </th>
  );
}

interface TableProps<T> {
  label: string;
  /** A column that is false is left out. */
  columns: readonly (Column<T> | false)[];
  rows: readonly T[];
  keyOf: (row: T, index: number) => string | number;
  empty?: ComponentChildren;
}

export function Table<T>({ label, rows, keyOf, empty, ...props }: TableProps<T>) {
  const [order, setOrder] = useState<Order>({ column: -1, sign: 1 });
  const [limit, setLimit] = useState(ROWS_AT_A_TIME);
  if (rows.length === 0) {
    return <>{empty ?? <Empty title={t("Nothing matches")} />}</>;
  }
  const columns = props.columns.filter((column) => column !== false);
  const shown = sorted(rows, columns[order.column]?.sortBy, order.sign).slice(0, limit);
  return (
    <div class="table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column, i) => {
              const sign = order.column === i ? order.sign : 0;
              const onSort = () => setOrder({ column: i, sign: sign > 0 ? -1 : 1 });
              return <Heading key={i} {...{ column, sign, onSort }} />;
            })}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, index) => (
            <tr key={keyOf(row, index)}>
              {columns.map((column, i) => (
                <td key={i} class={cellClass(column)} data-title={column.title}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <button class="quiet more" onClick={() => setLimit(limit + ROWS_AT_A_TIME)}>
          {t("Show more ({count} left)", { count: rows.length - limit })}
        </button>
      )}
    </div>
  );
}
