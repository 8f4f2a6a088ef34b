import { useList } from "../../api/query";
import { t } from "../../lib/i18n";
import { RowButtons } from "../../ui/Listing";
import { Panel } from "../../ui/Page";
import { Table } from "../../ui/Table";
import { start, stop } from "../environments/actions";
import type { Environment } from "../environments/environment";
import { liveColumns } from "../environments/Environments";

export function MyEnvironments() {
  const environments = useList<Environment>("/environments", ["jobs"]).data;
  return environments?.length ? (
    <Panel title={t("My environments")} flush>
      <Table<Environment>
        label={t("My environments")}
        rows={environments}
        keyOf={(each) => each.id}
        columns={[
          ...liveColumns(false),
          {
            title: t("Actions"),
            kind: "buttons",
            cell: (each) => <RowButtons name={each.name} actions={[start(each), stop(each)]} />,
          },
        ]}
      />
    </Panel>
  ) : null;
}
