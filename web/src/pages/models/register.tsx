/** The dialogs that add a version to a model. */
import { useState } from "preact/hooks";
import { request, withQuery } from "../../api/client";
import { useNames } from "../../api/query";
import { bytes, sum } from "../../lib/format";
import { t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { packTar } from "../../lib/tar";
import { FileButton, Segments } from "../../ui/Controls";
import { CancelButton, openDialog } from "../../ui/Dialog";
import { bodyOf, type Field, type Values } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { type Action, nameField } from "../../ui/Listing";
import { pageOf } from "../artifacts/artifact";
import { detailFields, type ModelVersion } from "./model";

type Source = "upload" | "job" | "sweep" | "volume";

function sourceFields(source: Source): Field[] {
  const choice: Field[] = [
    { key: "path", label: t("File or folder"), hint: t("By default all that the job wrote") },
    { key: "checkpoint", label: t("Checkpoint"), suggestions: ["latest"] },
  ];
  return {
    upload: [],
    job: [{ key: "job", label: t("Job"), kind: "number", required: true } as const, ...choice],
    sweep: [{ key: "sweep", label: t("Sweep"), required: true }, ...choice],
    volume: [
      {
        key: "volume",
        label: t("Volume and folder"),
        placeholder: "home:models/a",
        required: true,
      },
    ],
  }[source];
}

const withinFolder = (file: File) => file.webkitRelativePath.replace(/^[^/]*\//, "");

async function upload(target: string, files: File[], values: Values): Promise<ModelVersion> {
  const [first] = files;
  if (!first) {
    throw new Error(t("Choose a file or a folder."));
  }
  const { alias, framework, metrics, notes } = values;
  const isOne = !first.webkitRelativePath;
  const details = { alias: alias?.trim().replace(/[\s,，]+/g, ","), framework, metrics, notes };
  const address = withQuery(`${target}/upload`, { ...details, file: isOne ? first.name : null });
  await request("POST", withQuery(address, { dry_run: "true" }));
  const entries = files.map((file) => ({ file, path: withinFolder(file) }));
  return request("POST", address, isOne ? first : packTar(entries));
}

function Registration({ initial }: { initial: Values }) {
  const given = (["job", "sweep"] as const).find((key) => initial[key]);
  const [source, setSource] = useState<Source>(given ?? "upload");
  const [files, setFiles] = useState<File[]>([]);
  const name = { ...nameField(), suggestions: useNames("/models", "artifacts") };
  const fields = [...sourceFields(source), ...detailFields()];
  const register = async (values: Values) => {
    const target = pageOf("models", values.name?.trim() ?? "");
    const made = await (source === "upload"
      ? upload(target, files, values)
      : request<ModelVersion>("POST", `${target}/versions`, bodyOf(fields, values)));
    navigate(`${target}/${made.version}`);
  };
  return (
    <>
      {!given && (
        <Segments<Source>
          label={t("Source")}
          value={source}
          onChange={setSource}
          options={[
            ["upload", t("Upload")],
            ["job", t("Job")],
            ["sweep", t("Sweep")],
            ["volume", t("Volume")],
          ]}
        />
      )}
      {source === "upload" && (
        <div class="toolbar">
          <FileButton onPick={setFiles}>{t("Choose a file")}</FileButton>
          <FileButton folder onPick={setFiles}>
            {t("Choose a folder")}
          </FileButton>
          <output class="muted">
            {files[0] &&
              t("{name}: {count} file, {size}|{name}: {count} files, {size}", {
                name: files[0].webkitRelativePath.split("/")[0] || files[0].name,
                count: files.length,
                size: bytes(sum(files, (file) => file.size)),
              })}
          </output>
          <small>
            {t(
              "An upload starts again if it breaks. Put a large model in a volume first, where uploads resume.",
            )}
          </small>
        </div>
      )}
      <Form
        fields={[name, ...fields]}
        initial={initial}
        submitLabel={t("Register")}
        onSubmit={register}
      >
        <CancelButton />
      </Form>
    </>
  );
}

/** `initial` may have the `name`, and a `job` with its `checkpoint` or a `sweep`. */
export const registration = (label: string, initial: Values = {}): Action => [
  label,
  () => openDialog(t("Register a model"), <Registration initial={initial} />),
];
