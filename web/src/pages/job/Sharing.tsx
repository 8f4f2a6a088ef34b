import { path, request } from "../../api/client";
import { useNames, useQuery } from "../../api/query";
import type { Access, Job } from "../../api/types";
import { t } from "../../lib/i18n";
import { Select } from "../../ui/Controls";
import { DoneButton, openDialog } from "../../ui/Dialog";
import { Empty } from "../../ui/States";
import { Table } from "../../ui/Table";
import { act } from "../../ui/Toasts";

function Sharing({ id }: { id: number }) {
  const shares = useQuery<Job>(`/jobs/${id}`, ["jobs"]).data?.shares ?? [];
  const chooser = (group: string) => {
    const target = path`/jobs/${id}/shares/${group}`;
    return (
      <Select<Access | "">
        label={group}
        value={shares.find((share) => share.group === group)?.access ?? ""}
        options={[
          ["", t("Nothing")],
          ["view", t("View")],
          ["operate", t("View, enter, stop and clone")],
        ]}
        onChange={(access) =>
          act(access ? request("PUT", target, { access }) : request("DELETE", target))
        }
      />
    );
  };
  return (
    <>
      <Table
        label={t("Groups")}
        columns={[
          { title: t("Group"), cell: (group) => group },
          { title: t("Its members can"), cell: chooser },
        ]}
        rows={useNames("/groups", "accounts")}
        keyOf={(group) => group}
        empty={<Empty title={t("Jobs are shared with groups, and there are none")} />}
      />
      <DoneButton />
    </>
  );
}

export function openSharing(id: number): void {
  openDialog(t("Share job {id}", { id }), <Sharing id={id} />);
}
