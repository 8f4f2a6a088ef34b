import { withQuery } from "../../api/client";
import { useList } from "../../api/query";
import { useMe } from "../../api/session";
import { t } from "../../lib/i18n";
import { navigate, useChoice } from "../../lib/router";
import { Segments } from "../../ui/Controls";
import { Listing, textColumn } from "../../ui/Listing";
import { Page } from "../../ui/Page";
import { remove, start, stop } from "./actions";
import {
  fullName,
  isOwn,
  NEW_SERVICE,
  pageOf,
  readiness,
  type Service,
  ServiceBadge,
} from "./service";

export function Services() {
  const me = useMe();
  const [shown, setShown] = useChoice("show", ["mine", "all"]);
  const ofAll = me.isAdministrator && shown === "all";
  const choices = [["mine", t("Mine")] as const, ["all", t("Everyone's")] as const];
  return (
    <Page title={t("Services")}>
      <Listing<Service>
        label={t("Services")}
        purpose={t(
          "A service serves a model, or any HTTP server, at one URL. Berth scales it, and updates it without a gap.",
        )}
        query={useList<Service>(withQuery("/services", { all: `${ofAll}`, shared: "true" }), [
          "jobs",
          "samples",
        ])}
        nameOf={(each) => (ofAll || !isOwn(each) ? fullName(each) : each.name)}
        alsoSearched={(each) => [each.model ?? ""]}
        columns={[
          {
            title: t("Name"),
            cell: (each) => <a href={pageOf(each)}>{isOwn(each) ? each.name : fullName(each)}</a>,
            sortBy: (each) => each.name,
          },
          ofAll && textColumn(t("User"), (each) => each.user),
          {
            title: t("State"),
            cell: (each) => <ServiceBadge {...each} />,
            sortBy: (each) => each.state,
          },
          textColumn(t("Ready replicas"), readiness),
          textColumn(t("Model version"), (each) => each.model ?? "", true),
          textColumn("URL", (each) => each.url ?? "", true),
        ]}
        actions={(each) => (isOwn(each) ? [start(each), stop(each), remove(each)] : [])}
        controls={
          me.isAdministrator && (
            <Segments label={t("Show")} value={shown} options={choices} onChange={setShown} />
          )
        }
        add={[t("New service"), () => navigate(NEW_SERVICE)]}
      />
    </Page>
  );
}
