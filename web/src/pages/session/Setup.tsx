/** The first run: a password for the administrator, a look at the machine, and a first user. */
import { useState } from "preact/hooks";
import { refreshSession, request, session } from "../../api/client";
import { useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import type { Check, Page } from "../../api/types";
import { t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { bodyOf, type Field } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { changePassword, newPasswordFields } from "../account/password";
import { Checks } from "../cluster/Health";
import { Lobby } from "./Lobby";

function ChoosePassword({ onDone }: { onDone: () => void }) {
  const { name } = useMe();
  return (
    <>
      <p>{t('From now on you sign in as "{name}", with this password.', { name })}</p>
      <Form
        fields={newPasswordFields()}
        submitLabel={t("Continue")}
        onSubmit={(values) => changePassword(name, values).then(refreshSession).then(onDone)}
      />
    </>
  );
}

function Review({ onDone }: { onDone: () => void }) {
  const checks = useQuery<Page<Check>>("/doctor", []);
  return (
    <>
      <Checks query={checks} />
      <footer>
        <button onClick={checks.retry}>{t("Check again")}</button>
        <button class="primary" onClick={onDone}>
          {t("Continue")}
        </button>
      </footer>
    </>
  );
}

function FirstUser({ onDone }: { onDone: () => void }) {
  const fields: Field[] = [
    { key: "name", label: t("User name"), required: true, wide: true },
    {
      key: "password",
      label: t("Password"),
      kind: "password",
      required: true,
      wide: true,
      hint: t("At least 8 characters"),
    },
  ];
  return (
    <>
      <p>
        {t(
          "Each person gets an account, and their jobs run as it. More can be added under Administration.",
        )}
      </p>
      <Form
        fields={fields}
        submitLabel={t("Add user")}
        onSubmit={(values) => request("POST", "/users", bodyOf(fields, values)).then(onDone)}
      >
        <button type="button" onClick={onDone}>
          {t("Skip")}
        </button>
      </Form>
    </>
  );
}

const STEPS = [
  ["Choose a password", ChoosePassword],
  ["What Berth found", Review],
  ["Add a first user", FirstUser],
] as const;

export function Setup() {
  const [step, setStep] = useState(session.value?.setup_needed ? 0 : 1);
  const [title, Step] = STEPS[step] ?? STEPS[0];
  const next = () =>
    step + 1 < STEPS.length ? setStep(step + 1) : navigate("/", { replace: true });
  return (
    <Lobby title={t(title)}>
      <small>{t("Step {step} of {total}", { step: step + 1, total: STEPS.length })}</small>
      <Step onDone={next} />
    </Lobby>
  );
}
