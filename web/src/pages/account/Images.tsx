import { path, request } from "../../api/client";
import { useList } from "../../api/query";
import type { Image } from "../../api/types";
import { bytes } from "../../lib/format";
import { t } from "../../lib/i18n";
import { FileButton } from "../../ui/Controls";
import { openForm } from "../../ui/Dialog";
import { Listing, nameField, removeAction, textColumn } from "../../ui/Listing";
import { Moment } from "../../ui/Marks";

function importArchive(file: File): void {
  openForm({
    title: t("Import {name}", { name: `${file.name} (${bytes(file.size)})` }),
    fields: [
      { ...nameField(), wide: true, hint: t("Such as {example}", { example: "trainer:v2" }) },
    ],
    initial: { name: file.name.replace(/\..*/, "").toLowerCase() },
    submitLabel: t("Import"),
    onSubmit: ({ name = "" }) => request("PUT", path`/images/${name.trim()}`, file),
  });
}

export function Images() {
  return (
    <Listing<Image>
      label={t("Images")}
      purpose={t(
        'Import what "docker save" wrote, or an OCI archive. Images in a registry need no import.',
      )}
      query={useList<Image>("/images", ["accounts"])}
      nameOf={(image) => image.name}
      columns={[
        textColumn(t("Name"), (image) => image.name),
        {
          title: t("Digest"),
          minor: true,
          cell: ({ digest }) => <code title={digest}>{digest.slice(0, 19)}</code>,
        },
        {
          title: t("Archive"),
          kind: "number",
          cell: (image) => bytes(image.size_bytes),
          sortBy: (image) => image.size_bytes,
        },
        { title: t("Created"), cell: (image) => <Moment time={image.created_at} /> },
      ]}
      actions={({ name }) => [
        removeAction(name, path`/images/${name}`, t("Jobs that already use it are not affected.")),
      ]}
      controls={
        <FileButton onPick={([file]) => importArchive(file)}>{t("Import an archive")}</FileButton>
      }
    />
  );
}
