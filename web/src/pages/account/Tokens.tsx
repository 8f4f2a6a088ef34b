import type { ComponentChildren } from "preact";
import { request, withQuery } from "../../api/client";
import { useList } from "../../api/query";
import type { Token } from "../../api/types";
import { t } from "../../lib/i18n";
import { Code } from "../../ui/Code";
import { DoneButton, openDialog, openForm } from "../../ui/Dialog";
import { bodyOf, type Field } from "../../ui/fields";
import { Listing, nameField, removeAction, textColumn } from "../../ui/Listing";
import { Moment } from "../../ui/Marks";

function show({ token = "" }: Token): void {
  openDialog(
    t("The new token"),
    <>
      <p>{t("Copy it now: it is not shown again.")}</p>
      <Code label={t("Token")}>{token}</Code>
      <DoneButton />
    </>,
  );
}

function add(user: string): void {
  const fields: Field[] = [
    nameField(),
    {
      key: "expires",
      label: t("Expires after"),
      placeholder: t("Never"),
      hint: t("Such as {example}", { example: "30d" }),
    },
  ];
  openForm({
    title: t("New token for {user}", { user }),
    fields,
    submitLabel: t("Add"),
    onSubmit: (values) =>
      request<Token>("POST", "/tokens", { user, ...bodyOf(fields, values) }).then(show),
  });
}

export function Tokens({ user, controls }: { user: string; controls?: ComponentChildren }) {
  return (
    <Listing<Token>
      label={t("Tokens")}
      purpose={t("A token lets a script or the command line act as its user.")}
      query={useList<Token>(withQuery("/tokens", { user }), ["accounts"])}
      nameOf={(token) => `${token.name} (${token.id})`}
      columns={[
        textColumn(t("Name"), (token) => token.name),
        {
          title: t("Created"),
          cell: (token) => <Moment time={token.created_at} />,
          sortBy: (token) => token.id,
        },
        {
          title: t("Expires"),
          cell: (token) => (token.expires_at ? <Moment time={token.expires_at} /> : t("Never")),
        },
      ]}
      actions={(token) => [
        removeAction(
          token.name,
          `/tokens/${token.id}`,
          t("Whatever uses it is signed out at once."),
        ),
      ]}
      add={[t("Add token"), () => add(user)]}
      controls={controls}
    />
  );
}
