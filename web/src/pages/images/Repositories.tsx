import { path, request } from "../../api/client";
import { useList, useNames, useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import type { Repository } from "../../api/types";
import { bytes } from "../../lib/format";
import { t } from "../../lib/i18n";
import { Code } from "../../ui/Code";
import { type Option, Select } from "../../ui/Controls";
import { DoneButton, openDialog } from "../../ui/Dialog";
import { Listing, removeAction, textColumn } from "../../ui/Listing";
import { Table } from "../../ui/Table";
import { act } from "../../ui/Toasts";

/** With neither, it is everybody. */
interface Party {
  user?: string;
  group?: string;
}

const nameOf = ({ user, group }: Party) =>
  user ?? (group ? t("Group {name}", { name: group }) : t("Everybody"));

function Sharing({ name }: { name: string }) {
  const target = path`/repositories/${name}`;
  const repository = useQuery<Repository>(target, ["accounts"]).data;
  const groups = useNames("/groups", "accounts").filter((each) => each !== repository?.group);
  const users = useNames("/users", "accounts").filter((each) => each !== repository?.user);
  const chooser = (party: Party) => {
    const isOne = party.user ?? party.group;
    const share = repository?.shares.find(
      ({ user, group }) => user === (party.user ?? null) && group === (party.group ?? null),
    );
    const options: Option[] = [
      ["none", t("Nothing")],
      ["pull", t("Run and pull")],
      ["push", t("Also push and remove")],
    ];
    return (
      <Select
        label={nameOf(party)}
        value={share?.access ?? (!isOne && repository?.public ? "pull" : "none")}
        options={isOne ? options : options.slice(0, 2)}
        onChange={(access) =>
          act(
            request("PATCH", target, isOne ? { ...party, access } : { public: access === "pull" }),
          )
        }
      />
    );
  };
  return (
    <>
      <Table<Party>
        label={t("Share")}
        columns={[
          { title: t("Who"), cell: nameOf },
          { title: t("Access"), cell: chooser },
        ]}
        rows={[{}, ...groups.map((group) => ({ group })), ...users.map((user) => ({ user }))]}
        keyOf={(party) => JSON.stringify(party)}
      />
      <DoneButton />
    </>
  );
}

function showHowToPush(user: string): void {
  const image = `${location.host}/${user.toLowerCase()}/trainer:v1`;
  openDialog(
    t("Push an image"),
    <>
      <p>{t("The password is one of your tokens. podman and skopeo work the same way.")}</p>
      <Code label={t("Command")}>
        {`docker login --username ${user} ${location.host}\ndocker tag trainer ${image}\ndocker push ${image}`}
      </Code>
      <DoneButton />
    </>,
  );
}

function audience(repository: Repository): string {
  const shares = repository.shares.map(({ user, group }) => user ?? group);
  return repository.public ? t("Everybody") : shares.join(", ");
}

export function Repositories() {
  const me = useMe();
  return (
    <Listing<Repository>
      label={t("Repositories")}
      purpose={t("A repository holds the versions of one image, and says who may have them.")}
      query={useList<Repository>("/repositories", ["accounts"])}
      nameOf={(repository) => repository.name}
      columns={[
        textColumn(t("Name"), (repository) => repository.name),
        textColumn(t("Shared with"), audience),
        { title: t("Versions"), kind: "number", cell: (repository) => repository.versions },
        {
          title: t("Stored"),
          kind: "number",
          minor: true,
          cell: (repository) => bytes(repository.stored_bytes),
          sortBy: (repository) => repository.stored_bytes,
        },
      ]}
      actions={({ name, access }) =>
        access === "own"
          ? [
              [t("Share"), () => openDialog(t("Share {name}", { name }), <Sharing name={name} />)],
              removeAction(name, path`/repositories/${name}`, t("All its versions go with it.")),
            ]
          : []
      }
      add={[t("Push an image"), () => showHowToPush(me.name)]}
    />
  );
}
