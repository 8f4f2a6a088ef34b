import { request } from "../../api/client";
import { t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { openForm } from "../../ui/Dialog";
import { bodyOf, type Field } from "../../ui/fields";

export const STATES = {
  open: "Unanswered",
  waiting: "Waiting for the user",
  closed: "Closed",
  approved: "Approved",
  declined: "Declined",
} as const;

export interface Ticket {
  id: number;
  title: string;
  user: string;
  state: keyof typeof STATES;
  assignee: string | null;
  job: number | null;
  request: Record<string, string | number> | null;
  updated_at: string;
}

export interface WholeTicket extends Ticket {
  present_limits: Record<string, string | number | null>;
  comments: { user: string; text: string | null; state: Ticket["state"] | null; at: string }[];
  diagnostics: { events: { at: string; message: string | null }[]; last_lines: string[] } | null;
}

const KINDS = {
  quota: "More quota",
  storage: "More storage",
  urgent: "The right to urgent jobs",
} as const;

/** Its request in words, with what each limit is now. */
export function requestFacts({ request: asked, present_limits: limits }: WholeTicket) {
  const { kind, ...terms } = asked ?? {};
  const labels: Record<string, string> = {
    ...Object.fromEntries(amountFields(String(kind)).map(({ key, label }) => [key, label])),
    user: t("User"),
    max_running: t("Jobs at once"),
  };
  const facts = Object.entries(terms).map(([key, value]): [string, string | number] => [
    labels[key] ?? key,
    key in limits
      ? t("{asked} (now {present})", { asked: value, present: limits[key] ?? t("not set") })
      : value,
  ]);
  return [[t("Asks for"), t(KINDS[kind as keyof typeof KINDS])] as [string, string], ...facts];
}

function amountFields(kind: string | undefined): Field[] {
  const quota: Field[] = [
    { key: "max_gpus", label: t("GPUs"), kind: "number" },
    { key: "max_cpus", label: t("CPUs"), kind: "number" },
    { key: "max_memory", label: t("Memory") },
    { key: "group", label: t("Group") },
    { key: "pool", label: t("Pool") },
  ];
  const storage: Field[] = [
    { key: "volume", label: t("Volume"), required: true, suggestions: ["home"] },
    { key: "max_size", label: t("Size"), hint: t("Such as {example}", { example: "2T" }) },
    { key: "max_files", label: t("Files"), kind: "number" },
  ];
  return kind === "quota" ? quota : kind === "storage" ? storage : [];
}

/** `kind` is what it asks for, if anything. */
export function openTicket(title: string, kind?: "quota" | "storage" | "urgent"): void {
  const own: Field[] = [
    { key: "title", label: t("Title"), required: true, wide: true },
    { key: "text", label: t("Comment"), kind: "code", wide: true },
    ...(kind ? [] : [{ key: "job", label: t("Job"), kind: "number" } as const]),
  ];
  const amounts = amountFields(kind);
  openForm({
    title,
    fields: [...own, ...amounts],
    submitLabel: t("Send"),
    onSubmit: async (values) => {
      const asked = kind && { request: { kind, ...bodyOf(amounts, values, {}) } };
      const body = { ...bodyOf(own, values, {}), ...asked };
      navigate(`/tickets/${(await request<Ticket>("POST", "/tickets", body)).id}`);
    },
  });
}
