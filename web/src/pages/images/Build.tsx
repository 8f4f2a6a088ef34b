/** Submits the job that builds an image. */
import { useState } from "preact/hooks";
import { request } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Info, Job } from "../../api/types";
import { t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { packTar } from "../../lib/tar";
import { bodyOf, type Field, type Values } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { Panel } from "../../ui/Page";
import { CodePicker, type Upload } from "../new-job/CodePicker";
import { imageNameField } from "./actions";

async function uploadDockerfile(text: string): Promise<string> {
  const archive = packTar([{ path: "Dockerfile", file: new File([text], "Dockerfile") }]);
  return (await request<{ id: string }>("POST", "/snapshots", archive)).id;
}

export function Build() {
  const info = useQuery<Info>("/info", []).data;
  const [upload, setUpload] = useState<Upload | null>(null);
  const [busy, setBusy] = useState(false);
  const name = imageNameField("image");
  const file: Field = upload
    ? { key: "dockerfile", label: t("Its Dockerfile"), placeholder: "Dockerfile", wide: true }
    : { key: "text", label: "Dockerfile", kind: "code", required: true, wide: true };
  const further: Field[] = [
    { key: "args", label: t("Values for ARG"), kind: "lines", placeholder: "NAME=value" },
    { key: "target", label: t("Stop at stage") },
  ];
  const ofJob: Field[] = [
    { key: "cpus", label: t("CPUs"), kind: "number" },
    { key: "memory", label: t("Memory"), placeholder: "8G" },
    { key: "secret", label: t("Secrets"), kind: "list" },
    { key: "pool", label: t("Pool") },
  ];
  const submit = async (values: Values) => {
    const build = bodyOf([name, ...(upload ? [file] : []), ...further], values);
    const snapshot = upload?.snapshot ?? (await uploadDockerfile(values.text ?? ""));
    const job = await request<Job>("POST", "/jobs", { build, snapshot, ...bodyOf(ofJob, values) });
    navigate(`/jobs/${job.id}/logs`);
  };
  return (
    <Panel title={t("Build an image")}>
      <CodePicker {...{ info, upload, busy }} onChange={setUpload} onBusy={setBusy} />
      <Form
        fields={[name, file, ...further, ...ofJob]}
        submitLabel={t("Build")}
        onSubmit={submit}
      />
    </Panel>
  );
}
