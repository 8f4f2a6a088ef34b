import type { ComponentChildren } from "preact";
import { request, withQuery } from "../../api/client";
import type { Topic } from "../../api/live";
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

function add(target: string, holder: string, more?: object): void {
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
    title: t("New token for {user}", { user: holder }),
    fields,
    submitLabel: t("Add"),
    onSubmit: (values) =>
      request<Token>("POST", target, { ...more, ...bodyOf(fields, values) }).then(show),
  });
}

/** A service's may have been made by somebody whom that is shared with. */
type Listed = Token & { guest?: string | null };

interface Props {
  /** The collection, and what picks the holder's out of it. */
  target: string;
  filter?: Record<string, string>;
  topic: Topic;
  holder: string;
  purpose: string;
  /** Of revoking one. */
  consequence: string;
  controls?: ComponentChildren;
}

export function TokenListing({ target, filter = {}, ...props }: Props) {
  const query = useList<Listed>(withQuery(target, filter), [props.topic]);
  return (
    <Listing<Listed>
      label={t("Tokens")}
      purpose={props.purpose}
      query={query}
      nameOf={(token) => `${token.name} (${token.id})`}
      columns={[
        textColumn(t("Name"), (token) => token.name),
        !!query.data?.some(({ guest }) => guest) &&
          textColumn(t("Made by"), (token) => token.guest ?? ""),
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
      actions={(token) => [removeAction(token.name, `${target}/${token.id}`, props.consequence)]}
      add={[t("Add token"), () => add(target, props.holder, filter)]}
      controls={props.controls}
    />
  );
}

export function Tokens({ user, controls }: { user: string; controls?: ComponentChildren }) {
  return (
    <TokenListing
      target="/tokens"
      filter={{ user }}
      topic="accounts"
      holder={user}
      purpose={t("A token lets a script or the command line act as its user.")}
      consequence={t("Whatever uses it is signed out at once.")}
      controls={controls}
    />
  );
}
