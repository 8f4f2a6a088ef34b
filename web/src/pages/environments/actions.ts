/** What can be done to an environment. Each is false where it does not apply. */
import { request } from "../../api/client";
import { t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { openForm } from "../../ui/Dialog";
import { bodyOf } from "../../ui/fields";
import type { Action } from "../../ui/Listing";
import { act } from "../../ui/Toasts";
import { isFinished } from "../jobs/marks";
import { type Environment, fullName, pageOf, targetOf } from "./environment";

const post = (environment: Environment, verb: string, body?: object) =>
  request("POST", `${targetOf(environment)}/${verb}`, body);

const isWanted = (environment: Environment) =>
  !isFinished(environment) && environment.state !== "stopping";

export const start = (environment: Environment): Action =>
  !isWanted(environment) && [t("Start"), () => act(post(environment, "start"))];

function halt(environment: Environment, verb: string, label: string, title: string): Action {
  const fields = environment.save_problem
    ? [
        {
          key: "force",
          label: t("Even if what was installed cannot be saved"),
          kind: "check" as const,
        },
      ]
    : [];
  const open = () =>
    openForm({
      title,
      text: t("Its processes end. Your home folder and whatever you installed stay."),
      fields,
      submitLabel: label,
      onSubmit: (values) => post(environment, verb, bodyOf(fields, values)),
    });
  return [label, open];
}

export const stop = (environment: Environment): Action =>
  isWanted(environment) &&
  halt(environment, "stop", t("Stop"), t("Stop {jobs}?", { jobs: environment.name }));

export const restart = (environment: Environment): Action =>
  environment.state === "running" &&
  halt(environment, "restart", t("Restart"), t("Restart {jobs}?", { jobs: environment.name }));

export function extend(environment: Environment): Action {
  const fields = [{ key: "for", label: t("For"), hint: t("Such as {example}", { example: "4h" }) }];
  const open = () =>
    openForm({
      title: t("Extend {name}", { name: environment.name }),
      text: t("For that long from now, it is not stopped for its age or for being idle."),
      fields,
      submitLabel: t("Extend"),
      onSubmit: (values) => post(environment, "extend", bodyOf(fields, values)),
    });
  return environment.state === "running" && [t("Extend"), open];
}

export function remove(environment: Environment): Action {
  const open = () =>
    openForm({
      title: t("Remove {name}?", { name: environment.name }),
      text: t(
        "Your home folder is not touched. What was installed is kept for a week, in case you recreate it.",
      ),
      submitLabel: t("Remove"),
      dangerous: true,
      onSubmit: () => {
        /* The page leaves first, so that it does not ask for what has gone. */
        if (location.pathname !== "/environments") {
          navigate("/environments");
        }
        return Promise.resolve(act(request("DELETE", targetOf(environment))));
      },
    });
  return isFinished(environment) && [t("Remove"), open];
}

export function recreate(past: Environment): Action {
  const run = async () => {
    const body = { name: fullName(past), from: fullName(past) };
    navigate(pageOf(await request<Environment>("POST", "/environments", body)));
  };
  return [t("Recreate"), () => act(run())];
}
