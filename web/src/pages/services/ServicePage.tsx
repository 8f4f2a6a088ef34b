import { useQuery } from "../../api/query";
import type { Page as Listed } from "../../api/types";
import { duration } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { Code } from "../../ui/Code";
import { Buttons, textColumn } from "../../ui/Listing";
import { Moment } from "../../ui/Marks";
import { Facts, Page, Panel } from "../../ui/Page";
import { sectionsAt } from "../../ui/Sections";
import { Awaiting, Empty, Notice } from "../../ui/States";
import { Table } from "../../ui/Table";
import { TokenListing } from "../account/Tokens";
import { JobLink } from "../jobs/marks";
import { commandText } from "../new-job/spec";
import { remove, restart, scale, start, stop } from "./actions";
import { History, ReplicaLogs } from "./History";
import {
  isOwn,
  isStopped,
  type Named,
  pageOf,
  readiness,
  type Replica,
  type Revision,
  type Service,
  ServiceBadge,
  targetOf,
} from "./service";
import { ServiceForm } from "./ServiceForm";
import { share } from "./Sharing";
import { Traffic } from "./Traffic";
import { TryIt } from "./TryIt";

function Notices({ service }: { service: Service }) {
  const target = isOwn(service) ? `${targetOf(service)}/revisions?limit=1` : null;
  const latest = useQuery<Listed<Revision>>(target, ["jobs"]).data?.items[0];
  return (
    <>
      {service.reason && (
        <Notice tone={isStopped(service) ? "info" : "bad"}>
          <p class="sentence">{sentence(service.reason)}</p>
        </Notice>
      )}
      {latest?.state === "failed" && (
        <Notice tone="warning">
          {t("Revision {number} was not rolled out: {reason}", {
            number: latest.number,
            reason: sentence(latest.reason ?? ""),
          })}
        </Notice>
      )}
    </>
  );
}

function Replicas({ service }: { service: Service }) {
  const none = service.state === "asleep" ? t("The next request starts one") : t("None");
  return (
    <Panel title={t("Replicas")} flush>
      <Table<Replica>
        label={t("Replicas")}
        columns={[
          { title: t("Job"), cell: (each) => <JobLink id={each.job} name={service.name} /> },
          { title: t("State"), cell: (each) => <ServiceBadge {...each} /> },
          { title: t("Revision"), cell: (each) => each.revision },
          { title: t("Requests"), cell: (each) => each.requests },
          textColumn(t("Node"), (each) => each.node ?? "", true),
          textColumn(t("Status"), (each) => sentence(each.reason ?? ""), true),
        ]}
        rows={service.replicas}
        keyOf={(each) => String(each.job)}
        empty={<Empty title={none} />}
      />
    </Panel>
  );
}

function Details({ service }: { service: Service }) {
  const { min_replicas: min, max_replicas: max, spec } = service;
  const scaling = { min, max, time: duration(service.scale_down_after_s) };
  return (
    <Panel title={t("Details")}>
      {service.url && <Code label="URL">{service.url}</Code>}
      <Facts
        facts={[
          [t("User"), service.user],
          [t("Model version"), service.model],
          [t("Server"), service.preset ?? commandText(spec.command)],
          [t("Image"), service.image],
          [t("GPUs"), typeof spec.gpus === "number" && spec.gpus],
          [t("Revision"), service.revision],
          [t("Ready replicas"), readiness(service)],
          [t("Scaling"), min < max && t("From {min} to {max}, and down after {time}", scaling)],
          [t("Stops"), service.stops_at && <Moment time={service.stops_at} />],
          [t("Created"), <Moment key="created" time={service.created_at} />],
        ]}
      />
    </Panel>
  );
}

function Overview({ service }: { service: Service }) {
  return (
    <>
      <Notices service={service} />
      <div class="columns">
        <div class="stack">
          {isOwn(service) && <Replicas service={service} />}
          <Traffic service={service} />
        </div>
        <div class="stack">
          <Details service={service} />
        </div>
      </div>
    </>
  );
}

function Found({ service, tab }: { service: Service; tab: string }) {
  const tokens = `${targetOf(service)}/tokens`;
  const owns = isOwn(service);
  const sections = sectionsAt(pageOf(service), tab, [
    { name: "", label: t("Overview"), content: <Overview service={service} /> },
    { name: "try", label: t("Try it"), content: <TryIt service={service} /> },
    owns && {
      name: "logs",
      label: t("Logs"),
      content: <ReplicaLogs service={service} />,
      fills: true,
    },
    owns && { name: "history", label: t("History"), content: <History service={service} /> },
    {
      name: "tokens",
      label: t("Tokens"),
      content: (
        <TokenListing
          target={tokens}
          topic="jobs"
          holder={service.name}
          purpose={t("Each client of the URL needs one. It is good for nothing else.")}
          consequence={t("Its requests are refused at once.")}
        />
      ),
    },
    owns && { name: "settings", label: t("Settings"), content: <ServiceForm service={service} /> },
  ]);
  const actions = [start, scale, restart, share, stop, remove].map(
    (action) => owns && action(service),
  );
  return (
    <Page
      title={service.name}
      aside={<ServiceBadge {...service} />}
      actions={<Buttons actions={actions} primary={t("Start")} />}
      {...sections}
    />
  );
}

export function ServicePage({ tab, ...named }: Named & { tab: string }) {
  const query = useQuery<Service>(targetOf(named), ["jobs", "samples"]);
  return query.data ? (
    <Found service={query.data} tab={tab} />
  ) : (
    <Page title={named.name}>
      <Awaiting query={query} />
    </Page>
  );
}
