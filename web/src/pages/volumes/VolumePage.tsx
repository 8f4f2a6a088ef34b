import { useEffect, useRef } from "preact/hooks";
import { request } from "../../api/client";
import { useList, useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import { bytes, number } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { Code } from "../../ui/Code";
import { Buttons } from "../../ui/Listing";
import { Badge, Moment } from "../../ui/Marks";
import { Facts, Page, Panel } from "../../ui/Page";
import { sectionsAt } from "../../ui/Sections";
import { nameOfParty } from "../../ui/ShareTable";
import { Awaiting, Notice } from "../../ui/States";
import { act, toast } from "../../ui/Toasts";
import type { Ssh } from "../environments/SshPanel";
import { Copies } from "./Copies";
import { Files } from "./Files";
import { describeTask, type Task, Tasks } from "./Tasks";
import { TransferList } from "./TransferList";
import { pageOf, type Volume } from "./volume";
import { volumeActions } from "./volumeActions";
import { audience, Usage } from "./Volumes";

function Details({ volume }: { volume: Volume }) {
  const { name } = volume;
  const me = useMe().name;
  const ssh = useQuery<Ssh>("/ssh", []).data;
  const sftp = ssh?.port
    ? `sftp -P ${ssh.port} ${me}@${ssh.host ?? location.hostname}:${name}`
    : `berth ssh-config && sftp volumes.berth:${name}`;
  const measure = () => act(request("POST", `${pageOf(name)}/measure?wait=60`));
  const canMeasure = volume.access !== "read" && volume.used_bytes !== null;
  return (
    <div class="columns">
      <Panel
        title={t("Details")}
        actions={canMeasure && <button onClick={measure}>{t("Measure now")}</button>}
      >
        <Facts
          facts={[
            [t("Belongs to"), nameOfParty(volume)],
            [t("Shared with"), audience(volume)],
            [
              t("Files"),
              <Usage
                key="files"
                used={volume.used_files}
                most={volume.max_files}
                format={number}
              />,
            ],
            [t("Measured"), volume.measured_at && <Moment time={volume.measured_at} />],
            [t("Last copied"), volume.copied_at && <Moment time={volume.copied_at} />],
            [t("Folder on the server"), volume.path],
            ["PersistentVolumeClaim", volume.claim],
            [t("Created"), <Moment key="created" time={volume.created_at} />],
          ]}
        />
      </Panel>
      {!name.includes("/") && (
        <Panel title={t("From the command line")}>
          <Code label={t("Command")}>
            {`berth run --volume ${name}:/data -- ls /data\nberth volume upload FOLDER ${name}:\n${sftp}`}
          </Code>
        </Panel>
      )}
    </div>
  );
}

function Troubles({ volume }: { volume: Volume }) {
  return (
    <>
      {volume.over_quota && (
        <Notice tone="bad">
          {t(
            "It is over its quota, so uploads are refused and no job that can write to it will start. Delete files, or ask an administrator for more.",
          )}
        </Notice>
      )}
      {volume.copy_problem && (
        <Notice tone="warning">{`${t("Copying failed")}: ${sentence(volume.copy_problem)}`}</Notice>
      )}
      {volume.measure_problem && (
        <Notice tone="warning">{`${t("Not all of it could be measured")}: ${sentence(volume.measure_problem)}`}</Notice>
      )}
    </>
  );
}

/** So that nobody has to look at the tab of tasks to learn that theirs has failed. */
function useWordOfFailures(tasks: Task[] | undefined, me: string): void {
  const ended = useRef<Set<number>>();
  useEffect(() => {
    for (const task of tasks ?? []) {
      if (task.problem && task.user === me && ended.current?.has(task.id) === false) {
        toast(`${describeTask(task)}: ${sentence(task.problem)}`, "bad");
      }
    }
    ended.current = tasks && new Set(tasks.filter((task) => task.finished_at).map(({ id }) => id));
  }, [tasks, me]);
}

export function VolumePage({ name, tab }: { name: string; tab: string }) {
  const me = useMe();
  const query = useQuery<Volume>(pageOf(name), ["volumes", "accounts"]);
  const volume = query.data;
  const writes = volume !== undefined && volume.access !== "read";
  const tasks = useList<Task>(writes ? `${pageOf(name)}/tasks` : null, ["volumes"]);
  useWordOfFailures(tasks.data, me.name);
  if (!volume) {
    return (
      <Page title={name}>
        <Awaiting query={query} />
      </Page>
    );
  }
  const { tabs, children } = sectionsAt(pageOf(name), tab, [
    { name: "", label: t("Files"), content: <Files volume={volume} /> },
    { name: "details", label: t("Details"), content: <Details volume={volume} /> },
    volume.access === "own" && {
      name: "copies",
      label: t("Copies"),
      content: <Copies volume={volume} />,
    },
    writes && { name: "tasks", label: t("Tasks"), content: <Tasks volume={name} query={tasks} /> },
  ]);
  return (
    <Page
      title={volume.name}
      tabs={tabs}
      aside={
        <>
          <Usage used={volume.used_bytes} most={volume.max_bytes} format={bytes} />
          {!writes && <Badge>{t("Read-only")}</Badge>}
          {tasks.data?.some((task) => !task.finished_at) && (
            <Badge tone="info">{t("A task is running")}</Badge>
          )}
        </>
      }
      actions={<Buttons actions={volumeActions(volume, me.isAdministrator)} />}
    >
      <Troubles volume={volume} />
      <TransferList volume={volume.name} />
      {children}
    </Page>
  );
}
