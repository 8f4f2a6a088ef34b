import { useList } from "../../api/query";
import { t } from "../../lib/i18n";
import { addAction, Listing, removeAction, textColumn } from "../../ui/Listing";
import { Moment } from "../../ui/Marks";

interface SshKey {
  id: number;
  name: string;
  fingerprint: string;
  created_at: string;
}

export function SshKeys() {
  const add = addAction(t("Add key"), "/ssh/keys", [
    {
      key: "key",
      label: t("Public key"),
      kind: "code",
      hint: t("Such as {example}", { example: "~/.ssh/id_ed25519.pub" }),
      required: true,
      wide: true,
    },
    { key: "name", label: t("Name") },
  ]);
  return (
    <Listing<SshKey>
      label={t("SSH keys")}
      purpose={t("A key lets ssh, scp, rsync and your editor into your environments.")}
      query={useList<SshKey>("/ssh/keys", ["accounts"])}
      nameOf={(key) => `${key.name} ${key.fingerprint}`}
      columns={[
        textColumn(t("Name"), (key) => key.name),
        { title: t("Fingerprint"), minor: true, cell: (key) => <code>{key.fingerprint}</code> },
        { title: t("Created"), cell: (key) => <Moment time={key.created_at} /> },
      ]}
      actions={({ id, name }) => [
        removeAction(name, `/ssh/keys/${id}`, t("Connections that were made with it end.")),
      ]}
      add={add}
    />
  );
}
