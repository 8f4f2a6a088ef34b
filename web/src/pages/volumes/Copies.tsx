import { request, withQuery } from "../../api/client";
import { useList } from "../../api/query";
import { bytes, duration, exactDuration, number } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { openForm } from "../../ui/Dialog";
import { bodyOf, type Field } from "../../ui/fields";
import { Listing, removeAction } from "../../ui/Listing";
import { Moment } from "../../ui/Marks";
import { Empty } from "../../ui/States";
import { act } from "../../ui/Toasts";
import { orderTask, restoreAction } from "./fileActions";
import { pageOf, type Volume } from "./volume";

interface Copy {
  id: number;
  bytes: number;
  files: number;
  added_bytes: number;
  created_at: string;
  verified_at: string | null;
  problem: string | null;
}

function editSchedule({ name, copy_every_seconds: every, copy_keep: keep }: Volume): void {
  const fields: Field[] = [
    { key: "copy_every", label: t("Copy every"), hint: t("Such as 1d; empty for never") },
    { key: "copy_keep", label: t("Copies to keep"), kind: "number" },
  ];
  const initial = { copy_every: every ? exactDuration(every) : "", copy_keep: String(keep) };
  openForm({
    title: t("Schedule"),
    fields,
    initial,
    submitLabel: t("Save"),
    onSubmit: (values) => request("PATCH", pageOf(name), bodyOf(fields, values, initial)),
  });
}

export function Copies({ volume }: { volume: Volume }) {
  const { name, copy_every_seconds: every, copy_keep: count } = volume;
  const target = `${pageOf(name)}/copies`;
  const query = useList<Copy>(target, ["volumes"]);
  if (!volume.can_copy) {
    return (
      <Empty title={t("Not available")}>
        <p>{t("Copies need a second location, which an administrator sets as volume_copies.")}</p>
      </Empty>
    );
  }
  return (
    <Listing<Copy>
      label={t("Copies")}
      purpose={t("A copy stores only what has changed, and reads that back to verify it.")}
      query={query}
      nameOf={(copy) => String(copy.id)}
      columns={[
        { title: "#", cell: (copy) => copy.id },
        { title: t("Created"), cell: (copy) => <Moment time={copy.created_at} /> },
        { title: t("Files"), kind: "number", minor: true, cell: (copy) => number(copy.files) },
        { title: t("Stored"), kind: "number", cell: (copy) => bytes(copy.bytes) },
        {
          title: t("New in it"),
          kind: "number",
          minor: true,
          cell: (copy) => bytes(copy.added_bytes),
        },
        {
          title: t("Verified again"),
          kind: "prose",
          cell: ({ problem, verified_at }) =>
            problem ? sentence(problem) : <Moment time={verified_at} />,
        },
      ]}
      actions={({ id }) => [
        [t("Browse"), () => navigate(withQuery(pageOf(name), { copy: id }))],
        restoreAction(name, id, ""),
        [t("Verify"), () => act(orderTask("POST", `${target}/${id}/verify`))],
        removeAction(`#${id}`, `${target}/${id}`, t("It can no longer be restored.")),
      ]}
      controls={
        <>
          <button onClick={() => editSchedule(volume)}>{t("Schedule")}</button>
          <span class="muted">
            {every
              ? t("Every {period}, keeping {count}", { period: duration(every), count })
              : t("No copies are scheduled.")}
          </span>
        </>
      }
      add={[t("Copy now"), () => act(orderTask("POST", target))]}
    />
  );
}
