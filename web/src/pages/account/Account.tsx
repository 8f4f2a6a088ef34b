/** What is one's own. */
import { path } from "../../api/client";
import { useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import type { Info, User } from "../../api/types";
import { t } from "../../lib/i18n";
import { openForm } from "../../ui/Dialog";
import type { Field } from "../../ui/fields";
import { Facts, Page, Panel } from "../../ui/Page";
import { sectionsAt } from "../../ui/Sections";
import { Loaded } from "../../ui/States";
import { toast } from "../../ui/Toasts";
import { Groups } from "../admin/Groups";
import { ROLES } from "../admin/Users";
import { changePassword, newPasswordFields } from "./password";
import { Secrets } from "./Secrets";
import { SshKeys } from "./SshKeys";
import { Tokens } from "./Tokens";

function openPasswordForm(user: User): void {
  const current: Field = {
    key: "current_password",
    label: t("Current password"),
    kind: "password",
    required: true,
    wide: true,
    autocomplete: "current-password",
  };
  openForm({
    title: t("Change password"),
    fields: [...(user.has_password ? [current] : []), ...newPasswordFields()],
    submitLabel: t("Save"),
    onSubmit: (values) =>
      changePassword(user.name, values).then(() => toast(t("Your password is changed"))),
  });
}

function Profile({ name }: { name: string }) {
  const info = useQuery<Info>("/info", []).data;
  return (
    <Loaded query={useQuery<User>(path`/users/${name}`, ["accounts"])}>
      {(user) => (
        <Panel
          title={user.name}
          actions={<button onClick={() => openPasswordForm(user)}>{t("Change password")}</button>}
        >
          <Facts
            facts={[
              [t("Role"), t(ROLES[user.role])],
              [t("Groups"), user.groups.join(", ")],
              ["uid", user.uid],
              [t("Server"), info && `Berth ${info.version} (${info.engine})`],
              [t("Keyboard shortcuts"), <kbd key="key">?</kbd>],
            ]}
          />
        </Panel>
      )}
    </Loaded>
  );
}

export function Account({ tab }: { tab: string }) {
  const { name } = useMe();
  const sections = sectionsAt("/account", tab, [
    { name: "", label: t("Profile"), content: <Profile name={name} /> },
    { name: "tokens", label: t("Tokens"), content: <Tokens user={name} /> },
    { name: "secrets", label: t("Secrets"), content: <Secrets /> },
    { name: "ssh", label: t("SSH keys"), content: <SshKeys /> },
    { name: "groups", label: t("Groups"), content: <Groups onlyMine /> },
  ]);
  return <Page title={t("Account")} {...sections} />;
}
