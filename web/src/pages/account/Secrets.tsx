import { path, request } from "../../api/client";
import { useList } from "../../api/query";
import type { Secret } from "../../api/types";
import { t } from "../../lib/i18n";
import { openForm } from "../../ui/Dialog";
import type { Field } from "../../ui/fields";
import { Listing, nameField, removeAction, textColumn } from "../../ui/Listing";
import { Moment } from "../../ui/Marks";

function store(existing?: string): void {
  const value: Field = {
    key: "value",
    label: t("Value"),
    kind: "code",
    wide: true,
    required: true,
    hint: t("It cannot be read back"),
  };
  openForm({
    title: existing ? t("Edit {name}", { name: existing }) : t("Add secret"),
    fields: existing ? [value] : [{ ...nameField(), placeholder: "HF_TOKEN", wide: true }, value],
    submitLabel: t("Save"),
    onSubmit: ({ name = "", value: text }) =>
      request("PUT", path`/secrets/${existing ?? name.trim()}`, { value: text }),
  });
}

export function Secrets() {
  return (
    <Listing<Secret>
      label={t("Secrets")}
      purpose={t(
        "A secret reaches the jobs that ask for it as a variable, and is stored encrypted.",
      )}
      query={useList<Secret>("/secrets", ["accounts"])}
      nameOf={(secret) => secret.name}
      columns={[
        textColumn(t("Name"), (secret) => secret.name),
        { title: t("Changed"), cell: (secret) => <Moment time={secret.updated_at} /> },
      ]}
      actions={({ name }) => [
        [t("Edit"), () => store(name)],
        removeAction(name, path`/secrets/${name}`, t("Jobs that ask for it can no longer start.")),
      ]}
      add={[t("Add secret"), () => store()]}
    />
  );
}
