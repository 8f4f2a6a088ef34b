/** What its owner can do with a project. */
import { useState } from "preact/hooks";
import { request, withQuery } from "../../api/client";
import { useQuery } from "../../api/query";
import { sentence, t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { packTar } from "../../lib/tar";
import { FileButton, type Option } from "../../ui/Controls";
import { CancelButton, DoneButton, openDialog, openForm } from "../../ui/Dialog";
import { bodyOf, type Field, type Values } from "../../ui/fields";
import { Form } from "../../ui/Form";
import type { Action } from "../../ui/Listing";
import { ShareTable } from "../../ui/ShareTable";
import { Notice } from "../../ui/States";
import { act } from "../../ui/Toasts";
import { type Project, targetOf } from "./project";

export const sourceField = (): Field => ({
  key: "source",
  label: t("Source"),
  placeholder: "volume:photos/cats",
  hint: t("volume:NAME or dataset:NAME, perhaps with /FOLDER"),
  required: true,
});

export const instructionsField = (): Field => ({
  key: "instructions",
  label: t("Instructions"),
  kind: "code",
  wide: true,
});

const formats = (): Option[] => [
  ["coco", "COCO"],
  ["yolo", "YOLO"],
  ["voc", "Pascal VOC"],
  ["csv", t("CSV of whole images' classes")],
];

export function edit({ name, source, instructions }: Project): Action {
  const fields = [sourceField(), instructionsField()];
  const initial = { source, instructions: instructions ?? "" };
  const open = () =>
    openForm({
      title: t("Edit {name}", { name }),
      fields,
      initial,
      submitLabel: t("Save"),
      /* An emptied field is sent as text, since a null would leave it as it is. */
      onSubmit: (values) =>
        request("PATCH", targetOf(name), {
          ...bodyOf(fields, values, initial),
          instructions: values.instructions,
        }),
    });
  return [t("Edit"), open];
}

export const refresh = ({ name }: Project): Action => [
  t("Refresh"),
  () => act(request("POST", `${targetOf(name)}/refresh`)),
];

function Sharing({ name }: { name: string }) {
  const project = useQuery<Project>(targetOf(name), ["labels"]).data;
  const options: Option[] = [
    ["none", t("No access")],
    ["label", t("May label")],
    ["review", t("May label and review")],
  ];
  return (
    <ShareTable
      thing={project && { user: project.owner, shares: project.shares }}
      options={options}
      everybody={{ access: project?.public ?? "none", options }}
      onChange={(party, access) =>
        request("PUT", `${targetOf(name)}/shares`, { ...(party ?? { public: true }), access })
      }
    />
  );
}

export const share = ({ name }: Project): Action => [
  t("Share"),
  () => openDialog(t("Share {name}", { name }), <Sharing name={name} />),
];

export function remove({ name }: Project): Action {
  const open = () =>
    openForm({
      title: t("Remove {name}?", { name }),
      text: t("Its labels go with it. Its images and its exports are left alone."),
      submitLabel: t("Remove"),
      dangerous: true,
      onSubmit: async () => {
        await request("DELETE", `${targetOf(name)}?force=true`);
        navigate("/labels", { replace: true });
      },
    });
  return [t("Remove"), open];
}

export function exportLabels({ name }: Project): Action {
  const fields: Field[] = [
    { key: "format", label: t("Format"), options: formats() },
    {
      key: "dataset",
      label: t("Dataset"),
      hint: t("By default, the project's name and the format"),
    },
    {
      key: "volume",
      label: t("Volume"),
      placeholder: "home",
      hint: t("The images are copied there"),
    },
    { key: "validation", label: t("Percent for validation"), kind: "number", placeholder: "0" },
    { key: "approved", label: t("Only approved images"), kind: "check" },
  ];
  const open = () =>
    openForm({
      title: t("Export {name}", { name }),
      fields,
      initial: { format: "coco" },
      submitLabel: t("Export"),
      onSubmit: (values) => request("POST", `${targetOf(name)}/exports`, bodyOf(fields, values)),
    });
  return [t("Export"), open];
}

function tellOfImport({
  images,
  labels,
  remarks,
}: {
  images: number;
  labels: number;
  remarks: string[];
}) {
  openDialog(
    t("Import"),
    <>
      <p>{t("Imported {labels} labels for {images} images.", { images, labels })}</p>
      {remarks.map((remark) => (
        <Notice key={remark} tone="warning">
          {sentence(remark)}
        </Notice>
      ))}
      <DoneButton />
    </>,
  );
}

/** One file goes as it is, and several as a tar without their images. */
function asUpload([first, ...others]: File[]): { name?: string; body: Blob } {
  if (!first) {
    throw new Error(t("Choose a file or a folder first."));
  }
  const entries = [first, ...others]
    .filter(({ name }) => /\.(json|txt|xml|csv|ya?ml|names)$/i.test(name))
    .map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  return others.length > 0 ? { body: packTar(entries) } : { name: first.name, body: first };
}

function Importer({ project }: { project: string }) {
  const [files, setFiles] = useState<File[]>([]);
  const states: Option[] = [
    ["labelled", t("Labelled")],
    ["todo", t("To do")],
    ["approved", t("Approved")],
  ];
  const fields: Field[] = [
    { key: "format", label: t("Format"), options: [["", t("Tell from the files")], ...formats()] },
    { key: "state", label: t("The images become"), options: states },
    { key: "replace", label: t("Replace labels that images have"), kind: "check" },
    { key: "unrotated", label: t("The coordinates ignore EXIF rotation"), kind: "check" },
  ];
  const submit = async (values: Values) => {
    const { name, body } = asUpload(files);
    const target = withQuery(`${targetOf(project)}/imports`, { name, ...values });
    tellOfImport(await request("POST", target, body));
  };
  return (
    <>
      <div class="toolbar">
        <FileButton multiple onPick={setFiles}>
          {t("Choose files or an archive")}
        </FileButton>
        <FileButton folder onPick={setFiles}>
          {t("Choose a folder")}
        </FileButton>
        <output>
          {files.length > 1 ? t("{count} files", { count: files.length }) : files[0]?.name}
        </output>
      </div>
      <Form
        fields={fields}
        initial={{ state: "labelled" }}
        submitLabel={t("Import")}
        onSubmit={submit}
      >
        <CancelButton />
      </Form>
    </>
  );
}

export const importLabels = ({ name }: Project): Action => [
  t("Import"),
  () => openDialog(t("Import labels"), <Importer project={name} />),
];

function askForClass(
  label: string,
  { name }: Project,
  body: (given: string) => object,
  old = "",
): Action {
  const open = () =>
    openForm({
      title: label,
      fields: [{ key: "name", label: t("Name"), required: true }],
      initial: { name: old },
      submitLabel: t("Save"),
      onSubmit: (values) => request("PATCH", targetOf(name), body(values.name ?? "")),
    });
  return [label, open];
}

export const addClass = (project: Project) =>
  askForClass(t("Add a class"), project, (given) => ({ add_classes: [given] }));

export const renameClass = (project: Project, old: string) =>
  askForClass(t("Rename"), project, (given) => ({ rename_classes: { [old]: given } }), old);

export const removeClass = ({ name }: Project, old: string): Action => [
  t("Remove"),
  () => act(request("PATCH", targetOf(name), { remove_classes: [old] })),
];
