/** Uploads a folder or an archive as a job's working directory. */
import { useState } from "preact/hooks";
import { asApiError, request } from "../../api/client";
import type { Info } from "../../api/types";
import { bytes, sum } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { packTar } from "../../lib/tar";
import { FileButton } from "../../ui/Controls";
import { Notice } from "../../ui/States";

export interface Upload {
  snapshot: string;
  description: string;
}

const NEVER_CODE = /(^|\/)(\.git|__pycache__|\.venv|node_modules)\//;

function packFolder(files: File[], info: Info | undefined): [Blob, string] {
  const entries = files
    .map((file) => ({ file, path: file.webkitRelativePath.replace(/^[^/]*\//, "") }))
    .filter(({ path }) => !NEVER_CODE.test(path));
  const size = sum(entries, ({ file }) => file.size);
  if (info && (size > info.snapshot_bytes_max || entries.length > info.snapshot_files_max)) {
    const limits = { size: bytes(info.snapshot_bytes_max), count: info.snapshot_files_max };
    throw new Error(
      t(
        "The folder is over the limit of {size} or {count} files. Keep data in a shared folder.",
        limits,
      ),
    );
  }
  const name = files[0]?.webkitRelativePath.split("/")[0] ?? "";
  return [
    packTar(entries),
    t("{name}: {count} file, {size}|{name}: {count} files, {size}", {
      name,
      count: entries.length,
      size: bytes(size),
    }),
  ];
}

interface Props {
  info: Info | undefined;
  upload: Upload | null;
  onChange: (upload: Upload | null) => void;
  busy: boolean;
  onBusy: (busy: boolean) => void;
}

export function CodePicker({ info, upload, onChange, busy, onBusy }: Props) {
  const [problem, setProblem] = useState<string>();
  const send = async (pack: () => [Blob, string]) => {
    setProblem(undefined);
    onBusy(true);
    try {
      const [archive, description] = pack();
      onChange({
        snapshot: (await request<{ id: string }>("POST", "/snapshots", archive)).id,
        description,
      });
    } catch (error) {
      setProblem(asApiError(error).message);
    }
    onBusy(false);
  };
  return (
    <>
      <div class="toolbar">
        <FileButton folder onPick={(files) => void send(() => packFolder(files, info))}>
          {t("Upload a folder")}
        </FileButton>
        <FileButton accept=".tar,.tgz,.gz" onPick={([file]) => void send(() => [file, file.name])}>
          {t("Upload a tar")}
        </FileButton>
        <output class="muted">
          {busy
            ? t("Uploading…")
            : (upload?.description ?? t("With no code, it starts in an empty folder."))}
        </output>
        {upload && !busy && (
          <button type="button" class="quiet" onClick={() => onChange(null)}>
            {t("Remove")}
          </button>
        )}
      </div>
      {problem && <Notice tone="bad">{sentence(problem)}</Notice>}
    </>
  );
}
