import { path, request } from "../../api/client";
import { t } from "../../lib/i18n";
import type { Field, Values } from "../../ui/fields";

export const newPasswordFields = (): Field[] => [
  {
    key: "password",
    label: t("New password"),
    kind: "password",
    required: true,
    wide: true,
    hint: t("At least 8 characters"),
  },
  { key: "again", label: t("The same again"), kind: "password", required: true, wide: true },
];

export async function changePassword(user: string, values: Values): Promise<void> {
  const { password, again, current_password } = values;
  if (password !== again) {
    throw new Error(`again: ${t("The two differ")}`);
  }
  await request("PATCH", path`/users/${user}`, { password, current_password });
}
