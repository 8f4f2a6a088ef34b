import { locale, t } from "./i18n";

/** What stands for a reading that is missing. */
export const MISSING = "–";

export type Amount = number | null | undefined;

/* Making a formatter costs far more than using one. */
const formatters = new Map<string, unknown>();

function formatter<T>(kind: string, make: (language: string) => T): T {
  const { language } = locale.value;
  const key = `${language} ${kind}`;
  if (!formatters.has(key)) {
    /* English speakers differ in how they write dates, and the browser knows how this one does. */
    formatters.set(
      key,
      make(navigator.language.startsWith(language) ? navigator.language : language),
    );
  }
  return formatters.get(key) as T;
}

export function number(value: Amount, digits = 2): string {
  const make = (language: string) =>
    new Intl.NumberFormat(language, { maximumFractionDigits: digits });
  return value == null ? MISSING : formatter(`number ${digits}`, make).format(value);
}

/** For a job's own numbers, which may be of any size. */
export function significant(value: Amount): string {
  if (value == null || value === 0 || (Math.abs(value) >= 1000 && Math.abs(value) < 1e9)) {
    return number(value, 0);
  }
  const ordinary = Math.abs(value) >= 0.001 && Math.abs(value) < 1000;
  return ordinary ? String(Number(value.toPrecision(4))) : value.toExponential(2);
}

export function percent(value: Amount): string {
  return value == null ? MISSING : `${number(value, 0)}%`;
}

export function bytes(value: Amount): string {
  if (value == null) {
    return MISSING;
  }
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  const scaled = value / 1024 ** power;
  return `${number(scaled, scaled < 100 ? 1 : 0)} ${units[power] ?? ""}`;
}

export function withUnit(value: Amount, unit: string): string {
  return value == null ? MISSING : `${number(value, 0)} ${unit}`;
}

/** The two largest units, such as "2h 5m". */
export function duration(seconds: Amount): string {
  if (seconds == null) {
    return MISSING;
  }
  const whole = Math.max(Math.round(seconds), 0);
  const parts = [
    ["{n}d", Math.floor(whole / 86400)],
    ["{n}h", Math.floor(whole / 3600) % 24],
    ["{n}m", Math.floor(whole / 60) % 60],
    ["{n}s", whole % 60],
  ] as const;
  const first = parts.findIndex(([, n]) => n > 0);
  const shown = first < 0 ? parts.slice(-1) : parts.slice(first, first + 2).filter(([, n]) => n);
  return shown.map(([phrase, n]) => t(phrase, { n })).join(" ");
}

/** As the server reads it, such as "90m". */
export function exactDuration(seconds: number): string {
  const units = [[86400, "d"] as const, [3600, "h"] as const, [60, "m"] as const];
  const [size, unit] = units.find(([each]) => seconds % each === 0) ?? [1, "s"];
  return `${seconds / size}${unit}`;
}

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
const DAY = { month: "short", day: "numeric" } as const;
const DATE_STYLES = {
  minute: CLOCK,
  second: { ...CLOCK, second: "2-digit" },
  day: DAY,
  dayAndMinute: { ...DAY, ...CLOCK },
  full: { ...DAY, ...CLOCK, year: "numeric", second: "2-digit" },
} as const;

export function date(time: string | number, style: keyof typeof DATE_STYLES): string {
  const make = (language: string) => new Intl.DateTimeFormat(language, DATE_STYLES[style]);
  return formatter(style, make).format(new Date(time));
}

/** As short as it can be and still be clear: today's needs no date. */
export function moment(time: string): string {
  const [then, now] = [new Date(time), new Date()];
  const style = then.getFullYear() === now.getFullYear() ? "dayAndMinute" : "full";
  return date(time, then.toDateString() === now.toDateString() ? "minute" : style);
}

export function relative(time: string, now: number): string {
  const seconds = (Date.parse(time) - now) / 1000;
  if (Math.abs(seconds) < 60) {
    return seconds > 5 ? t("in under a minute") : t("just now");
  }
  const make = (language: string) => new Intl.RelativeTimeFormat(language, { style: "short" });
  const size = Math.abs(seconds);
  const [unit, length] =
    size < 5400
      ? (["minute", 60] as const)
      : size < 129600
        ? (["hour", 3600] as const)
        : (["day", 86400] as const);
  return formatter("relative", make).format(Math.round(seconds / length), unit);
}

export function sum<T>(items: readonly T[], amountOf: (item: T) => Amount): number {
  return items.reduce((total, item) => total + (amountOf(item) ?? 0), 0);
}
